"""The panes for data in three dimensions."""
