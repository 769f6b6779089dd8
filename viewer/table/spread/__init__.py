"""Has the workers of a cluster read shards, and keeps here what they find."""
