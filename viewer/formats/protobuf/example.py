"""tf.train.Example and its relatives. Where readers differ, this follows the protobuf library."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice

import numpy as np

from viewer.core.batch import Batch, PayloadEditor
from viewer.core.errors import DecodeError
from viewer.core.limits import MAX_FEATURES
from viewer.core.plugins.contracts import Payload, Span
from viewer.core.plugins.traits import FEATURE_LISTS, STEPS, TF_EXAMPLE
from viewer.core.values import Column, LazyFeatures, Steps, Value
from viewer.formats.common.scoring import holds, mostly
from viewer.formats.protobuf import wire
from viewer.formats.protobuf.example_columns import (
    BYTES_LIST,
    FLOAT_LIST,
    INT64_LIST,
    all_regular,
    example_columns,
)
from viewer.formats.protobuf.wire import Field

_SCORED = 32  # entries looked at to tell an Example from other bytes
_EMPTY_LIST = re.compile(rb"\x02[\x0a\x12\x1a]\x00")  # or an empty packed run
Entries = dict[str, list[Field]]  # the value fields of each key's last entry


def map_entries(data: bytes, entries: Iterable[Field], number: int = 1) -> Entries:
    found = {}
    for entry in entries:
        if entry.number != number:
            raise wire.unexpected(entry)
        key, values = "", []
        for field in wire.inner_fields(data, entry):
            if field.number == 1:
                key = wire.text(data, field)
            elif field.number == 2:
                values.append(wire.expect(field, wire.DELIMITED))
            else:
                raise wire.unexpected(field)
        found[key] = values
    return found


def _split(
    data: bytes, message: Iterable[Field], most: int | None = None
) -> tuple[Entries, Entries]:
    """The features and the feature lists of an Example or a SequenceExample, or their first.

    An unknown field is skipped, as TensorFlow does here but not among the entries. With no
    entry beside it, it is rather a spoiled tag or another message.
    """
    maps: tuple[Entries, Entries] = ({}, {})
    unknown = None
    for field in islice(message, most):
        if _is_unknown(field):
            unknown = field
            continue
        entries = islice(wire.inner_fields(data, field), most)
        maps[field.number - 1].update(map_entries(data, entries))
    if unknown and not any(maps):
        raise wire.unexpected(unknown)
    return maps


def _is_unknown(field: Field) -> bool:
    return field.number > 2 or (field.number == 2 and field.wire != wire.DELIMITED)


def _kind_and_runs(data: bytes, feature: list[Field]) -> tuple[int, list[Field]]:
    kind, runs = BYTES_LIST, list[Field]()
    for part in feature:
        for field in wire.inner_fields(data, part):
            if field.number > INT64_LIST:
                if field.tag_start == part.start:
                    raise wire.unexpected(field)
                continue  # TensorFlow too passes over an unknown field after the list
            if field.number != kind:
                kind, runs = field.number, []
            runs += wire.inner_fields(data, field)
    for run in runs:
        if run.number != 1:
            raise wire.unexpected(run)
    return kind, runs


def decode_feature(data: bytes, feature: list[Field]) -> Value:
    kind, runs = _kind_and_runs(data, feature)
    if kind == BYTES_LIST:
        return [wire.blob(data, run) for run in runs]
    return wire.floats(data, runs, "<f4") if kind == FLOAT_LIST else wire.integers(data, runs)


def _whole_features(data: bytes) -> dict[str, Value]:
    """The features of a spoiled record whose entries can still be found, and decode."""
    features: dict[str, Value] = {}
    with suppress(DecodeError):
        start = wire.read_varint(data, 1, len(data))[1]  # the outer tag or length may be the fault
        for entry in islice(wire.fields(data, start), MAX_FEATURES):
            if entry.number != 1:
                break
            with suppress(DecodeError):
                for key, feature in map_entries(data, [entry]).items():
                    features |= {key: decode_feature(data, feature)} if feature else {}
    return features


def _steps_of(data: bytes, feature_list: list[Field]) -> list[Field]:
    steps = [step for part in feature_list for step in wire.inner_fields(data, part)]
    for step in steps:
        if step.number != 1:
            raise wire.unexpected(step)
    return steps


def _decode_steps(data: bytes, key: str, features: Callable[[], list[list[Field]]]) -> Value:
    return Steps(key, [decode_feature(data, feature) for feature in features()])


def _each_step(data: bytes, feature_list: list[Field]) -> list[list[Field]]:
    return [[step] for step in _steps_of(data, feature_list)]


def _step_name(key: str, taken: Mapping[str, object]) -> str:
    while key in taken:
        key = f"sequences/{key}"
    return key


def _is_example(data: bytes, message: Iterable[Field] | None = None) -> bool:
    """A parse alone proves little, so look into the lists too. Keys never start with a control."""
    features, lists = _split(data, wire.fields(data) if message is None else message, _SCORED)
    for feature in features.values():
        _kind_and_runs(data, feature)
    for feature_list in lists.values():
        _kind_and_runs(data, _steps_of(data, feature_list)[:1])
    return not any(key.startswith("\n") and not value for key, value in features.items())


def _has_lists(data: bytes) -> bool:
    if data[:1] == b"\n" and sum(wire.read_varint(data, 1, len(data))) == len(data):
        return False  # features alone, as in most Examples
    first = islice(wire.fields(data), _SCORED)
    return any(one.number == 2 and not _is_unknown(one) for one in first) and _is_example(data)


def _entry_spans(data: bytes, entries: Field, name_of: Callable[[str], str]) -> Iterator[Span]:
    for entry in wire.inner_fields(data, entries):
        for key in map_entries(data, [entry]):
            name = name_of(key)
            for field in wire.inner_fields(data, entry):
                role = "key" if field.number == 1 else "value"
                yield Span(field.start, field.end, role, f"{role} of {name}", name)


class Example(Payload, PayloadEditor):
    name = "example"
    title = "Example"
    traits = frozenset({TF_EXAMPLE})

    def score(self, samples: Sequence[bytes]) -> float:
        return 0.8 if all_regular(samples) or mostly(samples, _is_example) else 0.0

    def decode(self, payload: bytes) -> Mapping[str, Value]:
        # Feature lists are decoded here too: a late record that has some must not lose them.
        try:
            features, lists = _split(payload, wire.fields(payload))
        except DecodeError as error:
            error.salvaged = _whole_features(payload)
            raise
        decoders: dict[str, Callable[[], Value]] = {
            key: partial(decode_feature, payload, feature) for key, feature in features.items()
        }
        for key, feature_list in lists.items():
            steps = partial(_each_step, payload, feature_list)
            decoders[_step_name(key, decoders)] = partial(_decode_steps, payload, key, steps)
        return LazyFeatures(decoders)

    def columns(self, batch: Batch) -> Mapping[str, Sequence[Column]] | None:
        return example_columns(batch)

    def empty_types(self, payload: bytes) -> Iterator[tuple[str, str]]:
        """Each feature with an empty list or step that states a type, and that type.

        Decoded, an empty list of bytes equals a Feature of no kind. To TensorFlow it does not.
        """
        if not _EMPTY_LIST.search(payload):
            return
        features, lists = _split(payload, wire.fields(payload))
        parts = list(features.items())
        for key, feature_list in lists.items():
            parts += [
                (_step_name(key, features), step) for step in _each_step(payload, feature_list)
            ]
        for name, feature in parts:
            if any(part.start < part.end for part in feature):
                value = decode_feature(payload, feature)
                if isinstance(value, list | np.ndarray) and not len(value):
                    yield name, "bytes" if isinstance(value, list) else value.dtype.name

    def encode(self, features: Mapping[str, Value]) -> bytes:
        """Write lists of bytes, floats or integers as TensorFlow would."""
        entries = b"".join(_encode_entry(key, value) for key, value in features.items())
        return wire.encode_delimited(1, entries)

    def edited(self, payload: bytes, feature: str, value: Value) -> bytes:
        """The last entry of that key is the one that counts, and the only one replaced."""
        context, span = None, None
        for field in wire.fields(payload):
            for entry in wire.inner_fields(payload, field) if field.number == 1 else ():
                if feature in map_entries(payload, [entry]):
                    context, span = field, (entry.tag_start, entry.end)
            if field.number == 1 and not span:
                context = field
        context = context or Field(1, wire.DELIMITED, 0, 0, 0)
        start, end = span or (context.end, context.end)
        new = _encode_entry(feature, value)
        entries = payload[context.start : start] + new + payload[end : context.end]
        return (
            payload[: context.tag_start]
            + wire.encode_delimited(1, entries)
            + payload[context.end :]
        )

    def spans(self, payload: bytes) -> list[Span]:
        spans: list[Span] = []
        context: dict[str, object] = {}
        try:
            for field in wire.fields(payload):
                if field.number == 1:
                    for span in _entry_spans(payload, field, str):
                        spans.append(span)
                        context[span.feature or ""] = None
                elif not _is_unknown(field):
                    spans += _entry_spans(payload, field, lambda key: _step_name(key, context))
        except DecodeError:
            pass  # a damaged record still shows the parts before the fault
        return spans


class SequenceExample(Example):
    name = "sequence-example"
    title = "SequenceExample"
    traits = frozenset({TF_EXAMPLE, FEATURE_LISTS, STEPS})

    def score(self, samples: Sequence[bytes]) -> float:
        with_lists = any(holds(_has_lists, sample) for sample in samples)
        return 0.85 if with_lists and mostly(samples, _is_example) else 0.0


def _is_example_list(data: bytes) -> bool:
    members = islice(wire.fields(data), 16)
    return all(
        one.number <= 2 and _is_example(data, wire.inner_fields(data, one)) for one in members
    ) and not holds(_is_example, data)


class ExampleList(Payload):
    """ExampleListWithContext: the context's features, and each of the examples' as steps."""

    name = "example-list"
    title = "ExampleListWithContext"
    top_score = 0.75
    traits = frozenset({STEPS})

    def score(self, samples: Sequence[bytes]) -> float:
        return self.top_score if mostly(samples, _is_example_list) else 0.0

    def decode(self, payload: bytes) -> Mapping[str, Value]:
        decoders: dict[str, Callable[[], Value]] = {}
        examples: list[Entries] = []
        for field in wire.fields(payload):
            if field.number > 2:
                raise wire.unexpected(field)
            features = _split(payload, wire.inner_fields(payload, field))[0]
            if field.number == 1:
                examples.append(features)
            else:
                for key, feature in features.items():
                    decoders[f"context/{key}"] = partial(decode_feature, payload, feature)

        def across_examples(key: str) -> list[list[Field]]:
            return [example.get(key, []) for example in examples]

        for key in dict.fromkeys(key for example in examples for key in example):
            name = f"examples/{key}"
            decoders[name] = partial(_decode_steps, payload, name, partial(across_examples, key))
        return LazyFeatures(decoders)


def _encode_entry(key: str, value: Value) -> bytes:
    if isinstance(value, list):
        kind, body = BYTES_LIST, b"".join(wire.encode_delimited(1, item) for item in value)
    else:
        numbers = np.asarray(value).reshape(-1)
        if numbers.dtype.kind == "f":
            kind, packed = FLOAT_LIST, numbers.astype("<f4").tobytes()
        else:
            kind, packed = INT64_LIST, b"".join(map(wire.encode_varint, numbers.tolist()))
        body = wire.encode_delimited(1, packed) if packed else b""
    feature = wire.encode_delimited(2, wire.encode_delimited(kind, body))
    return wire.encode_delimited(1, wire.encode_delimited(1, key.encode()) + feature)
