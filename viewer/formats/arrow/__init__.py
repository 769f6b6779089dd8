"""Parquet and Arrow, read through pyarrow, which only `plugins` does without."""
