"""Selected rows as ranges of positions, so that selecting 100M costs nothing."""

from bisect import bisect_right

from viewer.dataset.rows import merged_runs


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
