"""The rows of one shard."""
