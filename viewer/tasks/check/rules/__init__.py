"""What the deep check looks for: a module for each kind of value."""
