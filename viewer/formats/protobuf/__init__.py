"""Payloads that are protocol buffers."""
