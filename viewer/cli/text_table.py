"""Aligned columns for a terminal."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from unicodedata import combining, east_asian_width

from viewer.core.formatting import printable

_MEASURED_ROWS = 1000


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if combining(one) else 1 + (east_asian_width(one) in "WF") for one in text)


def table_lines(
    header: Sequence[str], rows: Iterable[Sequence[str]], right: Sequence[bool], widest: int
) -> Iterator[str]:
    """Widths come from the first rows. A cell of over `widest` characters is cut, and shows it."""

    def shown(row: Sequence[str]) -> list[str]:
        cells = (printable(cell[: widest + 1]) for cell in row)
        return [cell if len(cell) <= widest else f"{cell[: widest - 1]}…" for cell in cells]

    rest = map(shown, rows)
    first = [shown(header), *islice(rest, _MEASURED_ROWS)]
    widths = [max(map(_width, column)) for column in zip(*first, strict=True)]
    first.insert(1, ["-" * width for width in widths])
    for row in chain(first, rest):
        gaps = (" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True))
        cells = zip(row, gaps, right, strict=True)
        yield "  ".join(gap + cell if flush else cell + gap for cell, gap, flush in cells).rstrip()
