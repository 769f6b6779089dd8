"""The page that shows several features of a record together."""
