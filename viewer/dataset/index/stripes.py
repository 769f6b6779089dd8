"""Scans one file on several threads, and gives exactly the batches of a scan on one.

Each thread guesses where the first row of a stripe starts, and scans the stripe from there. A
guess may be wrong, since damage misleads and a payload may hold framed records. So a thread's
batch is used only if the scan from the file's start arrives at that very position, where the same
position gives the same batch. Whatever no thread has supplied is scanned in turn.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from viewer.core.batch import Batch, Striped, stripe_end
from viewer.core.cancel import CancelToken
from viewer.core.errors import RecordscopeError
from viewer.core.source import ByteSource
from viewer.workers.pool import map_in_order

_NO_DATA = memoryview(b"")


def scan_in_stripes(
    container: Striped,
    source: ByteSource,
    position: int,
    verify: bool,
    threads: int,
) -> Iterator[Batch]:
    """The batches from a position, but without their payloads."""
    token, begin, size = CancelToken(), position, source.size

    def skim(at: int) -> Iterator[Batch]:
        return map(_without_payloads, container.skim(source, at, verify))

    def guess(start: int) -> dict[int, Batch]:
        found, stop = {}, stripe_end(start)
        with token.active(), suppress(RecordscopeError):  # a true error is met again in turn
            at = start if start == begin else container.likely_start(source, start, stop)
            for batch in skim(at) if at < stop else ():
                found[at], at = batch, batch.end
                if at >= stop:
                    break
        return found

    def starts() -> Iterator[int]:
        start = begin
        while start < size:
            if stripe_end(start) > position:  # else one long row has covered it
                yield start
            start = stripe_end(start)

    with ThreadPoolExecutor(threads, "stripe") as pool:
        try:
            for start, found in map_in_order(guess, starts(), pool, 2 * threads):
                while position < min(stripe_end(start), size):
                    batch = found.get(position) or next(skim(position))
                    position = batch.end
                    yield batch
        finally:
            token.cancel()


def _without_payloads(batch: Batch) -> Batch:
    offsets, sizes = batch.offsets, batch.sizes
    return Batch(_NO_DATA, offsets, sizes, offsets, sizes, batch.end, batch.findings)
