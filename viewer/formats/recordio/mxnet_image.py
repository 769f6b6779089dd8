"""MXNet's image records: an IRHeader, more labels perhaps, and an encoded image."""

import struct
from collections.abc import Mapping, Sequence

import numpy as np

from viewer.core.batch import PayloadEditor
from viewer.core.errors import DecodeError, UnsupportedError
from viewer.core.plugins.contracts import Payload, Span
from viewer.core.plugins.traits import MXNET_LABEL
from viewer.core.values import LazyFeatures, Value
from viewer.formats.common.scoring import holds, mostly, starts_image

_HEADER_BYTES = 24


def _body_start(payload: bytes) -> int:
    if len(payload) < _HEADER_BYTES:
        raise DecodeError(f"{len(payload)} bytes are too few for an IRHeader")
    labels: int = struct.unpack_from("<I", payload)[0]
    start = _HEADER_BYTES + 4 * labels
    if start > len(payload):
        raise DecodeError(
            f"its header counts {labels:,} labels, more than {len(payload):,} bytes hold"
        )
    return start


def _has_image(payload: bytes) -> bool:
    start = _body_start(payload)
    return starts_image(payload[start : start + 4])


def _labels_only(payload: bytes) -> bool:
    """Beside a list of labels, MXNet leaves the single label at zero."""
    return _HEADER_BYTES < _body_start(payload) == len(payload) and not any(payload[4:8])


class MxnetImage(Payload, PayloadEditor):
    name = "mxnet-image"
    title = "MXNet image"
    top_score = 0.6
    traits = frozenset({MXNET_LABEL})

    def score(self, samples: Sequence[bytes]) -> float:
        # Nothing marks an IRHeader, so go by what follows it.
        fits = mostly(samples, lambda one: _has_image(one) or _labels_only(one))
        return (
            self.top_score
            if fits and any(holds(_has_image, one) for one in samples)
            else 0.1 * fits
        )

    def decode(self, payload: bytes) -> Mapping[str, Value]:
        start = _body_start(payload)
        labels = payload[_HEADER_BYTES:start] or payload[4:8]
        ids = np.frombuffer(payload[8:_HEADER_BYTES], "<u8")
        return LazyFeatures(
            {
                "label": lambda: np.frombuffer(labels, "<f4"),
                "id": lambda: ids[0, ...],
                "id2": lambda: ids[1, ...],
                "image": lambda: [payload[start:]] if start < len(payload) else [],
            }
        )

    def edited(self, payload: bytes, feature: str, value: Value) -> bytes:
        if feature != "label":
            raise UnsupportedError("of an MXNet record, only the label can be edited")
        start, labels = _body_start(payload), np.asarray(value, "<f4").tobytes()
        if not labels:
            raise UnsupportedError("an MXNet record has at least one label")
        if start == _HEADER_BYTES and len(labels) == 4:
            return payload[:4] + labels + payload[8:]
        single = payload[4:8] if start > _HEADER_BYTES else bytes(4)
        header = struct.pack("<I", len(labels) // 4) + single + payload[8:_HEADER_BYTES]
        return header + labels + payload[start:]

    def spans(self, payload: bytes) -> list[Span]:
        if not holds(_body_start, payload):
            return []
        start = _body_start(payload)
        spans = [
            Span(0, 4, "length", "number of further labels"),
            Span(4, 8, "value", "label", "label"),
            Span(8, 16, "key", "id", "id"),
            Span(16, _HEADER_BYTES, "key", "id2", "id2"),
            Span(_HEADER_BYTES, start, "value", "labels", "label"),
            Span(start, len(payload), "value", "image", "image"),
        ]
        return [span for span in spans if span.end > span.start]
