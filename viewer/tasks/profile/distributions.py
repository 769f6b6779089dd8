"""A feature's figures as bars, each with the condition that finds its records."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from viewer.content.summaries import short_text
from viewer.core.formatting import printable
from viewer.table.sql_columns import SqlColumn, quoted
from viewer.tasks.profile.bins import Span
from viewer.tasks.profile.figures import Numbers, Strings
from viewer.tasks.profile.tallies import MOST_COMMON
from viewer.tasks.query.conditions import has_item, lacking, literal, on_any

_MOST_BINS = 32
_MOST_CLASSES = 100
_MOST_LISTED = 6
Test = Callable[[str], str]  # makes a condition on a subject
Wording = tuple[str, str, int | None]  # a bar's label, condition and value


@dataclass(frozen=True, slots=True)
class Bar:
    """`value` is the whole number that a bar stands for, which may have a class name."""

    label: str
    count: int
    condition: str
    value: int | None = None


@dataclass(frozen=True, slots=True)
class Distribution:
    """Its bars are worded only when asked for, since a dataset may have thousands of features.

    Bars that stand on a number line have its ends in `axis`. Unless `exact`, counts are lower
    bounds. In a list, each value counts.
    """

    title: str
    items: Iterable[Any]
    counts: list[int]
    word: Callable[[Any], Wording]
    axis: tuple[str, str] | None = None
    exact: bool = True

    def bars(self) -> list[Bar]:
        worded = zip(map(self.word, self.items), self.counts, strict=True)
        return [Bar(label, count, condition, value) for (label, condition, value), count in worded]


def number_text(value: Any, digits: int = 6) -> str:
    return "" if value is None else short_text(value, digits, grouped=True)


def _listed(
    title: str, pairs: list[tuple[Any, int]], word: Callable[[Any], Wording], exact: bool = True
) -> Distribution:
    return Distribution(
        title, [item for item, _ in pairs], [n for _, n in pairs], word, None, exact
    )


def _edge(edge: float) -> str:
    """A short literal would be rounded to a float32 column's precision."""
    return literal(edge) if abs(edge) < 1e4 else f"'{edge!r}'::DOUBLE"


def _word_bin(on: Callable[[Test], str], span: Span) -> Wording:
    low, high = span
    if low is None or high is None:  # the outliers on one side
        edge, sign = (high, "<") if low is None else (low, ">=")
        assert edge is not None
        test = f"{{0}} {sign} {edge}"
        if not isinstance(edge, int):
            test = f"isfinite({{0}}) AND {{0}} {sign} {_edge(edge)}"
        return f"{sign.replace('>=', '≥')} {number_text(edge)}", on(test.format), None
    if isinstance(high, int):
        test, high = f"{{0}} BETWEEN {low} AND {high - 1}", high - 1
    else:
        test = f"{{0}} >= {_edge(low)} AND {{0}} < {_edge(high)}"
    return " to ".join(dict.fromkeys(map(number_text, (low, high)))), on(test.format), None


def _word_number(equal: Callable[[Any], str], value: Any) -> Wording:
    whole = value.dtype.kind in "iu" or (value.dtype.kind == "f" and value == np.floor(value))
    return number_text(value), equal(value), int(value) if whole else None


def _equal(on: Callable[[Test], str], value: Any) -> str:
    return on(lambda subject: f"{subject} = {literal(value)}")


def _of_numbers(
    title: str,
    numbers: Numbers,
    on: Callable[[Test], str],
    equal: Callable[[Any], str] | None = None,
) -> list[Distribution]:
    """A bar a value where values are few; else a histogram, and the commonest values."""
    tally, word = numbers.tally, partial(_word_number, equal or partial(_equal, on))
    if numbers.low is None:
        return []
    if tally.exact and len(tally.values) <= min(_MOST_CLASSES, max(numbers.finite // 2, 12)):
        ends = (number_text(numbers.low), number_text(numbers.high))
        axis = ends if len(tally.values) > _MOST_LISTED else None
        return [Distribution(title, tally.values, tally.counts.tolist(), word, axis)]
    found = []
    if numbers.histogram:
        low, high = numbers.low.item(), numbers.high.item()
        spans, counts = numbers.histogram.spans(low, high, _MOST_BINS)
        (start, second), (last, end) = spans[0], spans[-1]
        ends = (
            f"< {number_text(second)}" if start is None else number_text(start),
            f"≥ {number_text(last)}" if end is None else number_text(end - isinstance(end, int)),
        )
        found.append(Distribution(title, spans, counts, partial(_word_bin, on), ends))
    if common := [pair for pair in tally.commonest(MOST_COMMON) if pair[1] > 1]:
        found.append(_listed(f"Commonest {title.lower()}", common, word, tally.exact))
    return found


def _word_named(conditions: dict[str, str], name: str) -> Wording:
    return name, conditions[name], None


def _named(title: str, bars: dict[str, tuple[int, str]]) -> Distribution:
    pairs = [(name, count) for name, (count, _) in bars.items() if count]
    return _listed(title, pairs, partial(_word_named, {name: bars[name][1] for name in bars}))


def recounted(
    whole: Distribution, values: Numbers | Strings | None, lengths: Numbers, own: list[Distribution]
) -> Distribution:
    """The bars of `whole` with the counts of some of its records, whose `own` bars differ."""
    items, title = list(whole.items), whole.title.removeprefix("Commonest ").capitalize()
    sources: dict[str, Numbers | Strings | None] = {"Values": values, "Lengths": lengths}
    if isinstance(values, Strings):
        sources["Sizes in bytes"] = values.sizes
        sources |= {"Image widths": values.widths, "Image heights": values.heights}
    source, exact = sources.get(title), True
    if isinstance(values, Strings) and title == "Image sizes":
        tally = values.image_sizes
        counts, exact = tally.counts_of(w << 32 | h for w, h in items), tally.exact
    elif isinstance(source, Strings):
        counts, exact = source.tally.counts_of(items), source.tally.hashes.exact
    elif source and source.histogram and isinstance(items[0], tuple):
        counts = source.histogram.counts_in(items)
    elif source:
        counts, exact = source.tally.counts_of(items), source.tally.exact
    else:
        same = (zip(one.items, one.counts, strict=True) for one in own if one.title == title)
        named = dict(next(same, ()))
        counts = [named.get(item, 0) for item in items]
    return replace(whole, counts=counts, exact=exact)


def of_values(column: SqlColumn, numbers: Numbers) -> list[Distribution]:
    found = _of_numbers("Values", numbers, partial(on_any, column), partial(has_item, column))
    if numbers.dtype.kind == "f" and numbers.nonfinite:
        bars = {
            "NaN": (numbers.nan, on_any(column, "isnan({})".format)),
            "Infinite": (numbers.nonfinite - numbers.nan, on_any(column, "isinf({})".format)),
        }
        found.append(_named("Not finite", bars))
    return found


def _on_size(column: SqlColumn, function: str, test: Test) -> str:
    return on_any(column, lambda subject: test(f"{function}({subject})"))


def _word_text(column: SqlColumn, data: bytes) -> Wording:
    return printable(data.decode()) or "(empty)", has_item(column, data.decode()), None


def of_strings(column: SqlColumn, strings: Strings) -> list[Distribution]:
    tally, size = strings.tally, "octet_length" if strings.binary else "strlen"
    found = _of_numbers("Sizes in bytes", strings.sizes, partial(_on_size, column, size))[:1]
    if common := tally.commonest(MOST_COMMON):
        exact, distinct = tally.hashes.exact, len(tally.hashes.counts)
        title = "Values" if exact and len(common) == distinct else "Commonest values"
        values = _listed(title, common, partial(_word_text, column), exact)
        found.insert(0 if common[0][1] > 1 else 1, values)
    return _of_images(column, strings) + found


def _word_image_size(column: SqlColumn, size: tuple[int, int]) -> Wording:
    test = f"image_width({{0}}) = {size[0]} AND image_height({{0}}) = {size[1]}"
    return f"{size[0]}×{size[1]}", on_any(column, test.format), None


def _of_images(column: SqlColumn, strings: Strings) -> list[Distribution]:
    if not strings.widths.finite:
        return []
    formats = {
        name: (count, on_any(column, f"image_format({{}}) = '{name}'".format))
        for name, count in strings.image_formats.most_common()
    }
    other = on_any(column, "{0} IS NOT NULL AND image_format({0}) IS NULL".format)
    formats["No image"] = (strings.sizes.finite - strings.widths.finite, other)
    sizes, word = strings.image_sizes, partial(_word_image_size, column)
    found = [
        _listed("Image sizes", strings.commonest_image_sizes(MOST_COMMON), word, sizes.exact),
        _named("Image formats", formats),
    ]
    if len(sizes.counts) > _MOST_LISTED:
        for side, numbers in (("width", strings.widths), ("height", strings.heights)):
            on = partial(_on_size, column, f"image_{side}")
            found += _of_numbers(f"Image {side}s", numbers, on)[:1]
    return found


def _on_length(column: SqlColumn, test: Test) -> str:
    return test(f"len({column.sql}){' // 2' if 'complex' in column.types[0] else ''}")


def of_lengths(column: SqlColumn, lengths: Numbers) -> list[Distribution]:
    return _of_numbers("Lengths", lengths, partial(_on_length, column))[:1]


def of_presence(column: SqlColumn, present: int, missing: int) -> Distribution:
    absent = lacking(column)
    return _named(
        "Presence", {"Present": (present, f"NOT ({absent})"), "Missing": (missing, absent)}
    )


def of_types(column: SqlColumn, counts: dict[str, int]) -> Distribution:
    def holding(kind: str) -> str:
        field = f"{column.sql}.{quoted(kind)}"
        return f"len({field}) > 0" if column.listed else f"{field} IS NOT NULL"

    return _named("Types", {kind: (counts[kind], holding(kind)) for kind in counts})
