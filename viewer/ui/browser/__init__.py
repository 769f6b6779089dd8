"""The table and the gallery."""
