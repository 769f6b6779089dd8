"""Turns the faults of a split into findings, as soon as it is known what to say of them."""

from collections import Counter, defaultdict

import numpy as np

from viewer.core.findings import Finding, RowFindings, Wording
from viewer.core.formatting import counted
from viewer.core.values import Integers
from viewer.dataset.shard import Shard
from viewer.tasks.check.notes import NO_ITEM, Fault, Places
from viewer.tasks.check.rules.contents import is_for_images
from viewer.tasks.check.tally import Tally

LISTED_WARNINGS = 100_000  # of one wording in one shard: NaN may well be in most rows by design
_FEWEST_FOLDED = 3


class ListedFindings:
    """Two kinds of fault wait for more records to be seen.

    One is that of an "image" in a feature that so far holds mostly other things. The other is a
    warning that so far holds for the whole feature, and that will be said once if it stays so.
    """

    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        self._waiting: dict[Fault, list[tuple[Shard, Integers]]] = defaultdict(list)
        self._totals: Counter[Fault] = Counter()
        self._warnings: Counter[tuple[Shard, Fault]] = Counter()

    def add(self, shard: Shard, places: Places, settled: bool = False) -> None:
        """`settled` says that the tally has counted more rows than those looked at so far."""
        listed = {}
        for fault, cells in places.items():
            self._totals[fault] += len(cells)
            if fault.severity != "error":
                room = LISTED_WARNINGS - self._warnings[shard, fault]
                self._warnings[shard, fault] += len(cells)
                cells = cells[: max(room, 0)]
            waits = settled and fault.severity != "error"
            if waits or self._is_doubtful(fault) or self._is_everywhere(fault):
                self._waiting[fault].append((shard, cells))
            else:
                self._release(fault)
                listed[fault] = cells
        _publish(shard, listed)

    def finish(self) -> dict[Fault, tuple[Shard, int]]:
        """List what waited. Returns the warnings to say once, with their first shard and count."""
        whole = {}
        for fault in list(self._waiting):
            if self._is_doubtful(fault):
                continue
            if self._is_everywhere(fault) and self._totals[fault] >= _FEWEST_FOLDED:
                whole[fault] = self._waiting[fault][0][0], self._totals[fault]
            else:
                self._release(fault)
        for (shard, fault), count in self._warnings.items():
            if count > LISTED_WARNINGS and fault not in self._waiting:
                more = f"In {count - LISTED_WARNINGS:,} later records, which are not listed"
                say_once(shard, fault, more)
        return whole

    def _is_doubtful(self, fault: Fault) -> bool:
        return fault.kind == "image" and not is_for_images(self._tally, fault.feature or "")

    def _is_everywhere(self, fault: Fault) -> bool:
        holders = self._tally.holders[fault.feature]
        return fault.severity != "error" and self._totals[fault] == holders

    def _release(self, fault: Fault) -> None:
        for shard, cells in self._waiting.pop(fault, ()):
            _publish(shard, {fault: cells})


def say_once(shard: Shard, fault: Fault, where: str) -> None:
    """A finding of no one record."""
    message = f"{where}: {fault.message}"
    finding = Finding(fault.kind, message, feature=fault.feature, severity=fault.severity)
    shard.content_findings.extend([finding])


def everywhere(count: int, records: int, split: str | None) -> str:
    which = (f" of {split}" if split else "") + " that have the feature" * (count < records)
    return f"In all {counted(count, 'record')}{which}"


def _publish(shard: Shard, places: Places) -> None:
    wordings: list[Wording] = [
        (*fault, None if item == NO_ITEM else item)
        for fault, cells in places.items()
        for item in cells[:, 3].tolist()
    ]
    cells = np.concatenate([np.empty((0, 4), np.int64), *places.values()])
    order = np.argsort(cells[:, 0], kind="stable")
    rows, offsets, lengths, _ = cells[order].T
    ordered = [wordings[place] for place in order.tolist()]
    shard.content_findings.extend(RowFindings(rows, offsets, lengths, ordered))
