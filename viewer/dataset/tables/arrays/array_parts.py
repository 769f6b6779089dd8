"""The files and the arrays that a table of arrays is made of."""

from dataclasses import dataclass, field
from math import prod

from viewer.core.findings import Finding
from viewer.core.limits import MIB
from viewer.core.plugins.contracts import ArrayFile, ArrayFormat
from viewer.core.source import ByteSource
from viewer.core.values import Array, ObjectArray, RaggedArray
from viewer.dataset.discovery.identify import Identity
from viewer.dataset.tables.arrays.array_views import FieldPath
from viewer.dataset.tables.arrays.object_fields import ByRow
from viewer.dataset.tables.isolated import guarded

_LAZY_ROW_BYTES = 8 * MIB  # a larger row stays in the file, to be read in parts
_LAZY_GRID_BYTES = 2 * MIB  # sooner for a picture, of which a table's cell needs little


@dataclass(slots=True, eq=False)
class ArrayMember:
    """A stored array. `whole` makes it one row; `fault` spoils its rows from `good_rows` on.

    An array of Python objects has the values of its features in `objects`. `bad_chunks` are
    findings by the first row of their chunk.
    """

    array: Array
    whole: bool
    features: dict[str, FieldPath] = field(default_factory=dict)
    fault: Finding | None = None
    corrupt: bool = False
    objects: dict[FieldPath, ByRow] | None = None
    bad_chunks: dict[int, Finding] = field(default_factory=dict)

    def fault_at(self, row: int) -> Finding | None:
        if row >= self.good_rows:
            return self.fault
        return self.bad_chunks.get(row - row % self.array.chunk_rows) if self.bad_chunks else None

    def bad_runs(self) -> list[tuple[int, int]]:
        """Starts and stops of its damaged rows; they may overlap, or be empty."""
        rows, step = self.declared_rows, self.array.chunk_rows
        chunks = [(start, min(start + step, rows)) for start in list(self.bad_chunks)]
        return [*chunks, (self.good_rows, rows)]

    @property
    def declared_rows(self) -> int:
        return 1 if self.whole else self.array.shape[0]

    @property
    def good_rows(self) -> int:
        if self.corrupt:
            return 0
        if self.whole:
            return int(self.array.readable_rows >= (self.array.shape or (1,))[0])
        return self.array.readable_rows

    @property
    def row_shape(self) -> tuple[int, ...]:
        return self.array.shape if self.whole else self.array.shape[1:]

    @property
    def row_bytes(self) -> int:
        if isinstance(self.array, ObjectArray):  # on average
            return self.array.nbytes // max(self.declared_rows, 1)
        if isinstance(self.array, RaggedArray):
            return prod(self.row_shape) * self.array.item_bytes
        return prod(self.row_shape) * self.array.dtype.itemsize

    @property
    def lazy(self) -> bool:
        if isinstance(self.array, RaggedArray):
            return False
        grid = len(self.row_shape) > 1 and self.array.row_major
        return self.row_bytes > _LAZY_ROW_BYTES or (grid and self.row_bytes > _LAZY_GRID_BYTES)


class CountingSource(ByteSource):
    """Gives a verifying pass a measure of progress without the plugin's help."""

    def __init__(self, source: ByteSource) -> None:
        self.path, self._source, self.count = source.path, source, 0

    def readinto(self, offset: int, buffer: memoryview) -> int:
        count = self._source.readinto(offset, buffer)
        self.count += count
        return count

    def extent(self, end: int) -> int:
        return self._source.extent(end)


@dataclass(slots=True)
class ArrayPart:
    """One file of the table, with its members under their stored names."""

    identity: Identity
    format: ArrayFormat
    source: CountingSource
    file: ArrayFile
    members: dict[str, ArrayMember]

    @property
    def bytes_read(self) -> int:
        return self.source.count + (self.identity.fetched() if self.identity.fetched else 0)

    def verify(self, checksums_count: bool) -> list[Finding]:
        found = guarded(self.format, lambda: list(self.format.verify(self.source, self.file)))
        self.source.extent(1 << 62)  # a compressed file shows its faults only at its end
        found = [one for one in found if checksums_count or one.kind != "checksum"]
        return found + self.identity.stream_findings()
