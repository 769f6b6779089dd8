"""Marking and editing records in the window."""
