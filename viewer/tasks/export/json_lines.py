"""Records as lines of JSON, without loss."""

import base64
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, time
from decimal import Decimal
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import orjson

from viewer.core.cancel import check_cancelled
from viewer.core.plugins import traits
from viewer.core.plugins.contracts import Payload
from viewer.core.values import Column, NumpyArray, Steps, Value
from viewer.dataset.columns import items_of
from viewer.dataset.dataset import ShardSet
from viewer.dataset.record import StoredRecord
from viewer.dataset.row_set import Pick, first_number
from viewer.dataset.tables.cells import RowCells, common_count

if TYPE_CHECKING:
    from viewer.table.joined.records import RecordJoiner

# JSON lets these through, but they steer terminals, split lines or cannot be encoded.
_UNSAFE = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode

_ROW_START = b'{"record": %d, "offset": %d, "status": "ok", "features": {'
_ROW_START_NO_OFFSET = b'{"record": %d, "offset": null, "status": "ok", "features": {'


def dumps(plain: object) -> str:
    return _escaped(_encode(plain))


def _escaped(text: str) -> str:
    if text.isascii() and "\x7f" not in text:
        return text
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def plain_bytes(data: bytes) -> object:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(data).decode()}


def plain_value(value: Value) -> object:
    """A value as lists, numbers and strings."""
    if isinstance(value, list):
        return [plain_bytes(item) for item in value]
    if isinstance(value, Steps):
        return [plain_value(step) for step in value]
    array = np.asarray(value)
    kind = array.dtype.kind
    if kind in "iubU":
        return array.tolist()
    if kind == "f":
        return _plain_floats(array)
    if kind == "c":
        return _plain_floats(np.stack([array.real, array.imag], axis=-1))
    if kind in "Mm":
        return array.astype(array.dtype.newbyteorder("=")).astype(str).tolist()
    items = [item.tobytes() if kind == "V" else bytes(item) for item in array.reshape(-1)]
    boxed = np.empty(len(items), object)
    boxed[:] = [plain_bytes(item) for item in items]
    return boxed.reshape(array.shape).tolist()


def _plain_floats(array: NumpyArray) -> object:
    if array.itemsize <= 8 and np.isfinite(array).all():
        return array.tolist()
    with np.errstate(over="ignore", invalid="ignore"):
        doubles = array.astype(np.float64)
    boxed = doubles.astype(object)
    if array.itemsize > 8:  # a long double that no JSON reader would keep goes as a string
        inexact = np.isfinite(array) & (doubles != array)
        boxed[inexact] = [str(number) for number in array[inexact]]
    boxed[np.isnan(array)] = "NaN"
    boxed[array == np.inf] = "Infinity"
    boxed[array == -np.inf] = "-Infinity"
    return boxed.tolist()


def plain_cell(cell: object) -> object:
    """What DuckDB gives for a cell, spelled as the values of records are."""
    if cell is None or isinstance(cell, int | str):
        return cell
    if isinstance(cell, float):
        return cell if math.isfinite(cell) else json.dumps(cell)
    if isinstance(cell, bytes):
        return plain_bytes(cell)
    if isinstance(cell, list | tuple):
        return [plain_cell(item) for item in cell]
    if isinstance(cell, dict):
        return {str(key): plain_cell(item) for key, item in cell.items()}
    if isinstance(cell, Decimal):
        return float(cell) if Decimal(repr(float(cell))) == cell else str(cell)
    return cell.isoformat() if isinstance(cell, date | time) else str(cell)


def _object_text(members: dict[str, object], depth: int = 1) -> str:
    """A record's values are spelled by orjson, so that its line is the same as from columns."""
    texts = (
        _object_text(one, depth - 1) if depth and isinstance(one, dict) else _value_text(one)
        for one in members.values()
    )
    pairs = (f"{_encode(name)}: {text}" for name, text in zip(members, texts, strict=True))
    return f"{{{', '.join(pairs)}}}"


def _value_text(plain: object) -> str:
    try:
        return orjson.dumps(plain).decode()
    except orjson.JSONEncodeError:  # half a surrogate pair, or an integer past 64 bits
        return _encode(plain)


def _lists_of(column: Column) -> list[bytes]:
    """Each row's values as JSON, without the brackets."""
    if column.byte_bounds is not None:
        items = list(map(plain_bytes, items_of(column)))
        spans = pairwise(column.bounds.tolist())
        texts = [orjson.dumps(items[start:end])[1:-1] for start, end in spans]
        if (column.values >= 0x7F).any():
            return _escaped(b"\n".join(texts).decode()).encode().split(b"\n")
        return texts
    numbers, bounds = column.values, column.bounds
    if numbers.dtype.kind == "f":
        with np.errstate(invalid="ignore"):  # a float32 prints as its exact double
            numbers = numbers.astype(np.float64)
    if count := common_count(column):
        rows = orjson.dumps(numbers.reshape(-1, count), option=orjson.OPT_SERIALIZE_NUMPY)
        texts = rows[2:-2].split(b"],[")
    else:
        flat = orjson.dumps(numbers, option=orjson.OPT_SERIALIZE_NUMPY)
        commas = np.flatnonzero(np.frombuffer(flat, np.uint8) == ord(","))
        marks = np.r_[0, commas, len(flat) - 1][bounds].tolist()
        texts = [flat[start + 1 : end] for start, end in pairwise(marks)]
    not_finite = np.flatnonzero(~np.isfinite(numbers))  # orjson would make them null
    for row in np.unique(bounds.searchsorted(not_finite, "right") - 1).tolist():
        texts[row] = orjson.dumps(_plain_floats(numbers[bounds[row] : bounds[row + 1]]))[1:-1]
    return texts


def _pieces(cells: RowCells, starts: list[bytes]) -> tuple[list[bytes], list[int]]:
    """Each row's start, then a name and a list for each cell; and where each row begins."""
    counts = np.diff(cells.bounds)
    firsts = 2 * cells.bounds + 2 * np.arange(len(cells.bounds))
    pieces = np.empty(firsts[-1], object)
    pieces[firsts[:-1]] = np.fromiter(starts, object, len(starts))
    pieces[firsts[1:] - 1] = b"]}}\n"
    rows = np.repeat(np.arange(len(counts)), counts)
    for name, column, numbers in cells.columns:
        key, places = dumps(name).encode() + b": [", 2 * (numbers + rows[numbers]) + 1
        keys = np.array([key, b"], " + key], object)
        pieces[places] = keys[(numbers > cells.bounds[column.rows]).view(np.uint8)]
        pieces[places + 1] = np.fromiter(_lists_of(column), object, len(places))
    return pieces.tolist(), firsts.tolist()


class RowPrinter:
    """`names` limits the features. It counts what a user should be told afterwards."""

    def __init__(self, names: Sequence[str] | None = None, raw: bool = False) -> None:
        self._raw = raw
        # A feature list that shares its key with the context goes by a longer name.
        self._names = names and [one for name in names for one in (name, f"sequences/{name}")]
        self.never_seen = dict.fromkeys(names or ())
        self.undecoded = 0
        self._inner = [name for name in names or () if "/" in name]
        self._decoders: Mapping[str, Payload] = {}
        self._joiner: RecordJoiner | None = None

    def lines(self, dataset: ShardSet, pick: Pick) -> Iterator[bytes]:
        """What `line` gives for each row, in chunks of whole lines."""
        block, rows = pick
        first = first_number(dataset, block.shard) + block.first_row
        intact = block.intact_of(rows)
        cells = None if self._raw else block.cells(intact, self._names)
        self._decoders = dataset.options.feature_payloads()
        if self._names_joined(dataset) or cells is None or self._may_reach_inside(pick):
            for row in rows.tolist():
                check_cancelled()
                yield self.line(first + row, block.record(row)).encode()
            return
        numbers = (intact + first).tolist()
        if places := block.places():
            heads = zip(numbers, places[0][intact].tolist(), strict=True)
            starts = list(map(_ROW_START.__mod__, heads))
        else:
            starts = list(map(_ROW_START_NO_OFFSET.__mod__, numbers))
        pieces, firsts = _pieces(cells, starts)
        for name, _, _ in cells.columns:
            self.never_seen.pop(name, None)
        done = 0  # of the intact rows
        for row in np.setdiff1d(rows, intact[cells.whole], assume_unique=True).tolist():
            before = int(intact.searchsorted(row))
            run = b"".join(pieces[firsts[done] : firsts[before]])
            yield run + self.line(first + row, block.record(row)).encode()
            done = int(intact.searchsorted(row, "right"))
        if done < len(intact):
            yield b"".join(pieces[firsts[done] :])

    def _names_joined(self, dataset: ShardSet) -> bool:
        if self._joiner is None and self._names and dataset.options.joins:
            from viewer.table.joined.records import RecordJoiner

            self._joiner = RecordJoiner(dataset)
        return bool(self._joiner and self._joiner.names.intersection(self._names or ()))

    def _may_reach_inside(self, pick: Pick) -> bool:
        stored = pick[0].columns() if self._inner else ()
        return any(name.startswith(f"{one}/") for name in self._inner for one in stored)

    def _add_fields(self, features: dict[str, object], record: StoredRecord) -> None:
        from viewer.content.fields.record_fields import field_columns, plain_row

        for name in self._inner:
            if name not in record and (parts := field_columns(record, name, self._decoders)):
                features[name] = plain_row(parts, plain_value)
                self.never_seen.pop(name, None)

    def line(self, number: int, record: StoredRecord) -> str:
        row: dict[str, object] = {
            "record": number,
            "offset": record.offset,
            "status": record.status,
        }
        if self._raw and record.payload is not None:
            whole = record.intact or record.payload
            row["features"] = {"payload": [plain_bytes(record.payload)]} if whole else {}
        else:
            self._add_features(row, self._joiner.joined(record) if self._joiner else record)
        if record.findings:
            row["error"] = record.findings[0].message
        return _escaped(_object_text(row)) + "\n"

    def _add_features(self, row: dict[str, object], record: StoredRecord) -> None:
        values, reasons = record.readable(self._names)
        features: dict[str, object] = {}
        sequences: dict[str, object] = {}
        nests = record.keeps_nesting or traits.has(record.decoder, traits.SCHEMA)
        for name, value in values.items():
            if isinstance(value, Steps) and not nests:
                sequences[value.key] = plain_value(value)
            else:
                features[name] = plain_value(value)
            if self.never_seen:
                self.never_seen.pop(name, None)
        if self._inner:
            self._add_fields(features, record)
        row["features"] = features
        if sequences or traits.has(record.decoder, traits.FEATURE_LISTS):
            row["sequences"] = sequences
        if record.error or reasons:
            self.undecoded += record.intact
            row["error"] = record.error or "; ".join(f"{n}: {why}" for n, why in reasons.items())
