"""The model of one open dataset. It holds no widgets."""
