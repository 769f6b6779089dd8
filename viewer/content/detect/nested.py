"""Tensors, array files and messages inside bytes, decoded by the plugins that read files."""

from collections.abc import Mapping
from functools import partial

from viewer.core.errors import DecodeError, RecordscopeError
from viewer.core.limits import KIB
from viewer.core.plugins import registry, traits
from viewer.core.plugins.contracts import SURE, ArrayFormat, Payload
from viewer.core.source import MemorySource
from viewer.core.values import LazyFeatures, ObjectArray, Steps, Value
from viewer.dataset.tables.arrays.object_fields import object_fields

_HEAD_BYTES = 4 * KIB
_ALWAYS_PARSED_BYTES = 256 * KIB
_GUESS = 0.2  # what a protobuf of unknown schema scores
_UNKNOWN_FROM_BYTES = 17  # shorter ids and numbers too often parse by chance
_CONTENT_MARKS = (b"\xff\xd8\xff", b"\x89PNG", b"GIF8", b"RIFF", b"ftyp", b"\x93NUMPY")


def payload_named(name: str) -> Payload:
    return registry.named(registry.payloads(), name)


def is_text(data: bytes) -> bool:
    return not data or payload_named("text").score([data]) > 0


def is_tensor(data: bytes) -> bool:
    """A dtype, then a shape."""
    return data[:1] + data[2:3] == b"\x08\x12" and payload_named("tensor").score([data]) > 0


def decode_tensor(data: bytes) -> Value:
    return payload_named("tensor").decode(data)["tensor"]


def array_format(data: bytes) -> ArrayFormat | None:
    head = data[:_HEAD_BYTES]
    formats = [one for one in registry.plugins(registry.ARRAYS, ArrayFormat) if not one.may_crash]
    plugin, score = registry.best(formats, lambda one: one.score(head))
    return plugin if score >= SURE else None


def open_arrays(plugin: ArrayFormat, data: bytes) -> tuple[dict[str, Value], str | None]:
    """The arrays of a file in memory, and its first fault. Python objects give their fields."""
    file = plugin.open(MemorySource(data))
    fault = file.findings[0].message if file.findings else None
    if not file.arrays:
        raise DecodeError(fault or "The archive holds no arrays.")
    values: dict[str, Value] = {}
    for name, array in file.arrays.items():
        if isinstance(array, ObjectArray):
            for path, rows in object_fields(array, whole=True).items():
                values["/".join(path if plugin.single and path else (name, *path))] = rows[0]
        else:
            values[name] = array
    return values, fault


def holds_media(data: bytes) -> bool:
    """A hint that decoding a message may turn up a picture."""
    return any(data.find(mark, 0, 64 * KIB) >= 0 for mark in _CONTENT_MARKS)


def message_payload(samples: list[bytes]) -> Payload | None:
    """Pixels of one grey can parse as millions of fields, so a large value needs a hint."""
    if any(len(one) > _ALWAYS_PARSED_BYTES and not _hints_message(one) for one in samples):
        return None
    plugin, score = registry.best(registry.payloads(), lambda one: one.score(samples))
    if plugin is None or traits.has(plugin, traits.TEXT) or score < _GUESS:
        return None
    return plugin if score >= SURE or max(map(len, samples)) >= _UNKNOWN_FROM_BYTES else None


def _hints_message(data: bytes) -> bool:
    """Media inside, or a first field 1 that runs to the very end, as an Example's does."""
    length = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(data[1:4]))
    return holds_media(data) or (data[0] == 0x0A and (len(data) - length) % (1 << 21) in (4, 5))


def message_fields(plugin: Payload, messages: list[bytes]) -> Mapping[str, Value]:
    """Several messages merge: each field has a step for each."""
    try:
        decoded = [plugin.decode(one) for one in messages]
    except RecordscopeError:
        raise
    except Exception as error:
        raise DecodeError(registry.note_failure(plugin, error)) from error
    return merged(decoded)


def merged(messages: list[Mapping[str, Value]]) -> Mapping[str, Value]:
    if len(messages) == 1:
        return messages[0]

    def steps_of(name: str) -> Steps:
        return Steps(name, [one.get(name, []) for one in messages])

    names = dict.fromkeys(name for one in messages for name in one)
    return LazyFeatures({name: partial(steps_of, name) for name in names})
