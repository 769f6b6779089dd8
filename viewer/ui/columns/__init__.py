"""Columns made of SQL, and the console for whole queries."""
