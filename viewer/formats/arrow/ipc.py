"""Arrow's file and stream forms. A batch is a row group.

pyarrow reads a batch whole. So it is given one in untouched memory, which costs nothing, and only
the bytes that the wanted rows of a column point to are then read into place. A compressed
batch is laid out there as a plain one.
"""

import mmap
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
from pyarrow import types

from viewer.core.errors import DecodeError, UnsupportedError, UsageError
from viewer.core.findings import Finding
from viewer.core.formatting import byte_size, counted
from viewer.core.limits import KIB
from viewer.core.plugins.table_contract import Partition, RowGroup, stretches
from viewer.core.source import ByteSource
from viewer.formats.arrow.fields import FieldFile, WatchedFile, decoding
from viewer.formats.arrow.leaves import (
    ArrowLeaf,
    has_large_offsets,
    has_offsets_into_bytes,
    offsets_of,
)
from viewer.formats.arrow.messages import BATCH, DICTIONARY, IpcMessage, schema_at, walk
from viewer.formats.arrow.unpacking import BufferCursor, PackedBuffer, expansion, unpacked

_MAGIC = b"ARROW1"
_SMALL_BYTES = 256 * KIB  # a batch that is read whole sooner than in parts
_LEAST_EXPANSION = 2  # assumed of a compressed batch, since only the first is looked at
_NUMBER_BYTES = 16
_INLINE_BYTES = 12  # of a view


class IpcFile(FieldFile):
    def __init__(self, source: ByteSource) -> None:
        self._source, self._is_file = source, source.read(0, 6) == _MAGIC
        self._batches: list[tuple[IpcMessage, list[IpcMessage]]] = []
        self._lock = threading.Lock()
        findings: list[Finding] = []
        start = 8 if self._is_file else 0
        stop, listed = self._read_footer(findings) if self._is_file else (source.size, None)
        self._head, start = schema_at(source, start, stop)
        if not self._head:
            raise DecodeError(
                "The schema at the start of this Arrow file is cut or damaged, so no row can be "
                "read. Fetch or write it again."
            )
        try:
            with decoding():
                schema = pa.ipc.open_stream(self._head).schema
                self._list(start, stop, listed, findings)
                super().__init__(schema, self._sized(), findings)
        except DecodeError as error:
            raise DecodeError(
                f"The schema of this Arrow file is damaged ({error}), so no row can be read."
            ) from None

    def _read_footer(self, findings: list[Finding]) -> tuple[int, int | None]:
        """Where the messages end, and how many batches the footer lists."""
        size, file = self._source.size, WatchedFile(self._source)
        tail = self._source.read(max(size - 10, 8), 10)
        if tail[4:] != _MAGIC:
            message = (
                "This Arrow file ends without its footer: it was cut, or its writer was never "
                "closed. Its whole batches are shown, and repair keeps them."
            )
            findings.append(Finding("truncated", message, size))
            return size, None
        try:
            with decoding(file):
                options = pa.ipc.IpcReadOptions(use_threads=False)
                # From memory: pyarrow would read a Python file on a thread of its own.
                length = min(int.from_bytes(tail[:4], "little") + 10, size - 8)
                footer = _MAGIC + bytes(2) + self._source.read(size - length, length)
                return size - length, pa.ipc.open_file(footer, options=options).num_record_batches
        except (DecodeError, UnsupportedError) as error:
            message = f"The footer is damaged ({error}). Repair writes a new one."
            findings.append(Finding("framing", message))
            return size, None

    def _list(self, start: int, stop: int, listed: int | None, findings: list[Finding]) -> None:
        dictionaries: list[IpcMessage] = []
        closed, footless, lost = False, bool(findings), False
        for item in walk(self._source, start, stop):
            if item is None:
                closed = True
            elif isinstance(item, Finding):
                if not (footless and (item.offset or 0) + (item.length or 0) == stop):
                    findings.append(item)
                # A lost dictionary would leave the one before it in force, with other values.
                lost = not self._is_file
            elif item.kind == BATCH:
                self._batches.append((item, dictionaries := [] if lost else dictionaries))
                lost = False
            elif item.kind == DICTIONARY:
                held = [] if lost else dictionaries
                others = (one for one in held if item.adds or one.dictionary != item.dictionary)
                dictionaries, lost = [*others, item], False
            elif self._source.read(item.start, item.end - item.start) != self._head:
                message = "A second stream with other columns follows the first, and is not shown."
                findings.append(Finding("unsupported", message, item.start))
                return
        if self._is_file:  # there, a dictionary may follow the batches that use it
            self._batches = [(batch, dictionaries) for batch, _ in self._batches]
        if findings:
            return
        if listed not in (None, len(self._batches)):
            message = f"The footer lists {listed:,} batches, but there are {len(self._batches):,}."
            findings.append(Finding("framing", f"{message} Repair writes a new footer."))
        elif not (closed or self._is_file):
            message = "This Arrow stream lacks its end marker, so later batches may be missing."
            findings.append(Finding("truncated", message, stop, severity="warning"))

    def _sized(self) -> list[RowGroup]:
        batches, times = [batch for batch, _ in self._batches], float(_LEAST_EXPANSION)
        with suppress(StopIteration, DecodeError):  # a check tells of the damage
            times = max(times, expansion(self._source, next(one for one in batches if one.codec)))
        return [
            RowGroup(one.rows, int((one.end - one.body) * (1 if one.plain else times)))
            for one in batches
        ]

    def narrowed(self, features: Sequence[str]) -> Sequence[RowGroup]:
        kinds = (self.schema.field(self._leaves[name].field).type for name in features)
        if not all(map(types.is_primitive, kinds)):
            return self.groups
        return [RowGroup(one.rows, one.rows * len(features) * _NUMBER_BYTES) for one in self.groups]

    def _layout(self, group: int) -> tuple[bytes, dict[int, PackedBuffer], int]:
        with self._lock:
            if (layout := self.kept("layout", group)) is None:
                layout = unpacked(self._source, self._batches[group][0])
                self.keep(layout, 16 * len(layout[0]), "layout", group)
        return layout  # type: ignore[no-any-return]

    def _unpack(self, buffer: PackedBuffer, offset: int, out: memoryview, user: str) -> None:
        """Each `user` has cursors of its own, so that a check and a view do not undo each other."""
        if buffer.codec is None:
            self._source.readinto(buffer.start + offset, out)
            return
        with self._lock:  # it is taken out, since one that fails is spent
            cursor = self.kept(user, buffer)
            self.keep(None, 0, user, buffer)
        if cursor is None or cursor.start > offset:
            cursor = BufferCursor(self._source, buffer)
        cursor.readinto(offset, out)
        self.keep(cursor, cursor.nbytes, user, buffer)

    def _load(self, group: int, field: int | None, sparse: bool) -> tuple[Any, "_Fill"]:
        """A batch of one field or of all, and what reads a part of one of its buffers."""
        message, dictionaries = self._batches[group]
        packed, size = None, message.end - message.body
        if sparse and message.codec:
            header, packed, size = self._layout(group)
        else:
            header = self._source.read(message.start, message.body - message.start)
        parts = (self._source.read(one.start, one.end - one.start) for one in dictionaries)
        head = b"".join([self._head, *parts, header])
        try:
            memory = memoryview(mmap.mmap(-1, len(head) + size))
        except OSError:
            raise UnsupportedError(f"A batch of {byte_size(size)} is too large to read.") from None
        memory[: len(head)], body, whole = head, memory[len(head) :], pa.py_buffer(memory)
        if not sparse:
            self._source.readinto(message.body, body)

        def fill(buffer: Any, start: int, stop: int) -> None:
            at = buffer.address - whole.address - len(head) if buffer else -1
            if not (0 <= at < size and (start := max(start, 0)) < (stop := min(stop, buffer.size))):
                return
            out = body[at + start : at + stop]
            if packed is None:
                self._source.readinto(message.body + at + start, out)
            else:
                self._unpack(packed[at], start, out, "check" if field is None else "view")

        fields = None if field is None else [field]
        options = pa.ipc.IpcReadOptions(use_threads=False, included_fields=fields)
        with decoding():
            batch = pa.ipc.open_stream(whole, options=options).read_next_batch()
            batch.validate(full=not sparse)
        return batch, fill

    def _is_sparse(self, group: int) -> bool:
        message = self._batches[group][0]
        return bool(message.plain or message.codec) and self.groups[group].nbytes > _SMALL_BYTES

    def stored_leaf(self, group: int, leaf: ArrowLeaf, rows: range) -> tuple[Any, tuple[int, ...]]:
        if not self._is_sparse(group):
            return self.stored(group, leaf.field, rows), leaf.path
        batch, fill = self._load(group, leaf.field, sparse=True)
        array, path = _pruned(batch.column(0), leaf.path)
        return _fetched(array, rows, fill), path

    def stored(self, group: int, field: int, rows: range) -> Any:
        if self._is_sparse(group):
            batch, fill = self._load(group, field, sparse=True)
            return _fetched(batch.column(0), rows, fill)
        if (array := self.kept(group, field)) is None:
            array = self._load(group, field, sparse=False)[0].column(0)
            message = self._batches[group][0]
            size = message.end - message.start + array.get_total_buffer_size()
            self.keep(array, size, group, field)
        return array[rows.start : rows.stop]

    def verify(self, group: int) -> Finding | None:
        try:
            if not self._is_sparse(group):
                self._load(group, None, sparse=False)
            for rows in stretches(self.groups[group]) if self._is_sparse(group) else ():
                batch, fill = self._load(group, None, sparse=True)
                for array in batch.columns:
                    _fetched(array, rows, fill)
        except UnsupportedError as error:
            return Finding("unsupported", f"Some batches were not checked. {error}")
        except DecodeError as error:
            place = self._batches[group][0]
            message = (
                f"Batch {group}, of {counted(place.rows, 'row')}, does not decode ({error}). Fetch "
                "the file again, or repair it to keep the other batches."
            )
            return Finding("framing", message, place.start, place.end - place.start)
        return None

    def write(self, pieces: Iterable[bytes], partition: Partition, out: BinaryIO) -> None:
        packed = any(not batch.plain for batch, _ in self._batches)
        options = pa.ipc.IpcWriteOptions(compression="zstd" if packed else None, use_threads=False)
        new = pa.ipc.new_file if self._is_file else pa.ipc.new_stream
        schema, tables = self.gathered(pieces, partition)
        with new(out, schema, options=options) as writer:
            for table in tables:
                try:
                    writer.write_table(table)
                except pa.ArrowInvalid as error:
                    raise UsageError(
                        f"These rows cannot share an Arrow file ({error}). Write Parquet instead."
                    ) from None


_Fill = Callable[[Any, int, int], None]


def _pruned(array: Any, path: tuple[int, ...]) -> tuple[Any, tuple[int, ...]]:
    """A struct with only the member on a path, and the path in that. It reads no buffer."""
    if not types.is_struct(array.type):
        return array, path
    member, rest = _pruned(array.field(path[0]), path[1:])
    kind = pa.struct([("member", member.type)])
    nulls, valid = array.null_count, array.buffers()[:1]
    return pa.Array.from_buffers(kind, len(array), valid, nulls, children=[member]), (0, *rest)


def _fetched(array: Any, rows: range, fill: _Fill) -> Any:
    with decoding():
        part = array.slice(rows.start, len(rows))
        _fetch(part, fill)
        part = pa.concat_arrays([part])  # a copy, without the rows that were not read
        part.validate(full=True)
        return part


def _fetch(array: Any, fill: _Fill) -> None:
    """Read what a slice points to. Its offsets are checked here, since copying it trusts them."""
    array = array.storage if isinstance(array.type, pa.BaseExtensionType) else array
    kind, buffers = array.type, array.buffers()
    start, stop = array.offset, array.offset + len(array)
    if types.is_null(kind) or start == stop:
        return
    fill(buffers[0], start // 8, -(-stop // 8))
    if types.is_struct(kind):
        for member in range(kind.num_fields):
            _fetch(array.field(member), fill)
    elif types.is_fixed_size_list(kind):
        _fetch(array.values[start * kind.list_size : stop * kind.list_size], fill)
    elif has_offsets_into_bytes(kind) or isinstance(kind, pa.ListType | pa.LargeListType):
        width = 8 if has_large_offsets(kind) else 4
        fill(buffers[1], start * width, (stop + 1) * width)
        ends, of_bytes = offsets_of(array), has_offsets_into_bytes(kind)
        limit = len(buffers[2] or b"") if of_bytes else len(array.values)
        if ends.min() < 0 or ends[-1] > limit or (np.diff(ends) < 0).any():
            raise DecodeError("its offsets are out of order")
        if of_bytes:
            fill(buffers[2], int(ends[0]), int(ends[-1]))
        else:
            _fetch(array.values[int(ends[0]) : int(ends[-1])], fill)
    elif types.is_string_view(kind) or types.is_binary_view(kind):
        fill(buffers[1], start * 16, stop * 16)
        views = np.frombuffer(buffers[1], "<i4", 4 * stop)[4 * start :].reshape(-1, 4)
        sizes, _, places, starts = views[views[:, 0] > _INLINE_BYTES].astype(np.int64).T
        for place in np.unique(places[(places >= 0) & (places < len(buffers) - 2)]):
            own = places == place
            fill(buffers[2 + place], int(starts[own].min()), int((starts + sizes)[own].max()))
    elif kind.num_fields:
        for buffer in filter(None, buffers):
            fill(buffer, 0, buffer.size)
        array.validate(full=True)
    else:
        fill(buffers[1], start * kind.bit_width // 8, -(-stop * kind.bit_width // 8))
