"""Parquet: a column of a row group is decoded page by page, and only the latest are kept."""

import re
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from viewer.core.cancel import check_cancelled
from viewer.core.errors import DecodeError, UnsupportedError
from viewer.core.findings import Finding
from viewer.core.formatting import counted
from viewer.core.limits import KIB, MIB
from viewer.core.plugins.table_contract import Partition, RowGroup, TableFile, stretch_rows
from viewer.core.source import ByteSource
from viewer.core.values import Column
from viewer.formats.arrow.fields import FieldFile, WatchedFile, decoding, plain
from viewer.formats.arrow.large_pages import ChecksumMismatch, LargePages
from viewer.formats.arrow.leaves import LISTS, ArrowLeaf, column_of_leaf

_BUFFER_BYTES = 256 * KIB  # with none, pyarrow reads a column's whole chunk at once
_BATCHES_KEPT = 3
_PAGE_BYTES = 8 * MIB  # a guess at what an unfinished reader holds
_LARGE_DICTIONARY_BYTES = 16 * KIB
# A dictionary page's header, in Thrift: its type, two sizes, perhaps a checksum, and its count.
_DICTIONARY = re.compile(
    rb"\x15\x04\x15(N)\x15N(?:\x15N\x3c|\x4c)\x15(N)".replace(b"N", rb"[\x80-\xff]{0,4}[\0-\x7f]")
)
_CODECS = ("SNAPPY", "GZIP", "BROTLI", "LZ4", "ZSTD")


class _Unlisted(TableFile):
    def read(self, group: int, feature: str, rows: range) -> Column:
        raise IndexError(group)


def open_parquet(source: ByteSource, verify: bool) -> TableFile:
    end = source.read(source.size - 4, 4) if source.size >= 12 else b""
    if end == b"PARE":
        raise UnsupportedError("This Parquet file is encrypted. Decrypt it with its key first.")
    if end != b"PAR1":
        message = (
            "This Parquet file ends without its footer: it was cut, or its writer was never "
            "closed. Only the footer says what the columns are, so no row can be read. Fetch or "
            "write it again."
        )
        return _Unlisted(findings=[Finding("truncated", message, source.size)])
    try:
        return ParquetFile(source, verify)
    except DecodeError as error:
        raise DecodeError(
            f"The footer of this Parquet file is damaged ({error}), so no row can be read. Fetch "
            "or write it again."
        ) from None


def _leaf_count(kind: Any) -> int:
    kind = getattr(kind, "storage_type", kind)
    return sum(_leaf_count(kind.field(place).type) for place in range(kind.num_fields)) or 1


def _column_at(kind: Any, path: tuple[int, ...]) -> int | None:
    """A leaf's place among a field's columns. None if pyarrow reads it only with the others."""
    while isinstance(kind, LISTS):
        kind = kind.value_type
    if not path:
        return 0
    if not pa.types.is_struct(kind) or (place := _column_at(kind[path[0]].type, path[1:])) is None:
        return None
    return place + sum(_leaf_count(kind[member].type) for member in range(path[0]))


def _varint(data: bytes) -> int:
    """Thrift's, which keep the sign in the lowest bit."""
    return sum((byte & 0x7F) << 7 * place for place, byte in enumerate(data)) >> 1


class _ColumnCursor:
    """pyarrow cannot seek within a chunk, so going back beyond the kept batches starts again."""

    def __init__(self, arrays: Iterator[Any]) -> None:
        self._arrays, self.start, self.stop = arrays, 0, 0
        self.held: deque[Any] = deque()

    def take(self, rows: range) -> Any:
        while self.stop < rows.stop:
            self.held.append(next(self._arrays))
            self.stop += len(self.held[-1])
            while len(self.held) > _BATCHES_KEPT and self.start + len(self.held[0]) <= rows.start:
                self.start += len(self.held.popleft())
        return _one_array(
            pa.chunked_array(self.held).slice(rows.start - self.start, len(rows)).chunks
        )


def _one_array(parts: list[Any]) -> Any:
    return parts[0] if len(parts) == 1 else pa.concat_arrays(parts)


class ParquetFile(FieldFile):
    def __init__(self, source: ByteSource, verify: bool) -> None:
        self._source, self._verify, self._lock = source, verify, threading.Lock()
        self._footer: Any = None
        self._ordinary: set[tuple[int, int]] = set()  # groups' columns that pyarrow must read
        self._file = WatchedFile(source)
        with decoding(self._file):
            self._reader = self._new_reader(self._file)
            self._footer, schema = self._reader.metadata, self._reader.schema_arrow
            counts = accumulate((_leaf_count(one.type) for one in schema), initial=0)
            self._columns = [range(*span) for span in pairwise(counts)]
            self._groups = list(map(self._footer.row_group, range(self._footer.num_row_groups)))
            self._hold_counts()
            first = next((one for one in self._groups if one.num_rows), None)
            self._least = [
                self._row_bytes(first, column) if first else 0
                for column in range(self._footer.num_columns)
            ]
            least = sum(self._least)
            groups = [
                RowGroup(one.num_rows, max(one.total_byte_size, least * one.num_rows))
                for one in self._groups
            ]
            super().__init__(schema, groups, [])

    def _new_reader(self, file: WatchedFile) -> Any:
        return pq.ParquetFile(
            file,
            metadata=self._footer,
            buffer_size=_BUFFER_BYTES,
            pre_buffer=False,
            coerce_int96_timestamp_unit="us",  # Spark's; nanoseconds overflow before 1677
            page_checksum_verification=self._verify,
        ).reader

    def _hold_counts(self) -> None:
        """A wrong count of rows could promise days of work."""
        for group in self._groups:
            if group.num_columns != self._footer.num_columns:
                raise DecodeError("a row group has other columns than the file")
            if group.num_rows and not (
                group.num_columns and 0 < group.num_rows <= group.column(0).num_values
            ):
                raise DecodeError("a row group has fewer values than rows")
            if group.num_columns and group.column(0).file_path:
                raise UnsupportedError(
                    "This Parquet file only lists the row groups of others. Open those instead."
                )

    def _row_bytes(self, group: Any, column: int) -> int:
        """Runs and dictionaries make a row far larger once decoded than its share of the file."""
        chunk, size = group.column(column), 4
        if (
            chunk.physical_type == "BYTE_ARRAY"
            and chunk.has_dictionary_page
            and chunk.total_uncompressed_size > _LARGE_DICTIONARY_BYTES
            and 0 < (start := chunk.dictionary_page_offset) < self._source.size
            and 2 * (chunk.data_page_offset - start) > chunk.total_compressed_size
            and (header := _DICTIONARY.match(self._source.read(start, 32)))
        ):
            size += _varint(header[1]) // max(_varint(header[2]), 1)
        return int(size * max(chunk.num_values, 0) // group.num_rows)

    def _decoded(self, group: int, columns: Iterable[int]) -> RowGroup:
        own = self._groups[group]
        with decoding():
            sizes = (
                max(own.column(one).total_uncompressed_size, own.num_rows * self._least[one])
                for one in columns
            )
            return RowGroup(own.num_rows, sum(sizes))

    def _columns_of(self, leaf: ArrowLeaf) -> tuple[range, tuple[int, ...]]:
        """Those to read for a leaf, and its path in what they give."""
        columns = self._columns[leaf.field]
        place = _column_at(self.schema.field(leaf.field).type, leaf.path) if leaf.path else None
        if place is None:
            return columns, leaf.path
        return columns[place : place + 1], (0,) * len(leaf.path)

    @cached_property
    def _alone(self) -> set[int]:
        """The columns that can be read without any other."""
        return {own[0] for own, _ in map(self._columns_of, self._leaves.values()) if len(own) == 1}

    def narrowed(self, features: Sequence[str]) -> Sequence[RowGroup]:
        columns = {one for name in features for one in self._columns_of(self._leaves[name])[0]}
        try:
            return [self._decoded(group, columns) for group in range(len(self.groups))]
        except DecodeError:  # which reading that group reports
            return self.groups

    def _arrays(
        self,
        reader: Any,
        file: WatchedFile,
        groups: Sequence[int],
        columns: Sequence[int],
        step: int,
    ) -> Iterator[Any]:
        left = sum(self.groups[group].rows for group in groups)
        with decoding(file):
            batches = reader.iter_batches(step, list(groups), list(columns), use_threads=False)
            while left > 0 and (batch := next(batches, None)) is not None:
                check_cancelled()
                left -= len(batch)
                yield batch.column(0)
        if left:
            raise DecodeError("it holds another number of rows than the footer says")

    def stored(self, group: int, field: int, rows: range) -> Any:
        return self._taken(group, self._columns[field], rows)

    def stored_leaf(self, group: int, leaf: ArrowLeaf, rows: range) -> tuple[Any, tuple[int, ...]]:
        columns, path = self._columns_of(leaf)
        if len(columns) == 1:
            with self._lock:
                array = self._from_large_pages(group, columns[0], lambda pages: pages.take(rows))
            if array is not None:
                return array, ()
        return self._taken(group, columns, rows), path

    def _from_large_pages(
        self, group: int, column: int, use: Callable[[LargePages], Any], keeping: bool = True
    ) -> Any:
        """None if the column is one for pyarrow, which alone may call it damaged."""
        if (group, column) in self._ordinary or not LargePages.fit_in(self.groups[group]):
            return None
        pages = self.kept("pages", group, column) if keeping else None
        try:
            if pages is None:
                with decoding():
                    chunk, kind = (
                        self._groups[group].column(column),
                        self._footer.schema.column(column),
                    )
                if chunk.num_values != self.groups[group].rows:
                    return None
                if not LargePages.suit(self._source, chunk, kind):
                    return None
                pages = LargePages(self._source, chunk, kind.max_definition_level, self._verify)
            if keeping:
                self.keep(None, 0, "pages", group, column)  # one that fails is spent
            result = use(pages)
        except ChecksumMismatch:
            raise
        except (DecodeError, UnsupportedError):
            self._ordinary.add((group, column))
            return None
        if keeping:
            self.keep(pages, pages.nbytes, "pages", group, column)
        return result

    def read_run(self, groups: range, feature: str) -> Column | None:
        columns, path = self._columns_of(self._leaves[feature])
        rows = sum(self.groups[group].rows for group in groups)
        try:
            with self._lock, decoding():
                array = _one_array([*self._arrays(self._reader, self._file, groups, columns, rows)])
                return column_of_leaf(plain(array), path)
        except (DecodeError, UnsupportedError):  # which may be true of one group, or of none
            return None

    def _taken(self, group: int, columns: range, rows: range) -> Any:
        with self._lock:
            if len(rows) == self.groups[group].rows:  # so nothing is left to keep
                return _one_array(
                    [*self._arrays(self._reader, self._file, [group], columns, len(rows))]
                )
            cursor, whole = self.kept(group, columns), self._decoded(group, columns)
            self.keep(None, 0, group, columns)  # one that fails is spent
            if cursor is None or cursor.start > rows.start:
                # A reader of its own, since the size of a batch is a setting of the reader.
                file = WatchedFile(self._source)
                with decoding(file):
                    reader = self._new_reader(file)
                cursor = _ColumnCursor(
                    self._arrays(reader, file, [group], columns, stretch_rows(whole))
                )
            array = cursor.take(rows)
            size = sum(one.get_total_buffer_size() for one in cursor.held)
            self.keep(cursor, size + min(whole.nbytes, _PAGE_BYTES), group, columns)
            return array

    def verify(self, group: int) -> Finding | None:
        file, unread = WatchedFile(self._source), None
        reader = self._new_reader(file)
        for every, name in zip(self._columns, self.schema.names, strict=True):
            try:
                columns = [
                    one
                    for one in every
                    if not (
                        one in self._alone
                        and self._from_large_pages(group, one, LargePages.verify, False)
                    )
                ]
                if not columns:
                    continue
                step = stretch_rows(self._decoded(group, columns))
                for array in self._arrays(reader, file, [group], columns, step):
                    if pa.types.is_dictionary(array.type):
                        with decoding():
                            array.validate(full=True)
            except UnsupportedError as error:
                unread = Finding("unsupported", f"The column {name} was not checked. {error}")
            except DecodeError as error:
                return self._fault(group, name, str(error))
        return unread

    def _fault(self, group: int, name: str, reason: str) -> Finding:
        mismatch = "CRC checksum" in reason
        what = "fails its checksum" if mismatch else f"does not decode ({reason})"
        message = (
            f"A page of the column {name} {what}. That costs row group {group}, of "
            f"{counted(self.groups[group].rows, 'row')}. Fetch the file again, or repair it to "
            "keep the other row groups."
        )
        feature = name if name in self.features else None
        return Finding("checksum" if mismatch else "framing", message, feature=feature)

    def write(self, pieces: Iterable[bytes], partition: Partition, out: BinaryIO) -> None:
        codec = self._groups[0].column(0).compression if any(g.rows for g in self.groups) else ""
        schema, tables = self.gathered(pieces, partition)
        with pq.ParquetWriter(
            out,
            schema,
            compression=codec if codec in _CODECS else "none",
            write_page_checksum=True,
            write_batch_size=64,  # a page ends only between batches, and pictures are large
        ) as writer:
            for table in tables:
                writer.write_table(table)
