"""Features that hold one vector a record, such as embeddings."""
