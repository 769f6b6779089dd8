"""Text, JSON and messages laid out for reading, a page at a time."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from viewer.content.model import JSON, MESSAGE
from viewer.content.record_content import MOST_PARTS
from viewer.content.summaries import summarise
from viewer.content.value_view import Focus
from viewer.core.errors import DecodeError, UnsupportedError
from viewer.core.formatting import printable
from viewer.core.limits import KIB, MAX_NESTING
from viewer.core.values import Steps

_PAGE_BYTES = 48 * KIB
_INDENTED_BYTES = 512 * KIB
_PAGE_ITEMS = 500
_ITEM_BYTES = 4 * KIB
_TOKEN = re.compile(
    rb'"(?:[^"\\]++|\\.)*+"?|\[[-+.,\deE\s]*+\]|\{\s*+\}|[{}\[\],:]|[^\s"{}\[\],:]++', re.S
)


@dataclass(slots=True)
class Page:
    text: str
    number: int
    count: int
    fixed_font: bool
    wrapped: bool = True
    first: int | None = None  # the number of the first string, if they are listed


def indented(data: bytes) -> bytes:
    """JSON spaced out token by token: parsing it would round numbers and drop repeated keys."""
    pieces, depth = [], 0
    for token in _TOKEN.findall(data):
        depth += (token in (b"{", b"[")) - (token in (b"}", b"]"))
        line = b"\n" + b"  " * min(depth, MAX_NESTING)
        if token in (b"{", b"[", b","):
            token += line
        elif token in (b"}", b"]"):
            token = line + token
        elif token == b":":
            token = b": "
        elif b"\\u" in token:
            with suppress(ValueError):  # Python's writer spells all but ASCII as escapes
                token = json.dumps(json.loads(token), ensure_ascii=False).encode()
        elif token.startswith(b"["):
            token = b", ".join(part.strip() for part in token.split(b","))
        pieces.append(token)
    return b"".join(pieces)


def readable(data: bytes) -> str:
    """Lines and tabs stay; other controls, and bytes that are no UTF-8, are spelled out."""
    lines = data.decode(errors="backslashreplace").replace("\r\n", "\n").split("\n")
    return "\n".join("\t".join(map(printable, line.split("\t"))) for line in lines)


def _character_start(data: bytes, at: int) -> int:
    return next(
        (one for one in range(at, at + 4) if data[one : one + 1] < b"\x80" or data[one] >= 0xC0), at
    )


def _strings_at(focus: Focus, step: int) -> list[bytes]:
    value = focus.reading.features[focus.name]
    held = value[step] if isinstance(value, Steps) else focus.content.strings[step : step + 1]
    return held if isinstance(held, list) else []


def string_in_view(focus: Focus) -> int | None:
    """The first string of the cursor's step, or the one that is pointed out."""
    if focus.step is None:
        return focus.position.row
    value = focus.reading.features[focus.name]
    if isinstance(value, Steps):
        return sum(len(one) for one in islice(value, focus.step) if isinstance(one, list))
    return focus.step


def page_of(focus: Focus, number: int, string: int | None = None) -> Page:
    """The page of that number or, where strings are listed, the one with a given `string`."""
    content = focus.content
    if content.kind == MESSAGE and focus.parts:
        return Page(outline(focus), 0, 1, True, False)
    strings, is_json = content.strings, content.kind == JSON
    if focus.compact and focus.step is not None:
        strings = _strings_at(focus, focus.step) or [b""]
    if is_json and sum(map(len, strings)) <= _INDENTED_BYTES:
        strings = list(map(indented, strings))
    if len(strings) > 1 and max(map(len, strings)) <= _ITEM_BYTES:
        per_page = max(
            min(_PAGE_BYTES * len(strings) // (sum(map(len, strings)) + 1), _PAGE_ITEMS), 1
        )
        count = -(-len(strings) // per_page)
        first = min(number if string is None else string // per_page, count - 1) * per_page
        numbered = enumerate(strings[first : first + per_page], first)
        text = "\n".join(f"[{place}]  {readable(one)}" for place, one in numbered)
        return Page(text, first // per_page, count, is_json, first=first)
    labelled = (b"[%d]  %b" % pair for pair in enumerate(strings))
    data = strings[0] if len(strings) == 1 else b"\n\n".join(labelled)
    count = max(-(-len(data) // _PAGE_BYTES), 1)
    number = min(number, count - 1)
    start, stop = (_character_start(data, page * _PAGE_BYTES) for page in (number, number + 1))
    return Page(readable(data[start if number else 0 : stop]), number, count, is_json)


def outline(focus: Focus) -> str:
    """A line for each field of a message."""
    width = min(max(map(len, focus.parts)), 28)
    lines = []
    for path, (reading, name) in focus.parts.items():
        content = reading.content(name)
        try:
            text = content.fault or summarise(content, reading.labels(name)).text
        except (DecodeError, UnsupportedError) as error:
            text = str(error)
        lines.append(f"{printable(path):<{width}}  {text}")
    if len(lines) == MOST_PARTS:
        lines.append(f"Only the first {MOST_PARTS} fields are listed.")
    return "\n".join(lines)
