"""Passes over a whole dataset."""
