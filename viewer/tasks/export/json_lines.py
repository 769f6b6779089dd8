"""Records as lines of JSON, without loss."""

import base64
import json
import math
import re
from collections.abc import Sequence
from datetime import date, time
from decimal import Decimal

import numpy as np

from viewer.core import traits
from viewer.core.values import NumpyArray, Steps, Value
from viewer.dataset.record import StoredRecord

# JSON lets these through, but they steer terminals, split lines or cannot be encoded.
_UNSAFE = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


def dumps(plain: object) -> str:
    text = _encode(plain)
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


class RowPrinter:
    """`names` limits the features. It counts what a user should be told afterwards."""

    def __init__(self, names: Sequence[str] | None = None, raw: bool = False) -> None:
        self._raw = raw
        # A feature list that shares its key with the context goes by a longer name.
        self._names = names and [one for name in names for one in (name, f"sequences/{name}")]
        self.never_seen = dict.fromkeys(names or ())
        self.undecoded = 0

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
            self._add_features(row, record)
        if record.findings:
            row["error"] = record.findings[0].message
        return dumps(row) + "\n"

    def _add_features(self, row: dict[str, object], record: StoredRecord) -> None:
        values, reasons = record.readable(self._names)
        features: dict[str, object] = {}
        sequences: dict[str, object] = {}
        for name, value in values.items():
            if isinstance(value, Steps):
                sequences[value.key] = plain_value(value)
            else:
                features[name] = plain_value(value)
            if self.never_seen:
                self.never_seen.pop(name, None)
        row["features"] = features
        if sequences or traits.has(record.decoder, traits.FEATURE_LISTS):
            row["sequences"] = sequences
        if record.error or reasons:
            self.undecoded += record.intact
            row["error"] = record.error or "; ".join(f"{n}: {why}" for n, why in reasons.items())
