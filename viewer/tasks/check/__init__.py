"""Checking a dataset, and its report."""
