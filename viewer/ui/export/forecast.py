"""What an export will leave out or merge, from what the window knows. It reads no file."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from viewer.core.findings import kind_title
from viewer.core.formatting import counted, some_of
from viewer.core.limits import ROW_BITS
from viewer.core.values import Integers
from viewer.dataset.finding_log import FindingLog
from viewer.dataset.record import key_of
from viewer.dataset.rows import Rows, Runs, merged_runs, within
from viewer.dataset.shard import Shard
from viewer.table.marks.marked import Marked
from viewer.tasks.export.outgoing import faulty_keys, unread_files


class Forecast:
    """Of `rows`, or with None of all the records in `shards`. `faulty` leaves out damaged ones."""

    def __init__(self, shards: Sequence[Shard], rows: Rows | None, marked: Marked) -> None:
        self._shards, self._rows = shards, rows
        runs = [np.add(one.table.problem_runs(), key_of(one.number, 0)) for one in shards]
        starts, stops = np.concatenate([np.empty((2, 0), np.int64), *runs], axis=1)
        self._damage = merged_runs(starts, stops)
        self.damaged = self._count(self._damage)
        keys = self.faulty_keys = faulty_keys(shards)
        keys = keys[~within(keys, self._damage)]
        self.faulty = self._count(merged_runs(keys, keys + 1))
        self.rejected, self.edited = map(self._count_intact, (marked.rejected, marked.edited))
        by_split = defaultdict(list)
        for shard in shards:
            by_split[shard.spec.split].append(key_of(shard.number, 0))
        self.splits = [
            name
            for name, firsts in by_split.items()
            if rows is None or self._count(merged_runs(firsts, np.add(firsts, key_of(1, 0))))
        ]

    def _count(self, runs: Runs) -> int:
        starts, stops = runs if self._rows is None else self._rows.positions(runs)
        return int((stops - starts).sum())

    def _count_intact(self, keys: Integers) -> int:
        keys = keys[np.isin(keys >> ROW_BITS, [shard.number for shard in self._shards])]
        keys = keys[~within(keys, self._damage)]
        return self._count(merged_runs(keys, keys + 1))

    def _reasons(self, logs: list[FindingLog]) -> str:
        """The kinds of error that the chosen records have, in brackets."""
        by_kind: dict[str, list[Integers]] = defaultdict(list)
        for shard, log in zip(self._shards, logs, strict=True):
            cells = log.table()
            kinds = np.array([one[0] * (one[1] == "error") for one in log.wordings], str)
            for kind in set(kinds.tolist()) - {""}:
                rows = cells[(kinds == kind)[cells[:, 3]], 0]
                by_kind[kind].append(rows[rows >= 0] + key_of(shard.number, 0))
        keys = {kind: np.concatenate(parts) for kind, parts in sorted(by_kind.items())}
        met = [
            kind_title(k).lower()
            for k, one in keys.items()
            if self._count(merged_runs(one, one + 1))
        ]
        return f" ({', '.join(met)})" if met else ""

    @property
    def damage_text(self) -> str:
        unread = unread_files(self._shards)
        if unread and not self.damaged:
            return unread
        return f"{self._damaged_text()} {unread}".strip()

    def _damaged_text(self) -> str:
        verified = all(shard.table.done for shard in self._shards)
        if not self.damaged:
            others = self.faulty or self.rejected
            clean = "No record is damaged." if others else "Nothing, as no record is damaged."
            return clean if verified else "Damaged records, if any are found."
        reasons = self._reasons([shard.table.findings for shard in self._shards])
        more = "" if verified else ", and any that are still to be found"
        return f"{counted(self.damaged, 'damaged record')}{reasons}{more}."

    @property
    def faulty_text(self) -> str:
        reasons = self._reasons([shard.content_findings for shard in self._shards])
        return f"{counted(self.faulty, 'record')} with faulty content{reasons}"

    def splits_text(self, apart: bool) -> str:
        if len(self.splits) < 2:
            return ""
        if apart:
            return f"The splits {some_of(self.splits)} stay apart."
        return f"This merges the splits {some_of(self.splits)}. Shards keep them apart."
