"""Byte strings that hold no array: text, JSON, messages, or nothing that is known."""

import json
from collections.abc import Mapping

import numpy as np

from viewer.content.arrays.memory import MemoryArray
from viewer.content.detect import nested
from viewer.content.fields.record_fields import WithFields
from viewer.content.model import BYTES, JSON, MESSAGE, TEXT, Content, Item
from viewer.core.formatting import byte_size
from viewer.core.plugins.contracts import Payload, title_of
from viewer.core.values import Value

_SPELLED_OUT_BYTES = 8
_JSON_ENDS = (b"{}", b"[]")


def _sized(strings: list[bytes], what: str) -> str:
    size = byte_size(sum(map(len, strings)))
    return f"{what}, {size}" if len(strings) == 1 else f"{len(strings):,} × {what}, {size}"


def text_content(strings: list[bytes]) -> Content:
    first = strings[0]
    ends = first[:64].lstrip()[:1] + first[-64:].rstrip()[-1:]
    if ends in _JSON_ENDS and (len(first) > 1 << 16 or _parses(first)):
        return Content(JSON, _sized(strings, "JSON"))
    return Content(TEXT, _sized(strings, "text"))


def _parses(data: bytes) -> bool:
    try:
        json.loads(data)
    except (ValueError, RecursionError):
        return False
    return True


def message_content(payload: Payload, strings: list[bytes]) -> Content:
    label = _sized(strings, title_of(payload))
    return Content(MESSAGE, label, fields=lambda: nested.message_fields(payload, strings))


def msgpack_content(strings: list[bytes]) -> Content:
    def fields() -> Mapping[str, Value]:
        found = WithFields({"doc": strings}, {}).fields_of("doc")
        return {name.removeprefix("doc/"): value for name, value in found.items()}

    return Content(MESSAGE, _sized(strings, "msgpack"), fields=fields)


def bytes_content(strings: list[bytes]) -> Content:
    def load(number: int, fit: int | None) -> Item:
        return Item(MemoryArray(np.frombuffer(strings[number], np.uint8)))

    short = len(strings) == 1 and 0 < len(strings[0]) <= _SPELLED_OUT_BYTES
    label = f"0x{strings[0].hex()}" if short else _sized(strings, "bytes")
    return Content(BYTES, label, None, len(strings), load)
