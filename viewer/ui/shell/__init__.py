"""What a feature of the window is made of, and what the window offers it."""
