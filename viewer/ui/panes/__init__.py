"""The preview, and the panes that show one value in it."""
