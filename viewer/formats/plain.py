"""Payloads without structure: text and bytes."""

import codecs
import re
from collections.abc import Mapping, Sequence

import numpy as np

from viewer.core.batch import Batch
from viewer.core.limits import KIB
from viewer.core.plugins.contracts import Payload
from viewer.core.plugins.traits import TEXT
from viewer.core.values import Column, Value
from viewer.formats.common.scoring import mostly

_SLICED_BYTES = 512  # longer payloads are gathered faster one by one than through an index
_CONTROL = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")


def is_text(data: bytes) -> bool:
    head = data[: 64 * KIB]
    try:
        codecs.utf_8_decode(head, "strict", len(data) < 64 * KIB)
    except UnicodeDecodeError:
        return False
    return not _CONTROL.search(head)


class Bytes(Payload):
    name = "bytes"
    title = "Bytes"

    def score(self, samples: Sequence[bytes]) -> float:
        return 0.01

    def decode(self, payload: bytes) -> Mapping[str, Value]:
        return {"payload": [payload]}

    def columns(self, batch: Batch) -> Mapping[str, Sequence[Column]]:
        if not len(batch):
            return {}
        data, rows = np.frombuffer(batch.data, np.uint8), np.arange(len(batch) + 1, dtype=np.int64)
        ends = np.concatenate([rows[:1], np.cumsum(batch.lengths)])
        if ends[-1] < _SLICED_BYTES * len(batch):
            values = data[np.repeat(batch.starts - ends[:-1], batch.lengths) + np.arange(ends[-1])]
        else:
            spans = zip(batch.starts.tolist(), batch.lengths.tolist(), strict=True)
            values = np.concatenate([data[start : start + length] for start, length in spans])
        return {"payload": [Column(rows[:-1], rows, values, ends)]}


class Text(Bytes):
    name = "text"
    title = "Text"
    top_score = 0.3
    traits = frozenset({TEXT})

    def score(self, samples: Sequence[bytes]) -> float:
        return self.top_score if mostly(samples, is_text) else 0.0
