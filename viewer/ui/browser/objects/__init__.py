"""The gallery with one tile a box."""
