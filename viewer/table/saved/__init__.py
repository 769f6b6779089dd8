"""What is kept about a shard in the cache folder, to spare reading it again."""
