"""CSV and TSV as people save them. The header is the first line that names a key."""

import csv
from array import array
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice

import numpy as np

from viewer.core.cancel import check_cancelled
from viewer.core.errors import UsageError
from viewer.core.values import NumpyArray
from viewer.table.joined.cells import JoinedFile, KeyUnclear, text_column
from viewer.table.joined.numbers import typed_columns
from viewer.table.sql_columns import family

_SEPARATORS = "\t;|,"
_HEAD_LINES = 200
_BATCH_CELLS = 1 << 16
_TEXT = np.dtypes.StringDType()

Line = tuple[int, list[str]]


def read_csv(lines: Iterator[str], keys: Collection[str]) -> JoinedFile:
    """`keys` are the families of the names that the key's column may have."""
    head = list(islice(lines, _HEAD_LINES))
    separator, (start, header) = _header(head, keys)
    body = _rows(chain(head[start:], lines), separator, start, strict=True)
    numbers, cells = _columns(body, header, keys)
    names = _names(header)
    texts = {n: one for n, one in zip(names, cells, strict=True) if n in header or any(one != "")}
    table = JoinedFile(len(numbers), {})
    for name in texts:
        if family(name) in keys:
            rows = np.flatnonzero(texts[name] != "")
            table.texts[name] = text_column(rows, texts[name][rows].tolist())
    if len(table.texts) == 1:  # it is the key
        table.columns |= table.texts
    untyped = {name: one for name, one in texts.items() if name not in table.columns}
    table.columns |= typed_columns(untyped, lambda row: f"line {numbers[row]:,}", table.notes)
    return table


def _rows(
    lines: Iterable[str], separator: str, skipped: int = 0, strict: bool = False
) -> Iterator[Line]:
    """The rows that hold something, each with the line that it ends on, less empty last cells."""
    # Spaces after a closing quote are harmless, but would fail the strict reading.
    trimmed = (line.rstrip(" \r\n") + "\n" for line in lines)
    reader = csv.reader(trimmed, delimiter=separator, skipinitialspace=True, strict=strict)
    ended = skipped
    try:
        for row in reader:
            ended, cells = skipped + reader.line_num, list(map(str.strip, row))
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield ended, cells
    except csv.Error as error:
        if strict:
            raise UsageError(f"line {ended + 1:,} has a quote out of place ({error}).") from None


def _header(head: list[str], keys: Collection[str]) -> tuple[str, Line]:
    """Of the lines that name a key, the first that is as wide as most of the lines below it."""
    found, widest = [], list[str]()
    for separator in _SEPARATORS:
        rows = list(_rows(head, separator))
        for place, (number, cells) in enumerate(rows):
            if len(cells) > 1 and any(family(cell) in keys for cell in cells):
                wider = sum(len(below) > len(cells) for _, below in rows[place + 1 :])
                found.append((2 * wider > len(rows) - place, number, separator, cells))
        widest = max([widest, *(cells for _, cells in rows[:10])], key=len)
    if found:
        _, number, separator, cells = min(found, key=lambda one: one[:2])
        return separator, (number, cells)
    if len(widest) < 2:
        raise UsageError(
            "it needs a header and two columns, a key and a value, with commas, semicolons or "
            "tabs between them."
        )
    error = KeyUnclear()
    error.columns = list(filter(None, widest))
    raise error


def _names(header: list[str]) -> list[str]:
    names = [name or f"column {place}" for place, name in enumerate(header, 1)]
    for name, count in Counter(map(family, names)).items():
        if count > 1:
            raise UsageError(f"{count} columns are called {name!r}. Give each its own name.")
    return names


def _columns(
    body: Iterator[Line], header: list[str], keys: Collection[str]
) -> tuple["array[int]", list[NumpyArray]]:
    """The line of each row, and the cells of each column."""
    width, numbers = len(header), array("q")
    key = next(place for place, name in enumerate(header) if family(name) in keys)
    parts: list[NumpyArray] = [np.empty((0, width), _TEXT)]
    while batch := list(islice(body, _BATCH_CELLS // width + 1)):
        check_cancelled()
        rows = []
        for number, cells in batch:
            if len(cells) > width:
                raise UsageError(
                    f"line {number:,} has {len(cells)} cells, but the header has {width}. A value "
                    "that holds the separator, such as a decimal comma, goes in double quotes."
                )
            cells += [""] * (width - len(cells))
            if cells[key].lstrip("\ufeff") != header[key]:
                numbers.append(number)
                rows.append(cells)
            elif cells[1:] != header[1:]:  # the same one again comes of files put end to end
                raise UsageError(f"line {number:,} is the header of a second table. Keep one.")
        parts.append(np.array(rows, _TEXT).reshape(-1, width))
    return numbers, list(np.concatenate(parts).T)
