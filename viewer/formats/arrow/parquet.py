"""Parquet: a column of a row group is decoded page by page, and only the latest are kept."""

import threading
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from viewer.core.cancel import check_cancelled
from viewer.core.errors import DecodeError, UnsupportedError
from viewer.core.findings import Finding
from viewer.core.formatting import counted
from viewer.core.limits import KIB, MIB
from viewer.core.plugins.table_contract import RowGroup, stretch_rows
from viewer.core.source import ByteSource
from viewer.formats.arrow.fields import FieldFile, WatchedFile, decoding

_BUFFER_BYTES = 256 * KIB  # with none, pyarrow reads a column's whole chunk at once
_BATCHES_KEPT = 3
_PAGE_BYTES = 8 * MIB  # a guess at what an unfinished reader holds
_SAMPLED_ROWS = 8
_LARGE_DICTIONARY_BYTES = 16 * KIB
_CODECS = ("SNAPPY", "GZIP", "BROTLI", "LZ4", "ZSTD")


class _Unlisted(FieldFile):
    def __init__(self, finding: Finding) -> None:
        super().__init__(pa.schema([]), [], [finding])

    def stored(self, group: int, field: int, rows: range) -> Any:
        raise IndexError(group)


def open_parquet(source: ByteSource, verify: bool) -> FieldFile:
    end = source.read(source.size - 4, 4) if source.size >= 12 else b""
    if end == b"PARE":
        raise UnsupportedError("This Parquet file is encrypted. Decrypt it with its key first.")
    if end != b"PAR1":
        message = (
            "This Parquet file ends without its footer: it was cut, or its writer was never "
            "closed. Only the footer says what the columns are, so no row can be read. Fetch or "
            "write it again."
        )
        return _Unlisted(Finding("truncated", message, source.size))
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
        parts = pa.chunked_array(self.held).slice(rows.start - self.start, len(rows)).chunks
        return parts[0] if len(parts) == 1 else pa.concat_arrays(parts)


class ParquetFile(FieldFile):
    def __init__(self, source: ByteSource, verify: bool) -> None:
        self._source, self._verify, self._lock = source, verify, threading.Lock()
        self._footer: Any = None
        self._file = WatchedFile(source)
        with decoding(self._file):
            self._reader = self._new_reader(self._file)
            self._footer, schema = self._reader.metadata, self._reader.schema_arrow
            counts = accumulate((_leaf_count(one.type) for one in schema), initial=0)
            self._columns = [range(*span) for span in pairwise(counts)]
            self._groups = list(map(self._footer.row_group, range(self._footer.num_row_groups)))
            self._hold_counts()
            first = next((place for place, one in enumerate(self._groups) if one.num_rows), None)
            self._least = [0] * len(schema)
            if first is not None:
                self._least = [self._row_bytes(first, field) for field in range(len(schema))]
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

    def _chunks(self, group: int, field: int) -> list[Any]:
        return list(map(self._groups[group].column, self._columns[field]))

    def _row_bytes(self, group: int, field: int) -> int:
        """Runs and dictionaries make a row far larger once decoded than its share of the file."""
        chunks, rows = self._chunks(group, field), self._groups[group].num_rows
        size: int = 4 * sum(max(one.num_values, 0) for one in chunks) // rows
        if any(
            one.physical_type == "BYTE_ARRAY"
            and one.has_dictionary_page
            and one.total_uncompressed_size > _LARGE_DICTIONARY_BYTES
            and 2 * (one.data_page_offset - one.dictionary_page_offset) > one.total_compressed_size
            for one in chunks
        ):
            try:
                sample = next(self._arrays(self._reader, self._file, group, field, _SAMPLED_ROWS))
            except (DecodeError, UnsupportedError):
                return size  # its check will tell
            size = max(size, sample.nbytes // len(sample))
        return size

    def _decoded(self, group: int, field: int) -> RowGroup:
        rows = self._groups[group].num_rows
        with decoding():
            stored = sum(one.total_uncompressed_size for one in self._chunks(group, field))
        return RowGroup(rows, max(stored, rows * self._least[field]))

    def _arrays(
        self, reader: Any, file: WatchedFile, group: int, field: int, step: int
    ) -> Iterator[Any]:
        left, columns = self._groups[group].num_rows, list(self._columns[field])
        with decoding(file):
            batches = reader.iter_batches(step, [group], columns, use_threads=False)
            while left > 0 and (batch := next(batches, None)) is not None:
                check_cancelled()
                left -= len(batch)
                yield batch.column(0)
        if left:
            raise DecodeError("it holds another number of rows than the footer says")

    def stored(self, group: int, field: int, rows: range) -> Any:
        with self._lock:
            cursor, whole = self.kept(group, field), self._decoded(group, field)
            if cursor is None or cursor.start > rows.start:
                # A reader of its own, since the size of a batch is a setting of the reader.
                file = WatchedFile(self._source)
                with decoding(file):
                    reader = self._new_reader(file)
                cursor = _ColumnCursor(
                    self._arrays(reader, file, group, field, stretch_rows(whole))
                )
            self.keep(None, 0, group, field)  # one that fails is spent
            array = cursor.take(rows)
            size = sum(one.get_total_buffer_size() for one in cursor.held)
            self.keep(cursor, size + min(whole.nbytes, _PAGE_BYTES), group, field)
            return array

    def verify(self, group: int) -> Finding | None:
        file, unread = WatchedFile(self._source), None
        reader = self._new_reader(file)
        for field, name in enumerate(self.schema.names):
            try:
                step = stretch_rows(self._decoded(group, field))
                for array in self._arrays(reader, file, group, field, step):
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

    def write(self, pieces: Iterable[bytes], out: BinaryIO) -> None:
        codec = self._groups[0].column(0).compression if any(g.rows for g in self.groups) else ""
        with pq.ParquetWriter(
            out,
            self.schema,
            compression=codec if codec in _CODECS else "none",
            write_page_checksum=True,
            write_batch_size=64,  # a page ends only between batches, and pictures are large
        ) as writer:
            for table in self.gathered(pieces):
                writer.write_table(table)
