"""Choosing a tokenizer."""
