"""The trees of features and files."""
