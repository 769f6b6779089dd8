"""Payloads without structure: text and bytes."""

import codecs
import re
from collections.abc import Mapping, Sequence

from viewer.core.contracts import Payload
from viewer.core.limits import KIB
from viewer.core.values import Value
from viewer.formats.scoring import mostly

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


class Text(Bytes):
    name = "text"
    title = "Text"

    def score(self, samples: Sequence[bytes]) -> float:
        return 0.3 if mostly(samples, is_text) else 0.0
