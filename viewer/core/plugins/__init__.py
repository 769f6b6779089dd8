"""The contracts of plugins, and their registry."""
