"""MXNet and dmlc RecordIO."""
