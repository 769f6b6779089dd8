"""Byte sources: local files, compressed streams and URLs."""
