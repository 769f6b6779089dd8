"""The audit, groups of duplicates, and Find Similar."""
