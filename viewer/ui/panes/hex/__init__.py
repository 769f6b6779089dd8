"""The hex pane."""
