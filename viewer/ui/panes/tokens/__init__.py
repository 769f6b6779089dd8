"""The pane that shows token ids as text."""
