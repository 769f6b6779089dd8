"""A parsed message as dicts, lists, numbers and text, with the fields that its schema lacks."""

import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
from google.protobuf.unknown_fields import UnknownFieldSet

from viewer.core.cancel import check_cancelled
from viewer.formats.plain import is_text
from viewer.formats.protobuf import wire
from viewer.formats.protobuf.layout import field_name, is_repeated

_SHOWN_BYTES = 48


def enum_name(field: Any, number: int) -> str:
    """A number that the schema lacks stands for itself."""
    known = field.enum_type.values_by_number.get(number)
    return str(known.name if known else number)


def plain_message(message: Any, maps: set[str]) -> dict[str, Any]:
    """Without unset fields, but for those whose default cannot be told from unset."""
    plain: dict[str, Any] = {}
    held = dict(message.ListFields())
    implied = (one for one in message.DESCRIPTOR.fields if not one.has_presence)
    held |= {one: one.default_value for one in implied if one not in held and not is_repeated(one)}
    for field in sorted(held, key=lambda one: one.number):
        repeated = is_repeated(field)
        items = list(held[field]) if repeated else [held[field]]
        if field.message_type:
            check_cancelled()
            items = [plain_message(one, maps) for one in items]
        elif field.enum_type:
            items = [enum_name(field, one) for one in items]
        elif field.type == field.TYPE_FLOAT:
            items = list(map(float, np.array(items, np.float32).astype(str)))  # in few digits
        if field.message_type and field.message_type.full_name in maps:
            key, value = field.message_type.fields
            absent = {} if value.message_type else value.default_value
            entries = {one.get("key", key.default_value): one.get("value", absent) for one in items}
            plain[field.name] = entries
        else:
            plain[field_name(field)] = items if repeated else items[0]
    for unknown in UnknownFieldSet(message):  # type: ignore[attr-defined]
        plain.setdefault(f"unknown field {unknown.field_number}", []).append(_described(unknown))
    return plain


def _described(unknown: Any) -> str:
    data = unknown.data
    if unknown.wire_type == wire.DELIMITED:
        head, more = bytes(data[:_SHOWN_BYTES]), "…" * (len(data) > _SHOWN_BYTES)
        if is_text(head):
            return f'"{head.decode(errors="replace")}{more}"'
        return f"{len(data):,} bytes, 0x{head.hex()}{more}"
    if unknown.wire_type in (wire.FIXED32, wire.FIXED64):
        whole, fraction = ("<I", "<f") if unknown.wire_type == wire.FIXED32 else ("<Q", "<d")
        return f"{struct.unpack(fraction, struct.pack(whole, data))[0]:.7g} or {data}"
    return str(data) if unknown.wire_type == wire.VARINT else "a group"


def unknown_fields(message: Any, prefix: str = "") -> Iterator[str]:
    """Such as `tracks[2]/7: 300`."""
    for unknown in UnknownFieldSet(message):  # type: ignore[attr-defined]
        yield f"{prefix}{unknown.field_number}: {_described(unknown)}"
    for field, value in message.ListFields():
        if field.message_type and is_repeated(field):
            check_cancelled()
            for place, one in enumerate(value):
                yield from unknown_fields(one, f"{prefix}{field_name(field)}[{place}]/")
        elif field.message_type:
            yield from unknown_fields(value, f"{prefix}{field_name(field)}/")


def known_share(message: Any) -> float:
    """Of its bytes, those in fields that the schema has."""
    known = type(message)()
    known.CopyFrom(message)
    known.DiscardUnknownFields()
    size = len(message.SerializePartialToString())
    return len(known.SerializePartialToString()) / size if size else 1.0
