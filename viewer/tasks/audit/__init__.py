"""Duplicates, leaks, poor pictures and class balance."""
