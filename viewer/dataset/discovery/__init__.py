"""From paths to shards."""
