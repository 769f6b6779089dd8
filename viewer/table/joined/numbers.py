"""Gives types to the columns of a CSV file, whose numbers are spelled as its author's are."""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress

import numpy as np

from viewer.core.errors import UsageError
from viewer.core.values import Column, Integers, NumpyArray
from viewer.table.joined.cells import column_of_cells, single_values, text_column

_MISSING = ["", "NA", "N/A", "n/a", "#N/A", "<NA>", "null", "NULL", "None", "-", "–", "—"]
_MISSING += ["#DIV/0!", "#NUM!", "#VALUE!", "#REF!"]
_GROUPING = " '’\u00a0\u202f"
_WHOLE = re.compile(r"[+-]?[0-9]{1,19}")
_PADDED = re.compile(r"0[0-9]+")


def _spelling(point: str, group: str) -> re.Pattern[str]:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{group}{_GROUPING}][0-9]{{3}})+)"
    number = rf"(?:{whole}(?:[{point}][0-9]*)?|[{point}][0-9]+)(?:e[+-]?[0-9]+)?"
    return re.compile(rf"[+\-−]?(?:{number}(?:\s?%)?|nan|inf|infinity)", re.IGNORECASE)


_SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}


def typed_columns(
    texts: Mapping[str, NumpyArray], place_of: Callable[[int], str], notes: list[str]
) -> dict[str, Column]:
    """A column such as 1,234 alone takes its decimal mark from the columns that leave no doubt."""
    marks = {name: _decimal_marks(_filled(cells)[1]) for name, cells in texts.items()}
    proven = {found[0] for found in marks.values() if len(found) == 1}
    columns = {}
    for name, cells in texts.items():
        rows, filled = _filled(cells)
        if not (fitting := marks[name]):
            columns[name] = _no_numbers(cells, rows, filled)
            odd = [n for n, one in enumerate(filled) if not _SPELLINGS["."].fullmatch(one)]
            if 0 < len(odd) < len(filled) / 2:
                held = f"{place_of(int(rows[odd[0]]))} has {filled[odd[0]][:40]!r}"
                notes.append(f"{name!r} is read as text, since {held}, which is no number.")
            continue
        mark = fitting[0]
        if len(fitting) > 1:
            doubts = "," if proven <= {"."} else ".,"
            doubt = next((n for n, one in enumerate(filled) if any(m in one for m in doubts)), None)
            if doubt is not None and proven == {","} and "." not in filled[doubt]:
                mark = ","
            elif doubt is not None and proven != {"."}:
                raise UsageError(
                    f"{place_of(int(rows[doubt]))}: {filled[doubt]!r} in {name!r} may have a "
                    "decimal mark or a thousands separator. Save the numbers with a decimal point "
                    "and no separators."
                )
        columns[name] = _numbers(rows, filled, mark)
    return columns


def _filled(cells: NumpyArray) -> tuple[Integers, list[str]]:
    rows = np.flatnonzero(~np.logical_or.reduce([cells == one for one in _MISSING]))
    return rows, cells[rows].tolist()


def _decimal_marks(cells: list[str]) -> list[str]:
    """Those under which every cell is a number. Digits padded with zeros are names."""
    if not cells or any(map(_PADDED.fullmatch, cells)):
        return []
    return [mark for mark, spelling in _SPELLINGS.items() if all(map(spelling.fullmatch, cells))]


def _numbers(rows: Integers, cells: list[str], mark: str) -> Column:
    dropped = _GROUPING + "%" + ("," if mark == "." else ".")
    table = {**dict.fromkeys(map(ord, dropped)), ord(mark): ".", ord("−"): "-"}
    plain = "\n".join(cells).translate(table).split("\n")
    percent = np.array([cell.endswith("%") for cell in cells])
    if not percent.any() and all(map(_WHOLE.fullmatch, plain)):
        return column_of_cells(rows, list(map(int, plain)))
    values = np.fromiter(map(float, plain), float, len(plain))
    values[percent] /= 100
    return single_values(rows, values)


def _no_numbers(cells: NumpyArray, rows: Integers, filled: list[str]) -> Column:
    if filled and all(cell.lower() in ("true", "false") for cell in filled):
        return single_values(rows, np.array([cell.lower() == "true" for cell in filled]))
    if filled and all(cell.startswith("[") for cell in filled):
        with suppress(ValueError, RecursionError):
            return column_of_cells(rows, list(map(json.loads, filled)))
    rows = np.flatnonzero(cells != "")  # among words, NA is a word
    return text_column(rows, cells[rows].tolist())
