"""Widgets that know nothing of datasets."""
