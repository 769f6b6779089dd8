"""SQL functions whose results are saved columns."""
