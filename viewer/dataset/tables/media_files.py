"""Loose pictures, sounds and videos as rows, each with its path and its folder's name."""

import copy
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np

from viewer.core.errors import DecodeError, ReadError, UnsupportedError
from viewer.core.findings import Finding
from viewer.core.formatting import byte_size
from viewer.core.limits import MAX_RECORD_BYTES
from viewer.core.plugins.contracts import Container, FileFormat
from viewer.core.values import Column, Integers, LazyColumns, LazyFeatures, Value
from viewer.dataset.columns import Columns, column_of
from viewer.dataset.discovery.file_names import MEDIA
from viewer.dataset.discovery.loose import folder_name
from viewer.dataset.options import ShardSpec
from viewer.dataset.record import StoredRecord, key_of
from viewer.dataset.schema import FeatureType, Schema
from viewer.dataset.tables.base import Block
from viewer.dataset.tables.file_table import FileBlock, FileTable, OpenFile

PATH, LABEL = "path", "label"
_EMPTY = "This file is empty: an unfinished download, or a writer that was stopped."


class _LooseFiles(FileFormat):
    name = "files"
    title = "Loose files"
    guarantee = (
        "Loose files have no checksums: each one could be opened and is not empty. Only a deep "
        "check finds one that is cut or holds something else, and a missing one cannot be known."
    )

    def score(self, head: bytes) -> float:
        return 0


LOOSE_FILES = _LooseFiles()


class _FileRecord(StoredRecord):
    named_by = (PATH,)


class MediaTable(FileTable):
    """Rows are known at once. A file is checked when its row is first wanted, or by `index`."""

    def __init__(self, shard: int, spec: ShardSpec, open_file: OpenFile) -> None:
        super().__init__(shard, spec, open_file)
        self.rows = self.intact = len(self.names)
        self._checked, self._passed = bytearray(self.rows), 0
        self._own_label = folder_name(self.folder)

    def kind(self, row: int) -> str:
        """The feature that holds a row's file."""
        name = self.names[row]
        return MEDIA[name[name.rfind(".") :].lower()]

    def path(self, row: int) -> str:
        """From the folder that was opened."""
        return self.listing.shown_as + self.names[row]

    def label(self, row: int) -> str:
        return self.names[row].rpartition("/")[0].rpartition("/")[2] or self._own_label

    def _check(self, part: int) -> list[Finding]:
        if self.sizes[part] > MAX_RECORD_BYTES:
            message = f"This file is past the limit of {byte_size(MAX_RECORD_BYTES)}."
            return [Finding("unsupported", message, row=0)]
        return [] if self.read(part, 1) else [Finding("truncated", _EMPTY, row=0)]

    def faults(self, row: int) -> list[Finding]:
        if not self._checked[row]:
            self._note(row, row, self._findings_of(row))
            self._checked[row] = True
        return self._noted_faults(row)

    @property
    def progress(self) -> float:
        return 1.0 if self.done else self._passed / self.rows

    @property
    def counted(self) -> bool:
        return True

    @property
    def block_count(self) -> int:
        return len(self.borders) - 1

    def block_of(self, row: int) -> int:
        return bisect_right(self.borders, row) - 1

    def start_of(self, number: int) -> tuple[int, int]:
        return 0, self.borders[number]

    def block(self, number: int) -> "MediaBlock":
        first, stop = self.borders[number : number + 2]
        return MediaBlock(self, first, stop - first)

    def blocks(self, first: int = 0) -> Iterator[Block]:
        yield from map(self.block, range(first, self.block_count))
        if not first:
            self.index()

    def index(self) -> None:
        for row in range(self.rows if self.done else self._passed, self.rows):
            self.faults(row)
            self._passed = row
        self.done = True

    def go_on_from(self, old: "MediaTable", parts: int) -> None:
        self._checked[:parts], self._passed = old._checked[:parts], parts
        self._take_notes(old, parts)

    def schema(self) -> Schema:
        """From the names alone."""
        names, kinds = f"{self.listing.names.lower()}\0", Counter[str]()
        for ending, kind in MEDIA.items():
            if kinds.total() < self.rows and (count := names.count(f"{ending}\0")):
                kinds[kind] += count
        counts = {**kinds, LABEL: self.rows, PATH: self.rows}
        return Schema(
            {n: FeatureType({"bytes": c}, c, 1, n in kinds, 1) for n, c in counts.items()}
        )


def _text(name: str) -> bytes:
    return name.encode(errors="backslashreplace")


class MediaBlock(FileBlock):
    """Making one reads nothing. `labels` are the edited ones, by row."""

    def __init__(self, table: MediaTable, first_row: int, count: int) -> None:
        super().__init__(table, first_row, count)
        self.table = table
        self.labels: dict[int, bytes] = {}

    def payload_sizes(self) -> Integers:
        return self.table.sizes[self.first_row : self.first_row + self.count]

    def _value(self, name: str, row: int) -> list[bytes]:
        table, number = self.table, self.first_row + row
        if name == PATH:
            return [_text(table.path(number))]
        if name == LABEL:
            return [self.labels.get(row) or _text(table.label(number))]
        try:
            return [table.read(number)]
        except ReadError as error:
            table.lose(number, error)
            raise DecodeError(str(error)) from error

    def record(self, row: int) -> StoredRecord:
        table, number = self.table, self.first_row + row
        faults = table.faults(number)
        names = [*[table.kind(number)] * (not faults), LABEL, PATH]
        readers: dict[str, Callable[[], Value]] = {n: partial(self._value, n, row) for n in names}
        key, size = key_of(self.shard, number), int(table.sizes[number])
        return _FileRecord(key, None, size, faults, features=LazyFeatures(readers))

    def columns(self) -> Columns:
        kinds = [self.table.kind(self.first_row + row) for row in range(self.count)]

        def column(name: str) -> list[Column]:
            rows, values = [], list[bytes]()
            for row, kind in enumerate(kinds):
                held = name == kind and not self.table.faults(self.first_row + row)
                if held or name in (LABEL, PATH):
                    try:
                        values += self._value(name, row)
                    except DecodeError:
                        continue
                    rows.append(row)
            bounds = np.arange(len(rows) + 1)
            return [column_of(np.array(rows, np.int64), bounds, values)] if rows else []

        return LazyColumns([*kinds, LABEL, PATH], column)

    def edited(
        self, values: Mapping[int, Mapping[str, Value]], container: Container | None
    ) -> "MediaBlock":
        block = copy.copy(self)
        block.labels = {}
        for row, own in values.items():
            for name, value in own.items():
                if name != LABEL:
                    raise UnsupportedError("of a loose file, only the label can be edited")
                if not (isinstance(value, list) and len(value) == 1 and _names_a_folder(value[0])):
                    raise UnsupportedError("the label of a loose file is the name of one folder")
                block.labels[row] = value[0]
        return block


def _names_a_folder(label: bytes) -> bool:
    text = label.decode(errors="replace")
    plain = text.isprintable() and not set(text) & set("/\\:\ufffd")
    return plain and 0 < len(label) < 256 and not text.startswith(".")
