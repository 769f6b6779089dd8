"""Compressed streams: telling, reading and writing each kind."""
