"""From the schema file that a user names to the settings of the plugin `protobuf`."""
