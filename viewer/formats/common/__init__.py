"""What several containers share."""
