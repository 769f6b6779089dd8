"""WebDataset tar archives."""
