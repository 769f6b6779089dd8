"""What files beside the data declare about it."""
