"""Columns from tables that stand beside the records: predictions, losses, embeddings."""
