"""What Parquet and Arrow files share: both give stretches of the fields of an Arrow schema."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pyarrow as pa

from viewer.core.errors import DecodeError, UnsupportedError, UsageError
from viewer.core.findings import Finding
from viewer.core.limits import MIB
from viewer.core.lru import LruCache
from viewer.core.plugins.table_contract import RowGroup, TableFile
from viewer.core.source import ByteSource, SourceFile
from viewer.core.values import Column, Integers, Value
from viewer.formats.arrow.leaves import LISTS, class_names, column_of_leaf, leaves_of, without_views

_KEPT_BYTES = 128 * MIB
_WRITTEN_GROUP_BYTES = 32 * MIB
_WRITTEN_GROUP_PIECES = 1 << 14
_kept: LruCache[object, Any] = LruCache(_KEPT_BYTES)  # one for all files, however many are open


class WatchedFile(SourceFile):
    """Keeps what a read raised, which pyarrow might pass on as if it were damage."""

    def __init__(self, source: ByteSource) -> None:
        super().__init__(source)
        self.failure: BaseException | None = None

    def read(self, size: int = -1, /) -> bytes:
        try:
            return super().read(size)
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


class FieldFile(TableFile):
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

    def kept(self, *key: int) -> Any:
        return _kept.get((self._token, key))

    def keep(self, value: object, size: int, *key: int) -> None:
        _kept.put((self._token, key), value, min(size + 1024, _KEPT_BYTES // 2))

    def _array(self, group: int, field: int, rows: range) -> Any:
        array, kind = self.stored(group, field, rows), self.schema.field(field).type
        return array if array.type == kind else array.cast(kind)

    def read(self, group: int, feature: str, rows: range) -> Column:
        leaf = self._leaves[feature]
        try:
            with decoding():
                return column_of_leaf(self._array(group, leaf.field, rows), leaf.path)
        except DecodeError as error:
            raise DecodeError(f"this part of its column is damaged ({error})") from None

    def pack(self, group: int, rows: Integers, edits: Mapping[int, Mapping[str, Value]]) -> bytes:
        span = range(int(rows[0]), int(rows[-1]) + 1)
        with decoding():
            arrays = [self._array(group, field, span) for field in range(len(self.schema))]
            if len(rows) < len(span):
                arrays = [array.take(rows - span.start) for array in arrays]
        changes: dict[str, dict[int, Value]] = {}
        for place, row in enumerate(rows.tolist() if edits else ()):
            for name, value in edits.get(row, {}).items():
                changes.setdefault(name, {})[place] = value
        for name, values in changes.items():
            leaf = self._leaves[name]
            arrays[leaf.field] = _edited(arrays[leaf.field], leaf.path, name, values)
        batch = pa.RecordBatch.from_arrays(arrays, schema=self.schema.remove_metadata())
        with pa.ipc.new_stream(sink := pa.BufferOutputStream(), batch.schema) as writer:
            writer.write_batch(batch)
        piece: bytes = sink.getvalue().to_pybytes()
        return piece

    def gathered(self, pieces: Iterable[bytes]) -> Iterator[pa.Table]:
        """Pieces joined into tables that each make a good row group."""
        held, size = [], 0
        for piece in pieces:
            batch = pa.ipc.open_stream(piece).read_next_batch()
            if not batch.schema.equals(self.schema):
                raise UsageError(
                    "These files have different columns, so their rows cannot share a file in "
                    "their own format. Write them one at a time, or name the features to write."
                )
            held.append(batch)
            size += len(piece)
            if size >= _WRITTEN_GROUP_BYTES or len(held) >= _WRITTEN_GROUP_PIECES:
                yield pa.Table.from_batches(held, self.schema).combine_chunks()
                held, size = [], 0
        if held:
            yield pa.Table.from_batches(held, self.schema).combine_chunks()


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
