"""Small generated datasets to try the window on."""
