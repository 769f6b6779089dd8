"""Inner fields in the feature tree, and the choice of a protobuf schema."""
