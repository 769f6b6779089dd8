"""Sound, video and text."""
