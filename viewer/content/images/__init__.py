"""Decoding and rendering pictures."""
