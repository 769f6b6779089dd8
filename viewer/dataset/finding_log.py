"""Holds findings compactly: a shard can have millions."""

import threading
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from viewer.core.findings import Finding, RowFindings, Wording
from viewer.core.values import Integers


class FindingLog:
    """Append-only, so that a reader on another thread may keep its place by a count."""

    def __init__(self, findings: Iterable[Finding] = ()) -> None:
        self.wordings: list[Wording] = []
        self.errors = 0
        self._wording_numbers: dict[Wording, int] = {}
        self._cells = array("q")
        self._lock = threading.Lock()
        self.extend(findings)

    def extend(self, findings: Iterable[Finding], first_row: int = 0) -> None:
        """Add findings whose rows count from `first_row`."""
        with self._lock:
            if isinstance(findings, RowFindings):
                self._extend_by_columns(findings, first_row)
                return
            for one in findings:
                self._cells.extend(
                    (
                        -1 if one.row is None else one.row + first_row,
                        -1 if one.offset is None else one.offset,
                        -1 if one.length is None else one.length,
                        self._count(one.wording, 1),
                    )
                )

    def _extend_by_columns(self, findings: RowFindings, first_row: int) -> None:
        for wording, times in Counter(findings.wordings).items():
            self._count(wording, times)
        cells = np.empty((len(findings), 4), np.int64)
        cells[:, 0] = findings.rows + first_row
        cells[:, 1] = findings.offsets
        cells[:, 2] = findings.lengths
        cells[:, 3] = list(map(self._wording_numbers.__getitem__, findings.wordings))
        self._cells.frombytes(cells.tobytes())

    def _count(self, wording: Wording, times: int) -> int:
        """Note that a wording occurs, and give its number."""
        number = self._wording_numbers.setdefault(wording, len(self.wordings))
        if number == len(self.wordings):
            self.wordings.append(wording)
        self.errors += times * (wording[1] == "error")
        return number

    def holds(self, finding: Finding) -> bool:
        return finding.wording in self._wording_numbers

    def __len__(self) -> int:
        return len(self._cells) // 4

    def __getitem__(self, place: int) -> Finding:
        *cells, number = self._cells[4 * place : 4 * place + 4]
        row, offset, length = (None if cell < 0 else cell for cell in cells)
        kind, severity, message, feature, item = self.wordings[number]
        return Finding(kind, message, offset, length, row, feature, severity, item)

    def __iter__(self) -> Iterator[Finding]:
        return (self[place] for place in range(len(self)))

    def table(self, start: int = 0) -> Integers:
        """A line a finding from `start` on: row, offset, length (-1 for none), wording number."""
        with self._lock:
            return np.frombuffer(self._cells[4 * start :], np.int64).reshape(-1, 4)

    @classmethod
    def restore(cls, table: Integers, wordings: list[Wording]) -> "FindingLog":
        log = cls()
        log.wordings = wordings
        log._wording_numbers = {wording: number for number, wording in enumerate(wordings)}
        log._cells.frombytes(table.astype(np.int64).tobytes())
        is_error = np.array([wording[1] == "error" for wording in wordings], bool)
        log.errors = int(is_error[table[:, 3]].sum())
        return log
