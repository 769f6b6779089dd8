"""Scanning shards, and the saved index."""
