"""The filter bar, and sampling."""
