"""SageMaker's recordio-protobuf Record."""

from collections.abc import Mapping, Sequence

import numpy as np

from viewer.core.plugins.contracts import Payload, Span
from viewer.core.plugins.traits import IRREGULAR
from viewer.core.values import Value
from viewer.formats.common.scoring import mostly
from viewer.formats.protobuf import wire
from viewer.formats.protobuf.example import map_entries
from viewer.formats.protobuf.wire import Field, field_spans

_NAMES = {1: "features", 2: "label", 3: "uid", 4: "metadata", 5: "configuration"}
_FLOAT32, _FLOAT64, _INT32, _BYTES = 2, 3, 7, 9


def _decode_value(data: bytes, name: str, holder: Field) -> dict[str, Value]:
    parts = wire.grouped(wire.inner_fields(data, holder))
    values = parts.get(1, [])
    if holder.number == _BYTES and parts.keys() <= {1, 2}:
        blobs: dict[str, Value] = {name: [wire.blob(data, run) for run in values]}
        return blobs | (
            {f"{name}/content_type": [wire.blob(data, parts[2][-1])]} if 2 in parts else {}
        )
    if holder.number not in (_FLOAT32, _FLOAT64, _INT32) or parts.keys() - {1, 2, 3}:
        raise wire.unexpected(holder)
    features: dict[str, Value] = {}
    if holder.number == _INT32:
        features[name] = wire.integers(data, values).astype(np.int32)
    else:
        features[name] = wire.floats(data, values, "<f4" if holder.number == _FLOAT32 else "<f8")
    for number, part in ((2, "keys"), (3, "shape")):
        if len(numbers := wire.integers(data, parts.get(number, []))):
            features[f"{name}/{part}"] = numbers.view(np.uint64)
    return features


class SageMaker(Payload):
    name = "sagemaker"
    title = "SageMaker"
    top_score = 0.65
    traits = frozenset({IRREGULAR})

    def score(self, samples: Sequence[bytes]) -> float:
        def has_tensors(payload: bytes) -> bool:
            features = self.decode(payload).items()
            return any(
                "/" in name and (isinstance(one, np.ndarray) or one) for name, one in features
            )

        return self.top_score if mostly(samples, has_tensors) else 0.0

    def decode(self, payload: bytes) -> Mapping[str, Value]:
        features: dict[str, Value] = {}
        for field in wire.fields(payload):
            if field.number not in _NAMES:
                raise wire.unexpected(field)
            if field.number > 2:
                features[_NAMES[field.number]] = [wire.blob(payload, field)]
                continue
            for key, value in map_entries(payload, [field], field.number).items():
                name = f"{_NAMES[field.number]}/{key}"
                features[name] = []
                for holder in (one for part in value for one in wire.inner_fields(payload, part)):
                    features.update(_decode_value(payload, name, holder))
        return features

    def spans(self, payload: bytes) -> list[Span]:
        return field_spans(payload, lambda n: (_NAMES.get(n, f"field {n}"), None))
