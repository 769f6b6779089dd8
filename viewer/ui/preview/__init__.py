"""The hosts in which panes show the current record."""
