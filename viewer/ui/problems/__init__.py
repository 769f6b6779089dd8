"""The Problems panel and its actions."""
