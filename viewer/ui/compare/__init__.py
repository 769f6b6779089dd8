"""Joined tables, the confusion matrix, two datasets side by side, and the map of vectors."""
