"""JSON and msgpack as dicts, lists, numbers and text."""

import json
from typing import Any

import numpy as np
import orjson

from viewer.core.values import NumpyArray

_JSON_STARTS = b"{[ \t\r\n\xef"  # the last starts a byte order mark
_MAPS = bytes([*range(0x81, 0x90), 0xDE, 0xDF])
_ARRAYS = bytes([*range(0x91, 0xA0), 0xDC, 0xDD])
_NAMES = bytes([*range(0xA1, 0xC0), 0xC4, 0xD9])
_COUNT_BYTES = {0xDC: 2, 0xDD: 4, 0xDE: 2, 0xDF: 4}
_STARTS = np.isin(np.arange(256), list(_JSON_STARTS + _MAPS + _ARRAYS))


def may_be_documents(first_bytes: NumpyArray) -> NumpyArray:
    found: NumpyArray = _STARTS[first_bytes]
    return found


def parsed(data: bytes | memoryview) -> Any:
    """A dict or a list. None for any other value, and for one that does not parse."""
    if not data:
        return None
    document = _json(data) if data[0] in _JSON_STARTS else from_msgpack(data)
    return document if type(document) in (dict, list) else None


def _json(data: bytes | memoryview) -> Any:
    try:
        return orjson.loads(data)
    except ValueError:
        try:
            return json.loads(bytes(data))  # Python writes NaN, which JSON lacks
        except (ValueError, RecursionError):
            return None


def from_msgpack(data: bytes | memoryview) -> Any:
    """Only a map with names for keys, or a list of such: most short strings are some msgpack."""
    at = 1 + _COUNT_BYTES.get(data[0], 0) if data and data[0] in _ARRAYS else 0
    if len(data) <= at or data[at] not in _MAPS:
        return None
    at += 1 + _COUNT_BYTES.get(data[at], 0)
    if len(data) <= at or data[at] not in _NAMES:
        return None
    import msgspec

    try:
        return msgspec.msgpack.decode(data)
    except (ValueError, TypeError, OverflowError, RecursionError):
        return None


def key_text(key: object) -> str:
    return key.decode(errors="backslashreplace") if isinstance(key, bytes) else str(key)


def spelled_out(item: object) -> bytes:
    """As JSON. Bytes become base64."""
    import msgspec

    try:
        return msgspec.json.encode(item)
    except (ValueError, TypeError):  # a key or a value that only msgpack has
        return ascii(item).encode()
    except RecursionError:
        return b"..."
