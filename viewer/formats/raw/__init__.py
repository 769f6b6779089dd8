"""Arrays without a header."""
