"""Figures about every feature, from one pass."""
