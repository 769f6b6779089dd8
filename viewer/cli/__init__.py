"""The subcommands. None of them imports Qt."""
