"""A small generated dataset to try the window on."""
