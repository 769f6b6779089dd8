"""Whether this process keeps native libraries that parse files at arm's length."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

_askers: list[int] = []  # process ids, since a fork is not the process that asked


@contextmanager
def isolating() -> Iterator[None]:
    """For a process that must outlive a crash. Elsewhere a library runs in place, which is quicker.

    A worker's death is reported anyway, and a user's script may not bear being spawned again.
    """
    _askers.append(os.getpid())
    try:
        yield
    finally:
        _askers.pop()


def is_isolating() -> bool:
    return os.getpid() in _askers
