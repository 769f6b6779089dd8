"""What differs between two datasets, two arrays, or two columns of labels."""
