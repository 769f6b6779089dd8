"""Vocabulary and contracts that every other layer shares."""
