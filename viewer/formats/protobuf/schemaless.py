"""Protobuf of unknown schema, as a tree of fields named by their numbers: `2/1`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import islice

from viewer.core.errors import DecodeError, UsageError
from viewer.core.limits import MAX_NESTING, MAX_UNKNOWN_FIELDS
from viewer.core.plugins.contracts import Payload, Span
from viewer.core.plugins.traits import IRREGULAR
from viewer.core.values import LazyFeatures, Value
from viewer.formats.common.scoring import mostly
from viewer.formats.plain import is_text
from viewer.formats.protobuf import wire
from viewer.formats.protobuf.wire import Field

_PLAUSIBLE_NUMBER = 20_000  # random bytes that parse at all tend to give huge field numbers
_HIGH = bytes(range(0x80, 0x100))
_WIRE_NAMES = {
    wire.VARINT: "varint",
    wire.FIXED64: "64-bit",
    wire.DELIMITED: "bytes",
    wire.FIXED32: "32-bit",
}


def _is_message(data: bytes) -> bool:
    return all(field.number < _PLAUSIBLE_NUMBER for field in islice(wire.fields(data), 1000))


def _listed(fields: Iterator[Field]) -> list[Field]:
    listed = list(islice(fields, MAX_UNKNOWN_FIELDS + 1))
    if len(listed) > MAX_UNKNOWN_FIELDS:
        raise DecodeError(f"the message has more than the limit of {MAX_UNKNOWN_FIELDS:,} fields")
    return listed


def _as_messages(data: bytes, holders: list[Field]) -> list[Field] | None:
    """The fields inside, if all of a field's values are messages. Text often parses as one."""
    if all(_reads_as_text(data, holder) for holder in holders):
        return None
    try:
        inner = _listed(field for holder in holders for field in wire.inner_fields(data, holder))
    except DecodeError:
        return None
    return inner if inner and all(field.number < _PLAUSIBLE_NUMBER for field in inner) else None


def _reads_as_text(data: bytes, field: Field) -> bool:
    head = data[field.start : min(field.end, field.start + 200)]
    # A newline is also the tag of field 1, and a cut may fall inside a character.
    return not head.startswith(b"\n") and is_text(head.rstrip(_HIGH) if len(head) == 200 else head)


def _leaf(data: bytes, runs: list[Field]) -> Value:
    kind = runs[0].wire
    if kind == wire.DELIMITED:
        return [wire.blob(data, run) for run in runs]
    if kind == wire.VARINT:
        return wire.integers(data, runs)
    return wire.floats(data, runs, "<f4" if kind == wire.FIXED32 else "<f8")


def _leaves(data: bytes, message: list[Field], prefix: str = "") -> dict[str, list[Field]]:
    """Repeated messages are merged, so that `1/2` lists field 2 of each field 1."""
    groups: dict[int, dict[int, list[Field]]] = defaultdict(lambda: defaultdict(list))
    for field in message:
        groups[field.number][field.wire].append(field)
    leaves = {}
    for number, by_wire in sorted(groups.items()):
        for kind, runs in by_wire.items():
            name = f"{prefix}{number}" + (f" ({_WIRE_NAMES[kind]})" if len(by_wire) > 1 else "")
            nested = kind == wire.DELIMITED and prefix.count("/") < MAX_NESTING
            inner = _as_messages(data, runs) if nested else None
            leaves.update(_leaves(data, inner, f"{name}/") if inner else {name: runs})
    return leaves


class Protobuf(Payload):
    name = "protobuf"
    title = "Protobuf"
    top_score = 0.2
    traits = frozenset({IRREGULAR})

    def score(self, samples: Sequence[bytes]) -> float:
        return self.top_score if mostly(samples, _is_message) else 0.0

    def decode(self, payload: bytes) -> Mapping[str, Value]:
        leaves = _leaves(payload, _listed(wire.fields(payload)))
        return LazyFeatures({name: partial(_leaf, payload, runs) for name, runs in leaves.items()})

    def configured(self, settings: Mapping[str, str | bytes]) -> Payload:
        from viewer.formats.protobuf.described import Described

        descriptors, message = settings.get("descriptors"), settings.get("message")
        if not isinstance(descriptors, bytes) or not isinstance(message, str):
            raise UsageError("The protobuf plugin takes `descriptors` (bytes) and a `message`.")
        return Described(descriptors, message)

    def spans(self, payload: bytes) -> list[Span]:
        try:
            leaves = _leaves(payload, _listed(wire.fields(payload)))
        except DecodeError:
            return wire.field_spans(payload, lambda number: (f"field {number}", None))
        named = ((name, run) for name, runs in leaves.items() for run in runs)
        spans = [
            span
            for name, run in islice(named, wire.MAX_SPANS)
            for span in wire.spans_of(run, f"field {name}", name)
        ]
        return sorted(spans, key=lambda span: span.start)
