"""Writes chosen records in the form that a name asks for."""
