"""Selected rows as ranges of positions, so that selecting 100M costs nothing."""

from bisect import bisect_right

import numpy as np

from viewer.dataset.dataset import ShardSet
from viewer.dataset.rows import Rows, RunRows, merged_runs


class Selection:
    """`anchor` is where a Shift-click extends from."""

    def __init__(self) -> None:
        self.ranges: list[range] = []
        self.anchor = 0

    def __len__(self) -> int:
        return sum(map(len, self.ranges))

    def __contains__(self, position: int) -> bool:
        place = bisect_right(self.ranges, position, key=lambda one: one.start)
        return place > 0 and position in self.ranges[place - 1]

    def only(self, position: int) -> None:
        self.ranges, self.anchor = [range(position, position + 1)], position

    def extend_to(self, position: int) -> None:
        self.ranges = [range(min(self.anchor, position), max(self.anchor, position) + 1)]

    def first(self, count: int) -> None:
        self.ranges = [range(count)] if count else []

    def toggle(self, position: int) -> None:
        kept = [
            part
            for one in self.ranges
            for part in (
                range(one.start, min(one.stop, position)),
                range(max(one.start, position + 1), one.stop),
            )
        ]
        if position not in self:
            kept.append(range(position, position + 1))
        starts, stops = merged_runs([one.start for one in kept], [one.stop for one in kept])
        self.ranges, self.anchor = list(map(range, starts.tolist(), stops.tolist())), position


def ranges_among(chosen: Rows, rows: Rows) -> list[range]:
    """Where the chosen records lie among other rows."""
    if isinstance(chosen, RunRows):
        runs = chosen.runs
    else:
        keys = chosen.keys(0, len(chosen))
        runs = merged_runs(keys, keys + 1)
    starts, stops = merged_runs(*rows.positions(runs))
    return list(map(range, starts.tolist(), stops.tolist()))


def nearest_position(rows: Rows, key: int, dataset: ShardSet) -> int:
    """That of the row nearest in the files to a record that the rows lack; of two, the later."""
    if isinstance(rows, RunRows):
        before = rows.positions((np.array([0]), np.array([key])))[1].sum()
        places = [min(int(before), len(rows) - 1), max(int(before) - 1, 0)]
    else:
        # Unsigned differences wrap around, so the least and the greatest are the neighbours.
        gaps = (rows.keys(0, len(rows)) - key).view(np.uint64)
        places = [int(gaps.argmin()), int(gaps.argmax())]

    def distance(place: int) -> int:
        here, there = dataset.number_of(key), dataset.number_of(rows.key(place))
        return abs(rows.key(place) - key if here is None or there is None else there - here)

    return min(places, key=distance)
