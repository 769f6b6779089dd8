"""The running figures of one feature, and its profile."""

from typing import Any

import numpy as np

from viewer.core.values import Column
from viewer.dataset.columns import type_name
from viewer.dataset.schema import FeatureType
from viewer.table.sql_columns import SqlColumn, type_label
from viewer.tasks.profile import distributions
from viewer.tasks.profile.figures import Numbers, Strings
from viewer.tasks.profile.summary import FeatureProfile
from viewer.tasks.profile.tallies import NumberTally

_TOP = 10


class RunningFeature:
    def __init__(self) -> None:
        self.lengths = Numbers(np.dtype(np.int64))
        self.by_type: dict[str, Numbers | Strings] = {}

    def add(self, column: Column, room: int) -> None:
        if not column.bounds[-1]:
            return
        counts, kind = np.diff(column.bounds), type_name(column)
        self.lengths.add(counts[counts > 0], room)
        if kind not in self.by_type:
            self.by_type[kind] = Strings() if kind == "bytes" else Numbers(column.values.dtype)
        values = self.by_type[kind]
        if isinstance(values, Strings):
            values.add(column, room)
        else:
            values.add(column.values, room)

    def merge(self, later: "RunningFeature", room: int) -> None:
        self.lengths.merge(later.lengths, room)
        for kind, theirs in later.by_type.items():
            mine: Any = self.by_type.setdefault(kind, theirs)
            if mine is not theirs:
                mine.merge(theirs, room)

    def profile(self, column: SqlColumn, known: FeatureType, records: int) -> FeatureProfile:
        present = self.lengths.finite
        figures: dict[str, Any] = _figures("mixed" if column.mixed else column.types[0]) | {
            "present": present,
            "min_count": int(self.lengths.low or 0),
            "max_count": int(self.lengths.high or 0),
            "nonfinite": sum(getattr(one, "nonfinite", 0) for one in self.by_type.values()),
        }
        if column.name != column.feature:
            figures["sql_name"] = column.name
        found = []
        values = next(iter(self.by_type.values()), None)
        if column.mixed:
            figures["types"] = {type_label(n, known): known.types[n] for n in known.filled_types}
            figures["nan"] = sum(getattr(one, "nan", 0) for one in self.by_type.values())
            found = [distributions.of_types(column, figures["types"])]
        elif isinstance(values, Numbers):
            figures |= _number_figures(values)
            found = distributions.of_values(column, values)
        elif isinstance(values, Strings):
            figures |= _string_figures(values)
            found = distributions.of_strings(column, values)
        if self.lengths.low != self.lengths.high and not column.mixed:
            found += distributions.of_lengths(column, self.lengths)
        if present < records:
            found.append(distributions.of_presence(column, present, records - present))
        return FeatureProfile(figures, found)

    def like(
        self, whole: FeatureProfile, own: FeatureProfile | None, records: int
    ) -> FeatureProfile:
        """With the bars of `whole`. `own` is None if none of the records has the feature."""
        column, present = SqlColumn("", None, ()), self.lengths.finite
        values = next(iter(self.by_type.values()), None)
        named = [distributions.of_presence(column, present, records - present)]
        if own:
            types = own.figures.get("types", {own.figures["type"]: present})
            named += [distributions.of_types(column, types), *own.distributions]
        bars = [
            distributions.recounted(one, values, self.lengths, named) for one in whole.distributions
        ]
        return FeatureProfile(own.figures if own else _figures(whole.figures["type"]), bars)


def _figures(kind: str) -> dict[str, Any]:
    """Of a feature without values."""
    counts = dict.fromkeys(["present", "min_count", "max_count"], 0)
    return {"type": kind, **counts, **dict.fromkeys(["min", "max", "mean"]), "nonfinite": 0}


def _plain(value: Any) -> Any:
    if value is None:
        return None
    return str(value) if value.dtype.kind in "Mm" else value.item()


def _top(pairs: list[tuple[Any, int]], tally: NumberTally) -> dict[str, Any]:
    top = [{"value": value, "count": count} for value, count in pairs]
    distinct = len(tally.values) if tally.exact else None
    return {"distinct": distinct, "top": top, "top_exact": tally.exact}


def _number_figures(numbers: Numbers) -> dict[str, Any]:
    figures = {"min": _plain(numbers.low), "max": _plain(numbers.high), "mean": numbers.mean}
    figures["nan"] = numbers.nan
    if numbers.dtype.kind == "c":
        return figures
    pairs = [(_plain(value), count) for value, count in numbers.tally.commonest(_TOP)]
    return figures | _top(pairs, numbers.tally)


def _string_figures(strings: Strings) -> dict[str, Any]:
    sizes, tally = strings.sizes, strings.tally
    figures = {"min_bytes": int(sizes.low), "max_bytes": int(sizes.high), "mean_bytes": sizes.mean}
    if not strings.binary:
        pairs = [(data.decode(), count) for data, count in tally.commonest(_TOP)]
        return figures | _top(pairs, tally.hashes)
    if not strings.widths.finite:
        return figures
    images = {
        "formats": dict(strings.image_formats.most_common()),
        "sizes": {f"{w}x{h}": count for (w, h), count in strings.commonest_image_sizes(_TOP)},
        "min_width": int(strings.widths.low),
        "max_width": int(strings.widths.high),
        "min_height": int(strings.heights.low),
        "max_height": int(strings.heights.high),
    }
    return {**figures, "images": images}
