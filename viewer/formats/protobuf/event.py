"""TensorBoard's Event. Each summary value is the feature `summary/TAG`.

Old and new encodings give the same thing: a scalar is one float, images and audio are encoded
files, and a histogram is an array of (left, right, count) lines.
"""

import re
import struct
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import islice

import numpy as np

from viewer.core.errors import DecodeError
from viewer.core.plugins.contracts import Payload, Span
from viewer.core.plugins.traits import IRREGULAR, SUMMARIES
from viewer.core.values import LazyFeatures, Value
from viewer.formats.common.scoring import mostly, starts_image
from viewer.formats.protobuf import wire
from viewer.formats.protobuf.tensor import decode_tensor
from viewer.formats.protobuf.wire import Field, field_spans

_NAMES = dict(
    enumerate(
        [
            *("wall_time", "step", "file_version", "graph_def", "summary", "log_message"),
            *("session_log", "tagged_run_metadata", "meta_graph_def", "source_metadata"),
        ],
        start=1,
    )
)
_VERSION = re.compile(rb"(\x09.{8})?(\x10\x00)?\x1a\x0dbrain\.Event:", re.S)
_SIMPLE, _IMAGE, _HISTOGRAM, _AUDIO, _TENSOR, _METADATA = 2, 4, 5, 6, 8, 9


def _is_event(data: bytes) -> bool:
    if len(data) < 9 or data[0] != 9:
        return False
    wall_time = struct.unpack_from("<d", data, 1)[0]
    return 1e8 < wall_time < 1e11 and all(
        field.number in _NAMES and (field.number < 3 or field.wire == wire.DELIMITED)
        for field in islice(wire.fields(data), 100)
    )


def _histogram(data: bytes, field: Field) -> Value:
    parts = wire.grouped(wire.inner_fields(data, field))
    low, high, rights, counts = (wire.floats(data, parts.get(n, []), "<f8") for n in (1, 2, 6, 7))
    if len(rights) != len(counts):
        raise DecodeError("the histogram has not as many counts as buckets")
    # The outer buckets are open-ended, so close them at the extreme values.
    least, most = (one[-1] if len(one) else 0.0 for one in (low, high))
    edges = np.concatenate([[-np.inf], rights]).clip(least, most)
    return np.column_stack([edges[:-1], edges[1:], counts])


def _summary_value(data: bytes, parts: dict[int, list[Field]]) -> Value:
    if _SIMPLE in parts:
        return wire.floats(data, parts[_SIMPLE][-1:], "<f4")
    if _HISTOGRAM in parts:
        return _histogram(data, parts[_HISTOGRAM][-1])
    for number in (_IMAGE, _AUDIO):
        if number in parts:
            inner = wire.inner_fields(data, parts[number][-1])
            return [wire.blob(data, field) for field in inner if field.number == 4]
    if _TENSOR not in parts:  # hparams and the like keep everything in the metadata
        return [wire.blob(data, field) for field in parts.get(_METADATA, [])]
    tensor = wire.expect(parts[_TENSOR][-1], wire.DELIMITED)
    value = decode_tensor(data, tensor.start, tensor.end)
    # Told by content: older writers name the plugin only with a tag's first value.
    if isinstance(value, list):
        if len(value) > 2 and value[0].isdigit() and value[1].isdigit() and starts_image(value[2]):
            return value[2:]
        if len(value) % 2 == 0 and all(item.startswith(b"RIFF") for item in value[::2]):
            return value[::2]
    return value.reshape(1) if isinstance(value, np.ndarray) and not value.ndim else value


class SummaryEvent(Payload):
    name = "event"
    title = "TensorBoard Event"
    traits = frozenset({IRREGULAR, SUMMARIES})

    def score(self, samples: Sequence[bytes]) -> float:
        # Some writers give no time, but all begin with the version.
        announced = any(_VERSION.match(first) for first in samples[:1])
        return 0.9 if announced or mostly(samples, _is_event) else 0.0

    def decode(self, payload: bytes) -> Mapping[str, Value]:
        groups = wire.grouped(wire.fields(payload))
        step = wire.integer(payload, groups[2][-1]) if 2 in groups else 0
        decoders: dict[str, Callable[[], Value]] = {"step": partial(np.array, [step], np.int64)}
        for number, runs in groups.items():
            if number not in _NAMES:
                raise wire.unexpected(runs[0])
            if number == 1:
                decoders["wall_time"] = partial(wire.floats, payload, runs[-1:], "<f8")
            elif number == 5:
                for value in (one for run in runs for one in wire.inner_fields(payload, run)):
                    parts = wire.grouped(wire.inner_fields(payload, value))
                    tags = parts.get(1) or parts.get(7)
                    name = f"summary/{wire.text(payload, tags[-1]) if tags else ''}"
                    while name in decoders:
                        name += "~"
                    decoders[name] = partial(_summary_value, payload, parts)
            elif number != 2:
                decoders[_NAMES[number]] = partial(list, [wire.blob(payload, runs[-1])])
        return LazyFeatures(decoders)

    def spans(self, payload: bytes) -> list[Span]:
        return field_spans(payload, lambda n: (_NAMES.get(n, f"field {n}"), _NAMES.get(n)))
