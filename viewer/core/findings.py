"""What a check reports."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, overload

if TYPE_CHECKING:
    from viewer.core.values import Integers

Wording = tuple[str, str, str, str | None, int | None]  # kind, severity, message, feature, item

_WARNINGS = frozenset({"empty", "unsupported", "value", "schema", "key", "token"})

KIND_TITLES = {
    "checksum": "Checksum mismatch",
    "framing": "Broken framing",
    "truncated": "Cut short",
    "compression": "Damaged compression",
    "index": "Sidecar disagrees",
    "shard": "Missing shard",
    "not-a-dataset": "Not a dataset",
    "unreadable-file": "Cannot be read",
    "empty": "Empty file",
    "unsupported": "Not shown",
    "payload": "Does not decode",
    "image": "Bad image",
    "media": "Bad sound or video",
    "annotation": "Bad annotation",
    "shape": "Wrong length",
    "key": "Sample key",
    "token": "Unknown token",
    "value": "NaN or infinity",
    "schema": "Odd feature",
}


@dataclass(slots=True)
class Finding:
    """One fault. The message says what was found, the likely cause and what to do.

    `offset` and `length` locate it in the uncompressed stream. `row` counts from the start of
    the batch that carries the finding, and from the start of the shard once it is indexed.
    `item` is the step, frame or list position within `feature`.
    """

    kind: str
    message: str
    offset: int | None = None
    length: int | None = None
    row: int | None = None
    feature: str | None = None
    severity: str = ""
    item: int | None = None

    def __post_init__(self) -> None:
        if not self.severity:
            self.severity = "warning" if self.kind in _WARNINGS else "error"

    @property
    def wording(self) -> Wording:
        """What it says of which part of a record, without the record's place."""
        return self.kind, self.severity, self.message, self.feature, self.item


class RowFindings(Sequence[Finding]):
    """One finding for each of some ascending rows, as columns: a file may have millions."""

    def __init__(
        self, rows: "Integers", offsets: "Integers", lengths: "Integers", wordings: list[Wording]
    ) -> None:
        self.rows, self.offsets, self.lengths, self.wordings = rows, offsets, lengths, wordings

    def __len__(self) -> int:
        return len(self.wordings)

    @overload
    def __getitem__(self, place: int) -> Finding: ...
    @overload
    def __getitem__(self, place: slice) -> list[Finding]: ...
    def __getitem__(self, place: int | slice) -> Finding | list[Finding]:
        if isinstance(place, slice):
            return [self[one] for one in range(len(self))[place]]
        kind, severity, message, feature, item = self.wordings[place]
        offset, length, row = (int(one[place]) for one in (self.offsets, self.lengths, self.rows))
        return Finding(kind, message, offset, length, row, feature, severity, item)

    def __iter__(self) -> Iterator[Finding]:
        return map(self.__getitem__, range(len(self)))


def kind_title(kind: str) -> str:
    return KIND_TITLES.get(kind, kind)
