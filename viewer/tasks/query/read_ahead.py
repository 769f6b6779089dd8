"""Reads and verifies the next blocks on a second thread while the first works on their columns."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from viewer.core.cancel import CancelToken, current_token
from viewer.core.limits import MIB
from viewer.core.values import Integers
from viewer.dataset.table import Block

Pick = tuple[Block, Integers]  # rows count from the block's start
_AHEAD = 4
_LARGE_BYTES = 16 * MIB  # no more than one such block is held


def read_ahead(picks: Iterator[Pick]) -> Iterator[Pick]:
    """The first comes without a thread, since many a caller wants no more."""
    pick = next(picks, None)
    if pick is None:
        return
    yield pick
    token = CancelToken()
    waiting: deque[Future[Pick | None]] = deque()

    def following() -> Pick | None:
        with token.active():
            return next(picks, None)

    with current_token().on_cancel(token.cancel), ThreadPoolExecutor(1, "read-ahead") as reader:
        try:
            while True:
                while len(waiting) < (1 if pick[0].nbytes > _LARGE_BYTES else _AHEAD):
                    waiting.append(reader.submit(following))
                if (pick := waiting.popleft().result()) is None:
                    return
                yield pick
        finally:
            token.cancel()
