"""SQL over a dataset: the table `records`, fed to DuckDB a chunk at a time."""
