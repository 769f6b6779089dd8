"""Class names, from label lists and the Object Detection API's label maps."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from viewer.core.errors import DecodeError
from viewer.core.values import Integers, NumpyArray

_NUMBERED = re.compile(r"([0-9]{1,18})\s*[:\t]\s*(.*)")
_SPACED = re.compile(r"([0-9]{1,18})[ ,]\s*(.*)")
_LABEL_MAP = re.compile(r"^\s*item\s*:?\s*[{<\[]", re.M)


@dataclass(slots=True)
class Labels:
    """`numbered` says that the feature is known to hold class numbers, and so no flags."""

    names: dict[int, str]
    numbered: bool = False

    @property
    def ids(self) -> Integers:
        return np.fromiter(self.names, np.int64)

    def name_of(self, value: float) -> str | None:
        """Labels may be stored as floats."""
        return self.names.get(int(value)) if float(value).is_integer() else None

    def is_one_hot(self, values: NumpyArray) -> bool:
        """A flag for each class: its ones and zeros are no class numbers."""
        if self.numbered or not 2 < values.size == len(self.names):
            return False
        return bool(((values == 0) | (values == 1)).all() and not values.all())


def parse_labels(data: bytes, file_name: str) -> Labels:
    """A label map, `id:name` lines, or a name a line counted from 0. Raises DecodeError."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise DecodeError(f"it is not UTF-8 text (byte {error.start:,})") from error
    if "\0" in text:
        raise DecodeError("it is not UTF-8 text")
    name = file_name.lower()
    if name.endswith(".pbtxt") or _LABEL_MAP.search(text):
        return _parse_label_map(text)
    lines = [line.strip() for line in re.split(r"[\r\n]", text) if line.strip()]
    if not lines:
        raise DecodeError("it is empty")
    # TFDS never numbers its lines, and its names may well start with a number.
    for pattern in () if name.endswith(".labels.txt") else (_NUMBERED, _SPACED):
        matches = [match for line in lines if (match := pattern.fullmatch(line))]
        names = {int(match[1]): match[2] for match in matches}
        if len(matches) == len(lines) and (pattern is _NUMBERED or min(names) <= 1):
            return Labels(names)
        if pattern is _NUMBERED and 2 * len(matches) > len(lines):
            odd = next(line for line in lines if not pattern.fullmatch(line))
            raise DecodeError(f"its lines are `id:name`, but one is {odd[:40]!r}")
    return Labels(dict(enumerate(lines)))


@cache
def _label_map_class() -> Any:
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    kinds = descriptor_pb2.FieldDescriptorProto
    text, number = kinds.TYPE_STRING, kinds.TYPE_INT64
    messages: dict[str, dict[str, Any]] = {
        "Item": {"id": number, "name": text, "display_name": text},
        "Map": {"item": "Item"},
    }
    file = descriptor_pb2.FileDescriptorProto(name="label_map.proto")
    for title, fields in messages.items():
        message = file.message_type.add(name=title)
        for place, (name, kind) in enumerate(fields.items(), 1):
            added = message.field.add(name=name, number=place, label=kinds.LABEL_OPTIONAL)
            if isinstance(kind, str):
                added.type, added.type_name = kinds.TYPE_MESSAGE, kind
                added.label = kinds.LABEL_REPEATED
            else:
                added.type = kind
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Map"))


def _parse_label_map(text: str) -> Labels:
    from google.protobuf import text_format

    try:
        lines = re.split(r"\r\n?|\n", text)
        items = text_format.MergeLines(lines, _label_map_class()(), allow_unknown_field=True).item
    except (text_format.ParseError, RecursionError, UnicodeError) as error:
        raise DecodeError(f"it is no label map: {str(error)[:200]}") from error
    if not items:
        raise DecodeError("it has no `item` blocks")
    return Labels({item.id: item.display_name or item.name for item in items})
