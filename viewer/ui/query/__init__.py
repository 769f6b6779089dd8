"""Filter, sort, profile and export in the window."""


def install(window: object) -> None:
    pass
