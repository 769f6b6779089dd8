"""Boxes, masks and class names."""
