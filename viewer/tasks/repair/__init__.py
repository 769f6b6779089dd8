"""Writing what is intact to a new file."""
