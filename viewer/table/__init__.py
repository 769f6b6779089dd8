"""The one logical table that SQL, the grid, the profile and export ask."""
