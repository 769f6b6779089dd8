"""What a repair says of each file."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

import numpy as np

from viewer.core.causes import RETURNS_LIKELY_DROPPED
from viewer.tasks.repair.files import FileToRepair

LISTED = 100


@dataclass(slots=True)
class Repaired:
    """`losses` say what was dropped, a line each; `dropped` counts them all, listed or not."""

    source: str
    target: Path
    kept: str
    losses: list[str]
    dropped: int
    index: Path | None = None
    cautions: list[str] = field(default_factory=list)
    restored: list[str] = field(default_factory=list)

    def lines(self) -> Iterator[str]:
        index = f", and a fresh index to {self.index}" if self.index else ""
        yield f"Wrote {self.kept} to {self.target}{index}."
        if self.restored:
            yield f"Restored in {self.source}:"
            yield from (f"  {line}" for line in self.restored)
        yield f"Dropped from {self.source}:" if self.dropped else "Nothing was dropped."
        yield from (f"  {loss}" for loss in self.losses)
        if more := self.dropped - len(self.losses):
            yield f"  and {more:,} more"
        yield from self.cautions


@dataclass(slots=True)
class Hopeless:
    """A file of which nothing could be kept. No copy is written."""

    reason: str

    def lines(self) -> Iterator[str]:
        yield self.reason


Outcome = Repaired | Hopeless


def cautions_of(file: FileToRepair) -> list[str]:
    table = file.shard.table
    if table.parts:
        whole = [finding for finding in file.findings if finding.feature is None]
    else:
        rowless = np.flatnonzero(table.findings.table()[:, 0] < 0).tolist()
        whole = [table.findings[place] for place in rowless]
    if file.shard.format and any(one.kind in ("compression", "truncated") for one in whole):
        return [
            "The source is cut or does not decompress cleanly, so more may be lost than is "
            f"listed. {file.shard.format.guarantee}"
        ]
    if table.parts and any(one.kind == "truncated" for one in file.findings):
        return ["The missing bytes were taken to be the last ones: no checksum proves that."]
    return []


def nothing_intact(file: FileToRepair) -> Hopeless:
    findings = list(islice(file.findings, 2))
    shifted = [one for one in findings if one.message == RETURNS_LIKELY_DROPPED.message]
    reason = next((finding.message for finding in shifted + findings), "")
    return Hopeless(f"{file.path} has nothing intact to save. {reason}".strip())
