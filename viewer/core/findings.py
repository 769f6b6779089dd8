"""What a check reports."""

from dataclasses import dataclass

_WARNINGS = frozenset({"empty", "unsupported", "value", "schema"})

KIND_TITLES = {
    "checksum": "Checksum mismatch",
    "framing": "Broken framing",
    "truncated": "Cut short",
    "compression": "Damaged compression",
    "index": "Sidecar disagrees",
    "shard": "Missing shard",
    "not-a-dataset": "Not a dataset",
    "empty": "Empty file",
    "unsupported": "Not shown",
    "payload": "Does not decode",
    "image": "Bad image",
    "annotation": "Bad annotation",
    "value": "NaN or infinity",
    "schema": "Odd feature",
}


@dataclass(slots=True)
class Finding:
    """One fault. The message says what was found, the likely cause and what to do.

    `offset` and `length` locate it in the uncompressed stream. `row` counts from the start of
    the batch that carries the finding, and from the start of the shard once it is indexed.
    """

    kind: str
    message: str
    offset: int | None = None
    length: int | None = None
    row: int | None = None
    feature: str | None = None
    severity: str = ""

    def __post_init__(self) -> None:
        if not self.severity:
            self.severity = "warning" if self.kind in _WARNINGS else "error"


def kind_title(kind: str) -> str:
    return KIND_TITLES.get(kind, kind)
