"""Telling what a value is."""
