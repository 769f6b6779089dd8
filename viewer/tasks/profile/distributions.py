"""A feature's figures as bars, each with the condition that finds its records."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from viewer.core.wording import printable
from viewer.tasks.profile.figures import Numbers, Strings
from viewer.tasks.query.conditions import has_item, literal, on_any
from viewer.tasks.query.sql_columns import SqlColumn, quoted

_MOST_BINS = 32
_MOST_CLASSES = 100
_MOST_COMMON = 30
_MOST_LISTED = 6
Test = Callable[[str], str]  # makes a condition on a subject


@dataclass(frozen=True, slots=True)
class Bar:
    """`value` is the whole number that a bar stands for, which may have a class name."""

    label: str
    count: int
    condition: str
    value: int | None = None


@dataclass(frozen=True, slots=True)
class Distribution:
    """Bars that stand on a number line have its ends in `axis`. Unless `exact`, counts are lower
    bounds."""

    title: str
    bars: list[Bar]
    axis: tuple[str, str] | None = None
    exact: bool = True


def number_text(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, str | bool | np.bool_ | np.datetime64 | np.timedelta64):
        return str(value)
    if isinstance(value, int | np.integer):
        return f"{value:,}" if abs(int(value)) >= 10_000 else str(value)
    return f"{value:.6g}"


def _in_bin(low: float, high: float, subject: str) -> str:
    if isinstance(low, int):
        return f"{subject} BETWEEN {low} AND {high - 1}"
    return f"{subject} >= {_edge(low)} AND {subject} < {_edge(high)}"


def _edge(edge: float) -> str:
    """A short literal would be rounded to a float32 column's precision."""
    return literal(edge) if abs(edge) < 1e4 else f"'{edge!r}'::DOUBLE"


def _value_bar(value: Any, count: int, condition: Callable[[Any], str]) -> Bar:
    whole = value.dtype.kind in "iu" or (value.dtype.kind == "f" and value == np.floor(value))
    return Bar(number_text(value), count, condition(value), int(value) if whole else None)


def of_numbers(
    title: str,
    numbers: Numbers,
    on: Callable[[Test], str],
    equal: Callable[[Any], str] | None = None,
) -> list[Distribution]:
    """A bar a value where values are few; else a histogram, and the commonest values."""
    tally = numbers.tally
    if numbers.low is None:
        return []
    equal = equal or (lambda value: on(lambda subject: f"{subject} = {literal(value)}"))
    classes = len(tally.values) <= min(_MOST_CLASSES, max(numbers.finite // 2, 12))
    if tally.exact and classes:
        pairs = zip(tally.values, tally.counts.tolist(), strict=True)
        bars = [_value_bar(*pair, equal) for pair in pairs]
        axis = (bars[0].label, bars[-1].label) if len(bars) > _MOST_LISTED else None
        return [Distribution(title, bars, axis)]
    found = []
    if numbers.histogram:
        bins = numbers.histogram.bins(numbers.low.item(), numbers.high.item(), _MOST_BINS)
        bars = []
        for low, high, count in bins:
            last = high - 1 if isinstance(high, int) else high
            label = number_text(low) + (f" to {number_text(last)}" if last != low else "")
            bars.append(Bar(label, count, on(partial(_in_bin, low, high))))
        found.append(Distribution(title, bars, (number_text(bins[0][0]), number_text(last))))
    if common := [pair for pair in tally.commonest(_MOST_COMMON) if pair[1] > 1]:
        bars = [_value_bar(*pair, equal) for pair in common]
        found.append(Distribution(f"Commonest {title.lower()}", bars, exact=tally.exact))
    return found


def of_values(column: SqlColumn, numbers: Numbers) -> list[Distribution]:
    found = of_numbers("Values", numbers, partial(on_any, column), partial(has_item, column))
    if numbers.dtype.kind == "f" and numbers.nonfinite:
        counts = {"NaN": numbers.nan, "Infinite": numbers.nonfinite - numbers.nan}
        tests = {"NaN": "isnan({})", "Infinite": "isinf({})"}
        bars = [Bar(one, counts[one], on_any(column, tests[one].format)) for one in counts]
        found.append(Distribution("Not finite", [bar for bar in bars if bar.count]))
    return found


def of_strings(column: SqlColumn, strings: Strings) -> list[Distribution]:
    size = "octet_length" if strings.binary else "strlen"
    found = of_numbers(
        "Sizes in bytes",
        strings.sizes,
        lambda test: on_any(column, lambda subject: test(f"{size}({subject})")),
    )[:1]
    if common := strings.tally.commonest(_MOST_COMMON):
        texts = [(data.decode(), count) for data, count in common]
        bars = [Bar(printable(one) or "(empty)", n, has_item(column, one)) for one, n in texts]
        complete = strings.tally.exact and len(strings.tally.counts) <= _MOST_COMMON
        values = Distribution("Values", bars, exact=strings.tally.exact)
        values = values if complete else replace(values, title="Commonest values")
        found.insert(0 if common[0][1] > 1 else 1, values)
    return _of_images(column, strings) + found


def _of_images(column: SqlColumn, strings: Strings) -> list[Distribution]:
    if not strings.widths.finite:
        return []
    sizes = [
        Bar(f"{w}×{h}", count, on_any(column, partial(_of_size, w, h)))
        for (w, h), count in strings.image_sizes.commonest(_MOST_COMMON)
    ]
    formats = [
        Bar(name, count, on_any(column, f"image_format({{}}) = '{name}'".format))
        for name, count in strings.image_formats.commonest(_MOST_COMMON)
    ]
    if others := strings.sizes.finite - strings.widths.finite:
        formats.append(Bar("No image", others, on_any(column, _no_image)))
    return [
        Distribution("Image sizes", sizes, exact=strings.image_sizes.exact),
        Distribution("Image formats", formats),
    ]


def _of_size(width: int, height: int, subject: str) -> str:
    return f"image_width({subject}) = {width} AND image_height({subject}) = {height}"


def _no_image(subject: str) -> str:
    return f"{subject} IS NOT NULL AND image_format({subject}) IS NULL"


def of_types(column: SqlColumn, counts: dict[str, int]) -> Distribution:
    def holding(kind: str) -> str:
        field = f"{quoted(column.name)}.{quoted(kind)}"
        return f"len({field}) > 0" if column.listed else f"{field} IS NOT NULL"

    return Distribution("Types", [Bar(kind, counts[kind], holding(kind)) for kind in counts])
