"""Byte sources behind a URL."""
