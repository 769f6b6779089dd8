"""Views that outlast a window: recent datasets, saved views, and the command for a view."""
