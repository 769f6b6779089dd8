"""The Profile panel."""
