"""Files of arrays as rows."""
