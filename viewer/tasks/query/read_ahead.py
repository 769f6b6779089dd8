"""Reads blocks in turn on two threads, each of which then works on the block that it read."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from viewer.core.cancel import CancelToken, check_cancelled, current_token
from viewer.core.limits import MIB
from viewer.core.values import Integers
from viewer.dataset.table import Block

T = TypeVar("T")
Pick = tuple[Block, Integers]  # rows count from the block's start
_THREADS = 2  # more would only queue for the GIL
_AHEAD = 8
_LARGE_BYTES = 16 * MIB  # past this, a block is read only when it is asked for


def read_ahead(picks: Iterator[Pick], work: Callable[[Pick], T]) -> Iterator[T]:
    """Results in order. The first comes without a thread, since many a caller wants no more."""
    token = CancelToken()

    def following(turn: threading.Event, passed: threading.Event) -> tuple[T, bool] | None:
        with token.active():
            try:
                turn.wait()
                check_cancelled()
                pick = next(picks, None)
            finally:
                passed.set()
            # The block is not passed on: freed here and now, its memory serves the next one.
            return pick and (work(pick), pick[0].payload_sizes().sum() < _LARGE_BYTES)

    def next_turn() -> tuple[threading.Event, threading.Event]:
        turns.append(threading.Event())
        return turns[0], turns[1]

    turns = deque([threading.Event()], 2)
    turns[0].set()
    waiting: deque[Future[tuple[T, bool] | None]] = deque()
    with current_token().on_cancel(token.cancel), ThreadPoolExecutor(_THREADS) as threads:
        try:
            while done := waiting.popleft().result() if waiting else following(*next_turn()):
                result, small = done
                yield result
                while small and len(waiting) < _AHEAD:
                    waiting.append(threads.submit(following, *next_turn()))
        finally:
            token.cancel()
