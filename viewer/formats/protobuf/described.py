"""Protobuf of a known schema. upb parses it, and only what a column needs is visited."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property, partial
from itertools import chain, islice
from operator import attrgetter, methodcaller
from typing import Any

import numpy as np
import orjson
from google.protobuf import message_factory
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import DecodeError as ParseError

from viewer.core.batch import Batch
from viewer.core.cancel import check_cancelled
from viewer.core.errors import DecodeError
from viewer.core.limits import MAX_UNKNOWN_FIELDS
from viewer.core.nesting import flat_bounds, row_value
from viewer.core.plugins import traits
from viewer.core.plugins.contracts import Payload, Span
from viewer.core.values import Column, Integers, LazyColumns, LazyFeatures, Value
from viewer.formats.protobuf import wire
from viewer.formats.protobuf.layout import Descriptors, Leaf, descriptors_of, is_repeated
from viewer.formats.protobuf.plain_message import (
    enum_name,
    known_share,
    plain_message,
    unknown_fields,
)

UNKNOWN = "_unknown"
_DTYPES = {
    FieldDescriptor.CPPTYPE_INT32: "int32",
    FieldDescriptor.CPPTYPE_INT64: "int64",
    FieldDescriptor.CPPTYPE_UINT32: "uint32",
    FieldDescriptor.CPPTYPE_UINT64: "uint64",
    FieldDescriptor.CPPTYPE_DOUBLE: "float64",
    FieldDescriptor.CPPTYPE_FLOAT: "float32",
    FieldDescriptor.CPPTYPE_BOOL: "bool",
}
_Items = tuple[Iterable[Any], tuple[list[int], ...]]  # with the lengths of the lists on the way
_JUDGED_MESSAGES = 200


def _bounds(counts: Iterable[int]) -> Integers:
    return np.fromiter(chain([0], counts), np.int64).cumsum()


def _text_column(rows: Integers, levels: tuple[Integers, ...], texts: list[Any]) -> Column:
    try:
        joined = "".join(texts)
        data = joined.encode()
        if not joined.isascii():
            texts = list(map(str.encode, texts))
    except TypeError:  # proto2 gives a string as bytes where it is not UTF-8
        texts = [one.encode() if isinstance(one, str) else one for one in texts]
        data = b"".join(texts)
    bounds = flat_bounds(levels) if levels else np.arange(len(rows) + 1)
    return Column(rows, bounds, np.frombuffer(data, np.uint8), _bounds(map(len, texts)), levels)


def _unlisted(lists: Iterable[Any], counts: list[int]) -> Iterator[list[Any]]:
    for one in lists:
        counts.append(len(items := one[:]))  # upb slices far quicker than it iterates
        yield items


class _ParsedBatch:
    """Some messages as the rows of columns.

    upb makes a Python object of each message visited, which is cheapest if it is dropped at once.
    So those on the way to a field are kept only when a second column goes the same way.
    """

    def __init__(self, rows: Integers, messages: Sequence[Any], maps: set[str]) -> None:
        self._rows, self._messages, self._maps = rows, messages, maps
        self._passed: set[tuple[Any, ...]] = set()
        self._kept: dict[tuple[Any, ...], _Items] = {}

    def _reach(self, fields: tuple[Any, ...]) -> _Items:
        """The counts are complete once the items have been gone through."""
        if not fields or fields in self._kept:
            return self._kept.get(fields, (self._messages, ()))
        (holders, counts), field = self._reach(fields[:-1]), fields[-1]
        items: Iterable[Any] = map(attrgetter(field.name), holders)
        if field.is_extension:
            items = (one.Extensions[field] for one in holders)
        if is_repeated(field):
            counts = (*counts, [])
            items = chain.from_iterable(_unlisted(items, counts[-1]))
        if field.message_type and fields in self._passed:
            self._kept[fields] = (items := list(items)), counts
        self._passed.add(fields)
        return items, counts

    def column(self, leaf: Leaf) -> Column:
        check_cancelled()
        (items, counts), field = self._reach(leaf.fields), leaf.fields[-1:]
        values: Any
        if leaf.oneof:
            values = [one or "" for one in map(methodcaller("WhichOneof", leaf.oneof), items)]
        elif field[0].message_type:
            plain = (plain_message(one, self._maps) for one in items)
            values = [orjson.dumps(one, bytes.hex, orjson.OPT_NON_STR_KEYS) for one in plain]
        elif field[0].enum_type:
            values = list(map(cache(partial(enum_name, field[0])), items))
        elif field[0].cpp_type in _DTYPES:
            values = np.fromiter(items, _DTYPES[field[0].cpp_type])
        else:
            values = list(items)
        rows, levels = self._rows, tuple(map(_bounds, counts))
        if isinstance(values, list):
            return _text_column(rows, levels, values)
        bounds = flat_bounds(levels) if levels else np.arange(len(rows) + 1)
        return Column(rows, bounds, values, levels=levels)

    def unknown(self) -> list[Column]:
        messages = self._messages
        places = [place for place, one in enumerate(messages) if known_share(one) < 1]
        lists = [list(islice(unknown_fields(messages[at]), MAX_UNKNOWN_FIELDS)) for at in places]
        texts = list(chain.from_iterable(lists))
        return (
            [_text_column(self._rows[places], (_bounds(map(len, lists)),), texts)] if places else []
        )


def _as_list(batch: Batch) -> bytes | memoryview:
    """The payloads as the entries of field 1.

    Where framing lies between them, a copy of the batch gets field 2 there to be passed over.
    """
    starts, lengths = batch.starts, batch.lengths
    gaps = starts[1:] - (starts + lengths)[:-1]
    if len(gaps) and gaps.min() >= 8 and gaps.max() < 128:
        data = np.zeros(starts[-1] + lengths[-1] - starts[0] + 6, np.uint8)
        data[6:] = batch.data[starts[0] : starts[-1] + lengths[-1]]
        heads = starts - starts[0]
        data[heads] = 1 << 3 | wire.DELIMITED
        for place in range(5):  # a length may take more bytes than it needs
            data[heads + 1 + place] = lengths >> 7 * place & 0x7F | (place < 4) << 7
        ends = heads[1:] + 6 - gaps
        data[ends], data[ends + 1] = 2 << 3 | wire.DELIMITED, gaps - 8
        return data.data
    return b"".join(wire.encode_delimited(1, batch.payload(row)) for row in range(len(batch)))


class Described(Payload):
    """What the plugin `protobuf` becomes with the settings `descriptors` and `message`."""

    traits = frozenset({traits.SCHEMA, traits.IRREGULAR})

    def __init__(self, descriptors: bytes, message: str) -> None:
        self._files: Descriptors = descriptors_of(descriptors)
        self._message = self._files.message(message)
        self._class: Any = message_factory.GetMessageClass(self._message)
        self.title = self._message.full_name

    @cached_property
    def _leaves(self) -> dict[str, Leaf]:
        return self._files.leaves(self._message)

    def _parse(self, payload: bytes) -> Any:
        try:
            return self._class.FromString(payload)
        except ParseError:
            raise DecodeError(f"it does not parse as {self.title}") from None

    def score(self, samples: Sequence[bytes]) -> float:
        """The share of the bytes that it explains. Of equals, the one that names most wins."""
        shares, named = [], 0
        for sample in samples:
            try:
                message = self._parse(sample)
            except DecodeError:
                shares.append(0.0)
            else:
                shares.append(known_share(message))
                named += _fields_named(message) if shares[-1] else 0
        detail = named / (named + 100) + 1e-4 / (len(self._message.fields) + 1)
        return float(np.mean(shares or [0])) * (0.999 + 0.0009 * detail)

    def document(self, payload: bytes) -> Any:
        return plain_message(self._parse(payload), self._files.maps)

    def decode(self, payload: bytes) -> Mapping[str, Value]:
        message = self._parse(payload)
        parsed = _ParsedBatch(np.zeros(1, np.int64), [message], self._files.maps)
        decoders: dict[str, Callable[[], Value]] = {
            name: partial(_value, parsed, name, leaf) for name, leaf in self._leaves.items()
        }
        if known_share(message) < 1:
            decoders.setdefault(UNKNOWN, lambda: row_value(UNKNOWN, parsed.unknown()[0]))
        return LazyFeatures(decoders)

    def columns(self, batch: Batch) -> Mapping[str, Sequence[Column]]:
        parts: dict[int | None, _ParsedBatch] = {}

        def build(name: str) -> list[Column]:
            leaf = self._leaves.get(name)
            first = leaf.fields[0] if leaf and leaf.fields else None
            whole = leaf is None or (first is not None and first.is_extension)
            number = 0 if whole else first.number if first and first.message_type else None
            if number not in parts:
                parts[number] = self._parsed(batch, number)
            return [parts[number].column(leaf)] if leaf else parts[number].unknown()

        return LazyColumns([*self._leaves, UNKNOWN], build)

    def _parsed(self, batch: Batch, number: int | None) -> _ParsedBatch:
        """With the inner message of that number, with none, or for 0 with all."""
        single, maps = self._class, self._files.maps
        if number != 0:
            listed = self._files.list_of(self._message, number)()
            try:
                listed.MergeFromString(_as_list(batch))
                return _ParsedBatch(np.arange(len(batch)), listed.rows, maps)
            except ParseError:
                single = type(listed.rows.add())
        messages = {}
        for row in range(len(batch)):
            try:
                messages[row] = single.FromString(batch.payload(row))
            except ParseError:
                continue
        return _ParsedBatch(np.fromiter(messages, np.int64), list(messages.values()), maps)

    def spans(self, payload: bytes) -> list[Span]:
        def describe(number: int) -> tuple[str, str | None]:
            field = self._message.fields_by_number.get(number)
            if field is None:
                return f"unknown field {number}", UNKNOWN
            return field.name, field.name if field.name in self._leaves else None

        return wire.field_spans(payload, describe)


def _value(parsed: _ParsedBatch, name: str, leaf: Leaf) -> Value:
    """A lone number or string has no axis."""
    column = parsed.column(leaf)
    value = row_value(name, column)
    if isinstance(value, np.ndarray) and not column.levels:
        return value.reshape(())
    is_bytes = not leaf.oneof and leaf.fields[-1].type == FieldDescriptor.TYPE_BYTES
    if isinstance(value, list) and not column.levels and not is_bytes:
        text = value[0].decode(errors="replace")
        if text.encode() == value[0] and not text.endswith("\0"):  # NumPy would drop it
            return np.array(text)
    return value


def _fields_named(message: Any) -> int:
    count, waiting = 0, [message]
    for one in islice(waiting, _JUDGED_MESSAGES):
        for field, value in one.ListFields():
            count += 1
            if field.message_type:
                waiting += value[:2] if is_repeated(field) else [value]
    return count
