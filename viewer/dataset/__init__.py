"""From paths to shards, their index and their rows."""
