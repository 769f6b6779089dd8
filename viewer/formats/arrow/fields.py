"""What Parquet and Arrow files share: both give stretches of the fields of an Arrow schema."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa

from viewer.core.errors import DecodeError, UnsupportedError, UsageError
from viewer.core.findings import Finding
from viewer.core.limits import MIB
from viewer.core.lru import LruCache
from viewer.core.plugins.table_contract import (
    BuiltInTableFile,
    Edits,
    Partition,
    PartitionKey,
    RowGroup,
)
from viewer.core.source import ByteSource, SourceFile, read_window
from viewer.core.values import Column, Integers, Value
from viewer.formats.arrow.leaves import (
    LISTS,
    ArrowLeaf,
    class_names,
    column_of_leaf,
    leaves_of,
    without_views,
)

_KEPT_BYTES = 128 * MIB
_WRITTEN_GROUP_BYTES = 32 * MIB
_WRITTEN_GROUP_PIECES = 1 << 14
_KEY_MARK = {b"recordscope": b"partition key"}  # in a piece, and never in a file
_kept: LruCache[object, Any] = LruCache(_KEPT_BYTES)  # one for all files, however many are open


class WatchedFile(SourceFile):
    """Keeps what a read raised, which pyarrow might pass on as if it were damage."""

    def __init__(self, source: ByteSource) -> None:
        super().__init__(source)
        self.failure: BaseException | None = None

    def read(self, size: int = -1, /) -> Any:
        """pyarrow takes any buffer, which spares a copy of a page that may be huge."""
        try:
            data = read_window(self._source, self.tell(), size if size >= 0 else self._source.size)
            self._position += len(data)
            return data
        except BaseException as error:
            self.failure = error
            raise


@contextmanager
def decoding(file: WatchedFile | None = None) -> Iterator[None]:
    """pyarrow's errors as the product's."""
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError, OverflowError) as error:
        if file and (failure := file.failure):
            file.failure = None
            raise failure from None
        reason = " ".join(str(error).split())[:200].rstrip(".")
        if isinstance(error, pa.ArrowNotImplementedError | MemoryError):
            raise UnsupportedError(f"pyarrow cannot read this: {reason}.") from None
        raise DecodeError(reason) from None


class FieldFile(BuiltInTableFile):
    def __init__(
        self, schema: pa.Schema, groups: Sequence[RowGroup], findings: Sequence[Finding]
    ) -> None:
        self._token, self._leaves = object(), leaves_of(schema)
        fields = [one.with_type(without_views(one.type)) for one in schema]
        self.schema = pa.schema(fields, schema.metadata)
        left_out = [
            Finding("unsupported", f"{name} holds unions or intervals, which are not shown.")
            for name, leaf in self._leaves.items()
            if not leaf.shown
        ]
        features = [name for name, leaf in self._leaves.items() if leaf.shown]
        super().__init__(features, groups, [*findings, *left_out], class_names(schema))

    @abstractmethod
    def stored(self, group: int, field: int, rows: range) -> Any:
        """One valid array. Raises DecodeError or UnsupportedError."""

    @abstractmethod
    def stored_leaf(self, group: int, leaf: ArrowLeaf, rows: range) -> tuple[Any, tuple[int, ...]]:
        """Like `stored`, but it may lack other members of structs. With the leaf's path in it."""

    def kept(self, *key: object) -> Any:
        return _kept.get((self._token, key))

    def keep(self, value: object, size: int, *key: object) -> None:
        _kept.put((self._token, key), value, min(size + 1024, _KEPT_BYTES // 2))

    def read(self, group: int, feature: str, rows: range) -> Column:
        leaf = self._leaves[feature]
        try:
            with decoding():
                array, path = self.stored_leaf(group, leaf, rows)
                return column_of_leaf(plain(array), path)
        except DecodeError as error:
            raise DecodeError(f"this part of its column is damaged ({error})") from None

    def pack(self, group: int, rows: Integers, edits: Edits, partition: Partition) -> bytes:
        span = range(int(rows[0]), int(rows[-1]) + 1)
        with decoding():
            arrays = [plain(self.stored(group, field, span)) for field in range(len(self.schema))]
            if len(rows) < len(span):
                arrays = [array.take(rows - span.start) for array in arrays]
        changes: dict[str, dict[int, Value]] = {}
        for place, row in enumerate(rows.tolist() if edits else ()):
            for name, value in edits.get(row, {}).items():
                changes.setdefault(name, {})[place] = value
        for name, values in changes.items():
            leaf = self._leaves[name]
            arrays[leaf.field] = _edited(arrays[leaf.field], leaf.path, name, values)
        fields = list(self.schema)
        for key in partition:
            fields.append(pa.field(key.name, _type_of(key), metadata=_KEY_MARK))
            text = key.text and key.text.encode(errors="backslashreplace")
            arrays.append(pa.repeat(pa.scalar(text, pa.string()).cast(_type_of(key)), len(rows)))
        batch = pa.RecordBatch.from_arrays(arrays, schema=pa.schema(fields))
        with pa.ipc.new_stream(sink := pa.BufferOutputStream(), batch.schema) as writer:
            writer.write_batch(batch)
        piece: bytes = sink.getvalue().to_pybytes()
        return piece

    def gathered(
        self, pieces: Iterable[bytes], partition: Partition
    ) -> tuple[pa.Schema, Iterator[pa.Table]]:
        """Pieces joined into tables that each make a good row group, and their schema."""
        keys = (pa.field(key.name, _type_of(key)) for key in partition)
        schema = pa.schema([*self.schema, *keys], self.schema.metadata)
        return schema, _joined(pieces, schema)


def plain(array: Any) -> Any:
    kind = without_views(array.type)
    return array if array.type == kind else array.cast(kind)


def _type_of(key: PartitionKey) -> Any:
    return pa.int64() if key.is_number else pa.string()


def _joined(pieces: Iterable[bytes], schema: pa.Schema) -> Iterator[pa.Table]:
    held, size = [], 0
    for piece in pieces:
        batch = pa.ipc.open_stream(piece).read_next_batch()
        batch = batch.select(
            [
                place
                for place, one in enumerate(batch.schema)
                if one.metadata != _KEY_MARK or one.name in schema.names
            ]
        )
        if not batch.schema.equals(schema):
            raise UsageError(
                "These files have different columns, so their rows cannot share a file in "
                "their own format. Write them one at a time, or name the features to write."
            )
        held.append(batch)
        size += len(piece)
        if size >= _WRITTEN_GROUP_BYTES or len(held) >= _WRITTEN_GROUP_PIECES:
            yield pa.Table.from_batches(held, schema).combine_chunks()
            held, size = [], 0
    if held:
        yield pa.Table.from_batches(held, schema).combine_chunks()


def _edited(array: Any, path: tuple[int, ...], name: str, values: dict[int, Value]) -> Any:
    kind = array.type
    if path:
        if not pa.types.is_struct(kind):
            raise UnsupportedError(f"{name} is part of a list of structs, which cannot be edited")
        members = [array.field(place) for place in range(kind.num_fields)]
        members[path[0]] = _edited(members[path[0]], path[1:], name, values)
        return pa.StructArray.from_arrays(members, fields=list(kind), mask=array.is_null())
    parts, start = [], 0
    for place, value in values.items():
        items = value if isinstance(value, list) else np.asarray(value).tolist()
        if isinstance(value, list) and not isinstance(kind, LISTS) and len(value) == 1:
            items = value[0]
        try:
            new = pa.array([items])
            if pa.types.is_dictionary(kind):
                new = new.cast(kind.value_type).dictionary_encode()
            parts += [array[start:place], new.cast(kind)]
        except pa.ArrowException:
            raise UnsupportedError(f"{name} is of the type {kind}, which cannot hold it") from None
        start = place + 1
    return pa.concat_arrays([*parts, array[start:]])
