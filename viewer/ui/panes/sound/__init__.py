"""The Sound pane, and the speaker that videos use too."""
