"""The built-in plugins. They reach the program through entry points, as a stranger's do."""
