"""Arrays as they are shown: slices, stacks, grids and figures."""
