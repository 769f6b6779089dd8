"""The application: its window, menus and launch."""
