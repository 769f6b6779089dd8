"""The pass that profiles every feature."""

import time
from dataclasses import replace
from typing import Any

import numpy as np

from viewer.core.values import Column
from viewer.dataset.columns import as_doubles, type_name, without_nulls
from viewer.dataset.dataset import ShardSet
from viewer.dataset.row_set import EVERYTHING, Choice
from viewer.dataset.schema import FeatureType, Schema
from viewer.table.joined.columns import joined_families
from viewer.table.recipe import Recipe
from viewer.table.sql_columns import SqlColumn, family, sql_columns, type_label
from viewer.table.table_pass import TablePass
from viewer.tasks.profile import distributions
from viewer.tasks.profile.figures import Numbers, Strings
from viewer.tasks.profile.summary import FeatureProfile, Profile
from viewer.tasks.profile.tallies import NumberTally
from viewer.tasks.query.values import computed_chunks
from viewer.workers.events import Report, ignore

_TALLIED = 1 << 21  # distinct values, over all features
_TALLIED_EACH = 1 << 16
_TOP = 10


class _Feature:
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


def profile(
    dataset: ShardSet,
    over: Choice = EVERYTHING,
    interval: float | None = None,
    report: Report = ignore,
    like: Profile | None = None,
    expression: str | None = None,
    fields: Schema | None = None,
) -> Profile:
    """Of every stored or joined feature, or of one SQL `expression`, which is then its name.

    `fields` are inner fields to profile beside the features. With `like`,
     the profile of more records, each feature has the bars that it has there.
    A partial Profile is reported every `interval` seconds.
    """
    schema, features = Schema(), dict[str, _Feature]()
    records = damaged = not_decoded = 0
    inner = fields.features if fields else {}

    def so_far() -> Profile:
        columns = dict(zip(schema.features, sql_columns(schema), strict=True))
        if expression is not None:
            columns = {n: replace(one, name=n, computed=True) for n, one in columns.items()}
        # An expression has a value for a damaged record too.
        intact = records - damaged * (expression is None)
        found = {
            name: features[name].profile(column, schema.features[name], intact)
            for name, column in columns.items()
        }
        if like:
            found = {
                name: features.get(name, _Feature()).like(whole, found.get(name), intact)
                for name, whole in like.features.items()
            }
        shards, chosen = over.shards_of(dataset), over.keys
        complete = not any(shard.error for shard in shards)
        if chosen is None:
            complete &= all(shard.table.done for shard in shards)
        complete &= records == (sum(one.rows for one in shards) if chosen is None else len(chosen))
        undecoded = 0 if schema.overflowed else not_decoded
        return Profile(records, damaged, undecoded, complete, schema.overflowed, found)

    if expression is None:
        added = [*joined_families(dataset), *map(family, inner)]
        chunks = TablePass(Recipe(dataset, None, added), over).chunks(interval, report)
    else:
        chunks = computed_chunks(dataset, expression, over, interval, report)
    due = time.monotonic() + (interval or 0) / 4
    for chunk in chunks:
        records, damaged = records + len(chunk), damaged + len(chunk.damaged)
        not_decoded += len(chunk.undecoded)
        for name in inner.keys() & chunk.features.keys():
            if "float64" in inner[name].types:
                chunk.features[name] = as_doubles(chunk.features[name])
        schema.add(chunk.features)
        room = min(_TALLIED // max(len(schema.features), 1), _TALLIED_EACH)
        for name in chunk.features.keys() & schema.features.keys():
            feature = features.get(name) or features.setdefault(name, _Feature())
            for column in chunk.features[name]:
                feature.add(without_nulls(column), room)
        if interval and (began := time.monotonic()) >= due:
            report(so_far())
            due = time.monotonic() + max(interval, 10 * (time.monotonic() - began))
    return so_far()
