"""Moving through steps, frames and slices."""
