"""Damage that TFRecord and RecordIO share: how to get past it, and what to call it."""

import threading
from collections.abc import Callable, Iterator

import numpy as np

from viewer.core.batch import Batch, Frame, batch_of, stripe_end
from viewer.core.findings import Finding, RowFindings, Wording
from viewer.core.formatting import byte_size, counted
from viewer.core.limits import KIB, MAX_RECORD_BYTES, MIB
from viewer.core.source import ByteSource, is_zero, read_window
from viewer.core.values import Integers, NumpyArray
from viewer.formats.common import rows_kernel as kernel

WINDOW_BYTES = 768 * KIB
_NEAR_BYTES = 64 * KIB
_OVERLAP = 16  # more than a header, so that none is missed at a seam
_WIDE_WINDOW_BYTES = 3 * MIB
_LARGE_RECORD_BYTES = 32 * KIB
_ROOM_BYTES = 4 * MIB
_thread = threading.local()


def window_for(record_bytes: int) -> int:
    """How much to read at once where records are of about that size.

    Small ones are walked, which wants a window that stays in the processor's cache. With large
    ones the fixed cost of a batch is all that there is to save.
    """
    return WINDOW_BYTES if record_bytes < _LARGE_RECORD_BYTES else _WIDE_WINDOW_BYTES


def room_for(size: int) -> memoryview:
    """A buffer, cut from one of two sizes so that the allocator keeps reusing the same pages.

    From 4 MiB, NumPy takes huge pages.
    """
    return np.empty(MIB if size <= MIB else max(size, _ROOM_BYTES), np.uint8).data[:size]


def reused_room(size: int) -> memoryview:
    """The thread's one buffer. Its pages stay mapped, and in the processor's cache."""
    if size > _ROOM_BYTES:
        return room_for(size)
    if not hasattr(_thread, "room"):
        _thread.room = room_for(_ROOM_BYTES)
    room: memoryview = _thread.room
    return room[:size]


def batch_within(
    window: memoryview, position: int, bounds: Integers, header: int, framing: int
) -> Batch:
    """`header` bytes come before each payload, and `framing` around it."""
    count = len(bounds) - 1
    out = np.empty(4 * count, np.int64)
    kernel.lay_out(bounds.data, position, header, framing, out.data)
    starts, lengths = out[:count], out[count : 2 * count]
    offsets, sizes = out[2 * count : 3 * count], out[3 * count :]
    return Batch(window, starts, lengths, offsets, sizes, position + int(bounds[count]))


def window_to_stripe_end(position: int, record_bytes: int) -> int:
    """What is likely to be enough for the rest of a stripe's rows."""
    return stripe_end(position) - position + record_bytes + min(_NEAR_BYTES, WINDOW_BYTES // 4)


def striped_batches(
    source: ByteSource, position: int, header_bytes: int, read: Callable[[int, bytes], Batch]
) -> Iterator[Batch]:
    """Read batch after batch, leaving the rows of a later stripe to the next.

    `read` is given a position and the header there, which the last window has often brought along.
    """
    header = source.read(position, header_bytes)
    while header:
        batch, line = read(position, header), stripe_end(position)
        header = bytes(batch.data[batch.end - position :][:header_bytes])
        if batch.end > line and batch.offsets[-1] >= line:
            batch = _first_rows(batch, int(batch.offsets.searchsorted(line)))
            header = b""
        position = batch.end
        yield batch
        if len(header) < header_bytes:
            header = source.read(position, header_bytes)


def _first_rows(batch: Batch, count: int) -> Batch:
    found = batch.findings
    if isinstance(found, RowFindings):  # any other is that of a lone row
        kept = slice(int(found.rows.searchsorted(count)))
        found = RowFindings(
            found.rows[kept], found.offsets[kept], found.lengths[kept], found.wordings[kept]
        )
    starts, lengths = batch.starts[:count], batch.lengths[:count]
    offsets, sizes, end = batch.offsets[:count], batch.sizes[:count], int(batch.offsets[count])
    return Batch(batch.data, starts, lengths, offsets, sizes, end, found)


def first_start(
    source: ByteSource, start: int, stop: int, find: Callable[[memoryview, bool], int]
) -> int:
    """Like `search`, but cheap where a record is near."""
    if (place := find(read_window(source, start, 2 * _NEAR_BYTES), False)) >= 0:
        return start + place
    place, found, _ = search(source, start, find, stop)
    return place if found else stop


def row_findings(
    batch: Batch,
    rows: Integers,
    states: NumpyArray,
    claims: Integers,
    describe: Callable[[int, int, int], Wording],
) -> RowFindings:
    """`describe` is given a row's state, its size and the size that it claims."""
    sizes = batch.sizes[rows]
    wordings = map(describe, states[rows].tolist(), sizes.tolist(), claims[rows].tolist())
    return RowFindings(rows, batch.offsets[rows], sizes, list(wordings))


def search(
    source: ByteSource, start: int, find: Callable[[memoryview, bool], int], stop: int = 1 << 62
) -> tuple[int, bool, bool]:
    """Stream on until `find` gives a place in a window; it is told whether the file ends there.

    Returns that offset or the one where the search ended, whether it found anything, and whether
    all that it passed was zero.
    """
    zeros = True
    while True:
        window = read_window(source, start, WINDOW_BYTES)
        at_end = len(window) < WINDOW_BYTES
        place = find(window, at_end)
        passed = place if place >= 0 else len(window) - (0 if at_end else _OVERLAP)
        zeros = zeros and is_zero(window[:passed])
        start += passed
        if place >= 0 or at_end or start >= stop:
            return start, place >= 0 and start < stop, zeros


def lone_row(offset: int, end: int, finding: Finding) -> Batch:
    return batch_of([Frame(offset, end - offset, finding=finding)])


def junk(size: int, zeros: bool) -> Finding:
    if zeros:
        found = (
            f"{counted(size, 'zero byte')} in place of records: space that was reserved but "
            "never written, after a crash or an unfinished download."
        )
    else:
        found = (
            f"{counted(size, 'byte')} without a valid record header: the header was overwritten, "
            "or other output was mixed in."
        )
    return Finding("framing", f"{found} Repair drops them.")


def cut(size: int, needed: int) -> Finding:
    """`needed` is 0 if the cut falls in the header."""
    where = f"this record, which needs {needed:,}" if needed else "a record's header"
    return Finding(
        "truncated",
        f"The file ends {counted(size, 'byte')} into {where}: an unfinished download, or a writer "
        "that was not closed. Fetch it again, or repair it to keep the whole records.",
    )


def overlaid(size: int, needed: int) -> Finding:
    return Finding(
        "truncated",
        f"Another record starts {counted(size, 'byte')} into this one, which claims {needed:,}: a "
        "writer was restarted, bytes were lost, or the length is wrong. Repair drops it.",
    )


def oversize(size: int) -> Finding:
    return Finding(
        "unsupported",
        f"This record has {byte_size(size)}, past the limit of {byte_size(MAX_RECORD_BYTES)}. It "
        "is neither verified nor shown; the others are.",
    )
