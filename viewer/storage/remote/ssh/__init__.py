"""Files on an SSH host."""
