"""Which bytes the Hex pane shows, and what each of them is. It runs on a worker."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import accumulate
from math import prod

import numpy as np

from viewer.core.errors import RecordscopeError
from viewer.core.findings import Finding
from viewer.core.formatting import counted
from viewer.core.plugins import registry
from viewer.core.plugins.contracts import Container, Plugin, Span
from viewer.core.source import ByteSource, MemorySource
from viewer.core.values import Array, Value
from viewer.dataset.columns import flatten
from viewer.dataset.record import StoredRecord
from viewer.dataset.shard import Shard

PAGE_BYTES = 16 * 1024


@dataclass(slots=True)
class Stretch:
    """The bytes of a source from `start` to `end`. Where spans overlap, the later one counts.

    `focus` is where to begin reading, and `pages` hold what has been read, counted from `start`.
    """

    source: ByteSource
    start: int
    end: int
    caption: str
    spans: list[Span] = field(default_factory=list)
    feature: str | None = None
    focus: int | None = None
    pages: dict[int, bytes] = field(default_factory=dict)

    def read_page(self, number: int) -> bytes:
        at = self.start + number * PAGE_BYTES
        return self.source.read(at, min(PAGE_BYTES, self.end - at))

    def preloaded(self) -> "Stretch":
        """With the pages round its focus, so that it is drawn whole at once."""
        page = ((self.focus or self.start) - self.start) // PAGE_BYTES
        near = range(max(page - 1, 0), min(page + 2, -((self.start - self.end) // PAGE_BYTES)))
        self.pages = {number: self.read_page(number) for number in near}
        return self


class _ArrayBytes(ByteSource):
    """The elements of a stored array in row-major order, read only as they are asked for."""

    def __init__(self, array: Array) -> None:
        self.path, self._array = "", array
        elements = array.readable_rows * prod(array.shape[1:])
        self._size = elements * array.dtype.itemsize

    def extent(self, end: int) -> int:
        return min(end, self._size)

    def readinto(self, offset: int, buffer: memoryview) -> int:
        width, end = self._array.dtype.itemsize, self.extent(offset + len(buffer))
        if end <= offset:
            return 0
        data = self._elements((), offset // width, -(-end // width))
        buffer[: end - offset] = data[offset % width :][: end - offset]
        return end - offset

    def _elements(self, index: tuple[int, ...], start: int, stop: int) -> bytes:
        """A run of elements, counted within the part of the array at an index."""
        if len(index) == self._array.ndim:
            return self._array[index].tobytes()
        inner = prod(self._array.shape[len(index) + 1 :])
        first, last = start // inner, (stop - 1) // inner
        if inner <= PAGE_BYTES:
            rows = self._array[*index, first : last + 1].reshape(-1)
            return rows[start - first * inner : stop - first * inner].tobytes()
        return b"".join(
            self._elements(
                (*index, row), max(start - row * inner, 0), min(stop - row * inner, inner)
            )
            for row in range(first, last + 1)
        )


def stretch_of(
    shard: Shard, record: StoredRecord | None, feature: str | None, value: Value | None
) -> Stretch:
    table = shard.table
    if record is not None and table.container:
        stretch = _record_stretch(shard, table.container, record)
        chosen = (span.start for span in stretch.spans if feature and span.feature == feature)
        stretch.feature, stretch.focus = feature, min(chosen, default=None)
        return stretch
    if value is None and (faults := table.faults_of(feature)):
        return file_stretch(shard, *faults[0])
    return _value_stretch(feature, [] if value is None else value)


def file_stretch(shard: Shard, part: int, finding: Finding) -> Stretch:
    """A whole file, with the place of a finding marked."""
    if shard.spec.listing:
        shard, part = shard.file_at(part), 0
    source, at = shard.identities[part].source, finding.offset
    size = source.size
    caption = f"The whole file, {counted(size, 'byte')}{', decompressed' * bool(shard.compression)}"
    if at is None:
        return Stretch(source, 0, size, caption)
    end = size if finding.length is None else min(at + finding.length, size)
    spans = [Span(at, end, "damage", f"the problem, from byte {at:,}")] if at < end else []
    return Stretch(source, 0, size, caption, spans, focus=max(min(at, size - 1), 0))


def _record_stretch(shard: Shard, container: Container, record: StoredRecord) -> Stretch:
    payload, decoder, start = record.payload or b"", record.decoder, record.offset
    inner = _guarded(decoder, lambda: decoder.spans(payload)) if decoder and payload else []
    if start is None:
        caption = f"The payload, {counted(len(payload), 'byte')}"
        return Stretch(MemorySource(payload), 0, len(payload), caption, inner)
    source, end = shard.identities[0].source, start + record.size
    spans = _guarded(container, lambda: container.spans(source, start, record.size))
    if not spans and not record.intact:
        spans = [Span(start, end, "damage", "damaged")]
    where = "of the decompressed stream" if shard.compression else "of the file"
    caption = f"{counted(record.size, 'byte')} from byte {start:,} {where}"
    parts = [span for span in spans if span.role == "payload"]
    placed = _placed(inner, parts, len(payload))
    # Fields lie over the payload, and the framing between its parts lies over the fields.
    framing = [span for span in spans if span.role != "payload"]
    return Stretch(source, start, end, caption, [*parts, *placed, *framing])


def _placed(spans: list[Span], parts: list[Span], length: int) -> list[Span]:
    """Move spans of a payload to where its parts lie. Joining them may have put bytes between."""
    sizes = [part.end - part.start for part in parts]
    gap, rest = divmod(length - sum(sizes), max(len(parts) - 1, 1))
    if not parts or gap < 0 or rest or (gap and len(parts) == 1):
        return []
    firsts = list(accumulate((size + gap for size in sizes[:-1]), initial=0))

    def place(at: int) -> int:
        number = bisect_right(firsts, at) - 1
        return parts[number].start + min(at - firsts[number], sizes[number])

    return [replace(span, start=place(span.start), end=place(span.end)) for span in spans]


def _guarded(plugin: Plugin, call: Callable[[], list[Span]]) -> list[Span]:
    try:
        return call()
    except RecordscopeError:
        raise
    except Exception as error:
        registry.note_failure(plugin, error)
        return []


def _value_stretch(feature: str | None, value: Value) -> Stretch:
    source: ByteSource
    if isinstance(value, Array):
        source = _ArrayBytes(value)
    else:
        items = value if isinstance(value, np.ndarray) else flatten(value)
        source = MemorySource(b"".join(items) if isinstance(items, list) else items.tobytes())
    size = source.size
    dtype = f" of {value.dtype.str}, row by row" if isinstance(value, Array | np.ndarray) else ""
    return Stretch(source, 0, size, f"{feature or 'No feature'}: {counted(size, 'byte')}{dtype}")
