"""Reading datasets from Python."""

import operator
import os
import warnings
from collections.abc import Collection, Iterable, Iterator, KeysView, Mapping, Sequence
from dataclasses import replace
from itertools import compress, repeat
from typing import TYPE_CHECKING, Any, Self, overload

import numpy as np

from viewer.core.errors import ReadError, UnsupportedError, UsageError
from viewer.core.findings import Finding
from viewer.core.limits import KIB
from viewer.core.plugins.headerless import RawLayout
from viewer.core.values import Array, NumpyArray, Steps, Value
from viewer.dataset.dataset import ShardSet
from viewer.dataset.options import Join, Options, TokenChoice
from viewer.dataset.record import StoredRecord, key_of
from viewer.dataset.row_set import EVERYTHING, Choice, Pick, first_number, picks
from viewer.dataset.rows import RunRows
from viewer.storage.questions import ask_again

if TYPE_CHECKING:
    from viewer.table.chunks import Chunk
    from viewer.table.records import RecordsTable
    from viewer.table.vectors.neighbours import LoadedVectors


_EAGER_BYTES = 16 * KIB  # a larger record may hold much that its reader never asks for


class Record(Mapping[str, NumpyArray | list[bytes] | Steps]):
    """Features by name, and asking for one that does not decode raises DecodeError.

    `status` is "ok" or "damaged"; a damaged record offers whatever still decodes. `payload` and
    `offset` are None for a row of arrays.
    """

    def __init__(
        self,
        number: int,
        status: str,
        offset: int | None,
        payload: bytes | None,
        features: Mapping[str, Any],
    ) -> None:
        self.number, self.status, self.offset, self.payload = number, status, offset, payload
        self._features: Mapping[str, NumpyArray | list[bytes] | Steps] = features

    def __getitem__(self, name: str) -> NumpyArray | list[bytes] | Steps:
        return self._features[name]

    def keys(self) -> KeysView[str]:
        return self._features.keys()

    def __contains__(self, name: object) -> bool:
        return name in self._features

    def __iter__(self) -> Iterator[str]:
        return iter(self._features)

    def __len__(self) -> int:
        return len(self._features)

    def __repr__(self) -> str:
        return f"<Record {self.number} ({self.status}): {list(self)!r}>"


class _LazyRecord(Record):
    def __init__(self, number: int, stored: StoredRecord) -> None:
        super().__init__(number, stored.status, stored.offset, stored.payload, stored)

    def __getitem__(self, name: str) -> NumpyArray | list[bytes] | Steps:
        value: Value = self._features[name]
        if self.payload is None and isinstance(value, np.ndarray):
            return value.copy()  # a row of an array would keep its neighbours alive
        return np.asarray(value) if isinstance(value, Array) else value


def _records(dataset: ShardSet, pick: Pick) -> Iterator[Record]:
    block, rows = pick
    first, intact = first_number(dataset, block.shard) + block.first_row, block.intact_of(rows)
    small = block.payload_sizes().sum() <= _EAGER_BYTES * block.count
    cells = block.cells(intact) if small else None
    if cells is None:
        return (_LazyRecord(first + row, block.record(row)) for row in rows.tolist())
    places, numbers = block.places(), (intact + first).tolist()
    offsets = places[0][intact].tolist() if places else repeat(None)
    made = map(Record, numbers, repeat("ok"), offsets, block.payloads(intact), cells.features())
    if np.count_nonzero(cells.whole) == len(rows):
        return made
    whole, kept = np.isin(rows, intact[cells.whole]), compress(made, cells.whole.tolist())
    return (
        next(kept) if is_whole else _LazyRecord(first + row, block.record(row))
        for row, is_whole in zip(rows.tolist(), whole.tolist(), strict=True)
    )


class Dataset:
    """Records numbered from 0, damaged ones included. Made by `open`.

    It reads only as far as it must: `len` and negative indices cost a pass. A file that cannot
    be read raises ReadError.
    """

    def __init__(self, inner: ShardSet) -> None:
        self._inner = inner
        self._table: RecordsTable | None = None
        self._vectors: dict[str, LoadedVectors] = {}

    def _raise_read_errors(self) -> None:
        if errors := self._inner.errors:
            self._inner.retry()
            raise ReadError(errors[0])

    def _raise_if_unread(self) -> None:
        """A lone file that cannot be shown must not pass for an empty one."""
        self._raise_read_errors()
        shard = self._inner.shards[0]
        if len(self._inner.shards) == 1 and not shard.rows:
            for path, finding in shard.findings():
                if finding.kind == "unsupported":
                    raise UnsupportedError(f"{path}: {finding.message}")

    def __len__(self) -> int:
        self._inner.index()
        self._raise_if_unread()
        return self._inner.rows

    @overload
    def __getitem__(self, index: int) -> Record: ...
    @overload
    def __getitem__(self, index: slice) -> list[Record]: ...
    def __getitem__(self, index: int | slice) -> Record | list[Record]:
        if isinstance(index, slice):
            return [self[number] for number in range(len(self))[index]]
        number = operator.index(index) + (len(self) if index < 0 else 0)
        stored = self._inner.record_number(number) if number >= 0 else None
        self._raise_read_errors()
        if stored is None:
            raise IndexError(f"There is no record {index}: the dataset has {len(self):,}.")
        return _LazyRecord(number, stored)

    def __iter__(self) -> Iterator[Record]:
        yield from self._chosen(EVERYTHING)
        self._raise_if_unread()

    def where(self, condition: str) -> Iterator[Record]:
        """The records that meet a SQL condition, in order. Bad SQL raises UsageError."""
        from viewer.tasks.query.search import choose

        choice = choose(self._inner, condition)
        self._raise_read_errors()
        return self._chosen(choice)

    def _chosen(self, choice: Choice) -> Iterator[Record]:
        shard = 0
        for block, rows in picks(self._inner, choice):
            if block.shard != shard:
                shard = block.shard
                self._raise_read_errors()
            yield from _records(self._inner, (block, rows))
        self._raise_read_errors()

    def export(
        self,
        path: str | os.PathLike[str],
        *,
        where: str | None = None,
        order_by: str | None = None,
        shards: int | None = None,
        features: Sequence[str] | None = None,
        deep: bool = False,
        force: bool = False,
        edits: bool = True,
    ) -> int:
        """Do what `recordscope export` does, and count the records written.

        What was left out or merged is told as a warning.
        """
        from viewer.dataset.row_set import EVERYTHING
        from viewer.tasks.check.run import DeepCheck
        from viewer.tasks.export.outgoing import faulty_keys
        from viewer.tasks.export.run import export
        from viewer.tasks.export.targets import form_of
        from viewer.tasks.query.search import choose

        inner, target, faulty = self._inner, os.fspath(path), None
        inner.retry()
        form = form_of(target, inner, shards is not None)
        if deep:
            inner.index()
            DeepCheck(inner).run(None)
            faulty = faulty_keys(inner.shards)
        choice = EVERYTHING if where is None else choose(inner, where)
        count = 1 if shards is None else shards
        done = export(
            inner,
            target,
            form,
            choice,
            features,
            force,
            order=order_by,
            shards=count,
            faulty=faulty,
            edits=edits,
        )
        if told := [*done.losses, *done.remarks]:
            warnings.warn(" ".join(told), stacklevel=2)
        return done.records

    def mark(
        self,
        records: int | Iterable[int] | None = None,
        *,
        where: str | None = None,
        tag: str | Iterable[str] = (),
        untag: str | Iterable[str] = (),
        note: str | None = None,
        edits: Mapping[str, object] | None = None,
    ) -> int:
        """Do what `recordscope mark` does, to records chosen by number or by SQL, and count them.

        `edits` give features the values that `export` is to write; None drops an edit.
        """
        from viewer.table.marks.editing import json_of
        from viewer.table.marks.mark import Change
        from viewer.table.marks.store import mark_records
        from viewer.tasks.marking import mark_chosen

        if (records is None) == (where is None):
            raise UsageError("Choose the records either by their numbers or with `where`.")
        tags, untags = ((one,) if isinstance(one, str) else tuple(one) for one in (tag, untag))
        texts = [(n, None if new is None else json_of(new)) for n, new in (edits or {}).items()]
        change = Change(tags, untags, note, tuple(texts))
        self._inner.retry()
        if records is None:
            return mark_chosen(self._inner, change, where, (0, None))[0]
        keys = np.unique(self._keys(records if isinstance(records, Iterable) else [records]))
        mark_records(self._inner, keys, change)
        return len(keys)

    def marks(self) -> dict[int, dict[str, Any]]:
        """The `tags`, `note` and `edits` of each marked record, by number. Lost ones warn."""
        from viewer.table.chunks import Chunk
        from viewer.table.marks.store import read_marks

        marked = read_marks(self._inner)
        for note in marked.notes:
            warnings.warn(note, stacklevel=2)
        numbers = Chunk(marked.keys).numbers(self._inner).tolist()
        marks = map(marked.of, marked.keys.tolist())
        return {number: mark.plain() for number, mark in zip(numbers, marks, strict=True)}

    def _keys(self, numbers: Iterable[int]) -> NumpyArray:
        wanted, total = np.fromiter(map(operator.index, numbers), np.int64), len(self)
        if len(beyond := wanted[(wanted < -total) | (wanted >= total)]):
            raise IndexError(f"There is no record {beyond[0]}: the dataset has {total:,}.")
        starts = np.array([key_of(shard.number, 0) for shard in self._inner.shards])
        rows = RunRows(starts, starts + np.array([shard.rows for shard in self._inner.shards]))
        return rows.keys_at(wanted % max(total, 1))

    def duplicates(self, *features: str, near: bool = False) -> dict[str, Any]:
        """What `recordscope duplicates --json` prints. Its `notes` say what was not compared."""
        from viewer.tasks.audit.duplicates import find_duplicates

        found = find_duplicates(self._inner, features, near)
        self._raise_if_unread()
        return found.plain()

    def audit(self) -> dict[str, Any]:
        """What `recordscope audit --json` prints. A line's `where` suits the method `where`."""
        from viewer.tasks.audit.run import audit

        summary = audit(self._inner)
        self._raise_if_unread()
        return summary.plain()

    def diff(self, other: "Dataset", key: str | None = None) -> dict[str, Any]:
        """What `recordscope diff --json` gives, with this dataset as A."""
        from viewer.tasks.compare.run import compare

        for dataset in (self, other):
            dataset._inner.retry()
        found = compare(self._inner, other._inner, key)
        if found.notes:
            warnings.warn(" ".join(found.notes), stacklevel=2)
        return found.plain()

    def similar(self, feature: str, record: int, count: int = 10) -> list[tuple[int, float]]:
        """The numbers of the records whose vectors are nearest, with their cosine distances.

        The first call loads the feature's vectors, which stay until `close` or another feature.
        """
        from viewer.table.vectors.neighbours import LoadedVectors

        if feature not in self._vectors:
            self._vectors.clear()
            loaded = LoadedVectors(self._inner, feature)
            self._raise_read_errors()
            self._vectors[feature] = loaded
        return self._vectors[feature].nearest(record, count)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """The table `records` for DuckDB, Polars or pyarrow, with the columns that SQL has here.

        The first request makes a pass to settle the types. Each one streams the records afresh.
        """
        from viewer.table.arrow import ArrowTable
        from viewer.table.joined.columns import joined_families
        from viewer.table.records import RecordsTable

        if self._table is None:
            records = RecordsTable(self._inner, None, added=joined_families(self._inner))
            records.settle()
            self._raise_read_errors()
            self._table = records
        table = self._table

        def chunks() -> Iterator["Chunk"]:
            yield from table.chunks()
            self._raise_read_errors()

        return ArrowTable(self._inner, table.columns, chunks).__arrow_c_stream__()

    def findings(self) -> list[tuple[str, Finding]]:
        """Check every file. Each finding comes with its path; its `row` is the record's number."""
        if any(shard.from_cache for shard in self._inner.shards):  # a query took a saved scan
            self._inner = ShardSet(self._inner.paths, self._inner.options)
        self._inner.index()
        self._raise_read_errors()
        return [(path, replace(one, row=number)) for path, number, one in self._inner.findings()]

    def close(self) -> None:
        self._vectors.clear()
        self._inner.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open(
    *paths: str | os.PathLike[str],
    ignore_checksums: bool = False,
    payload: str | None = None,
    payload_settings: Mapping[str, str | bytes] | None = None,
    per_file: bool = False,
    stack: bool = False,
    join: str | os.PathLike[str] | Collection[str | os.PathLike[str]] = (),
    on: str | None = None,
    marks: str | os.PathLike[str] | None = None,
    proto: str | os.PathLike[str] | None = None,
    message: str | None = None,
    proto_path: Sequence[str | os.PathLike[str]] = (),
    proto_feature: str | None = None,
    tokenizer: str | os.PathLike[str] | None = None,
    dtype: str | None = None,
    shape: Sequence[int] = (-1,),
    offset: int = 0,
) -> Dataset:
    """Open files, folders, globs, `name@N` sets or URLs as one dataset.

    `payload` overrides detection, and `payload_settings` go to that plugin. `per_file` makes each
    array file one record, and `stack` makes their rows follow each other. `proto` is a
    protobuf schema for the records, or for the bytes of `proto_feature`. Raises UsageError if
    a path is missing, or names one file that is no dataset at all.

    `dtype`, `shape` and `offset` describe files without a header; a length of -1 is what fits.

    `join` names tables whose columns queries may use, and `on` is their key; a dict gives each
    table its own. Records or rows that find no match are told as a warning. `marks` is the file to
    keep marks in. `tokenizer` is the file or hub name that `decode_tokens` goes by.
    """
    if not paths:
        raise UsageError("Name at least one path.")
    if payload_settings and not payload:
        raise UsageError("Settings need the name of the payload plugin that takes them.")
    if per_file and stack:
        raise UsageError("Choose per_file or stack, not both.")
    ask_again()
    settings = tuple(sorted((payload_settings or {}).items()))
    options = Options(not ignore_checksums, payload, stack, settings, per_file)
    if dtype:
        options = replace(options, raw=RawLayout(dtype, ",".join(map(str, shape)), offset))
    tables = [join] if isinstance(join, str | os.PathLike) else join
    if on and not tables:
        raise UsageError("A key needs a table to join.")
    keys = join if isinstance(join, Mapping) else {}
    joins = tuple(Join(os.path.abspath(one), keys.get(one, on)) for one in tables)
    options = replace(options, joins=joins)
    options = replace(options, marks=None if marks is None else os.path.abspath(marks))
    if proto is not None:
        from viewer.content.overrides import SchemaChoice
        from viewer.content.proto.fitting import fit_schema

        folders = [proto_path] if isinstance(proto_path, str | os.PathLike) else proto_path
        choice = SchemaChoice(os.fspath(proto), message or "", tuple(map(str, folders)))
        places = [os.fspath(path) for path in paths]
        options = fit_schema(places, options, choice, proto_feature or "").options
    elif message or proto_path or proto_feature:
        raise UsageError("message, proto_path and proto_feature go with proto.")
    inner = ShardSet(paths, options)
    first = inner.shards[0]
    for finding in first.open().findings if len(inner.shards) == 1 else ():
        if first.format is None and finding.kind != "empty":
            raise UsageError(f"{first.path}: {finding.message}")
    if tokenizer is not None:
        from viewer.content.interpreter import Interpreter
        from viewer.content.tokens.fitting import use_tokenizer

        # A path object is never a name on the hub.
        source = tokenizer if isinstance(tokenizer, str) else os.path.abspath(tokenizer)
        use_tokenizer(Interpreter(inner), TokenChoice(source))
    if tables:
        from viewer.table.joined.matches import match_joins

        if notes := [note for some in match_joins(inner).notes for note in some]:
            warnings.warn(" ".join(notes), stacklevel=2)
    return Dataset(inner)
