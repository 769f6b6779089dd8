"""Turns what DuckDB says of bad SQL into a short message in the dataset's terms."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

from viewer.core.errors import UsageError
from viewer.table.sql_columns import BYTES, EXTRAS, SqlColumn, family, folded, quoted
from viewer.tasks.query.wording import reworded

_UNKNOWN = re.compile(
    r'(?:Referenced column|does not have a column named) "(.*?)"(?: not found| was not found|$)'
    r'|Referenced table "(.*?)" not found',
    re.MULTILINE,
)
_SUGGESTION = re.compile(r"^Did you mean .*\?$", re.MULTILINE)
_ARRAY_LITERAL = re.compile(r'(?<![\w"])array\s*\[', re.IGNORECASE)


class QueryError(UsageError):
    """Bad SQL. `place` is the stretch of the user's text that is at fault, if that is known."""

    def __init__(self, message: str, place: tuple[int, int] | None = None) -> None:
        super().__init__(message)
        self.place = place


class EngineError(Exception):
    """DuckDB's own words."""


def nearest(name: str, names: Sequence[str]) -> list[str]:
    """Names that differ only by case or suffix, or else the most alike, if any is."""
    if alike := [one for one in names if family(one) == family(name)]:
        return sorted(alike)[:3]
    by_folded = {folded(one): one for one in names}
    close = get_close_matches(folded(name), by_folded, 1)
    holding = sorted((one for one in by_folded if folded(name) in one), key=len)
    return [by_folded[one] for one in (close or holding)[:1]]


def unknown_feature(name: str, text: str, names: Sequence[str]) -> QueryError:
    found = re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text, re.IGNORECASE)
    place = found and found.span()
    message = f"There is no feature called {quoted(name)}."
    bare = [one for one in names if one != name and name in one and one in text]
    bare = [one for one in bare if not one.isidentifier()]
    if bare := [one for one in bare if quoted(one) not in text]:
        return QueryError(f"{message} Write {quoted(max(bare, key=len))} in double quotes.", place)
    if alike := nearest(name, [*names, *EXTRAS, "_problems"]):
        message += f" Did you mean {' or '.join(map(quoted, alike))}?"
    if found and re.search(r'(=|<>|like)\s*"?\Z', text[: found.start()], re.IGNORECASE):
        message += f" Text goes in single quotes: '{name}'."
    elif names and not alike:
        more = ", …" if len(names) > 6 else "."
        message += f" There are {', '.join(map(quoted, names[:6]))}{more}"
    return QueryError(message, place)


def keyword_advice(word: str) -> str:
    return f"{word} is a word of SQL: for a feature of that name, write {quoted(word)}."


def explained(
    error: EngineError,
    text: str,
    names: Sequence[str],
    columns: Sequence[SqlColumn],
    notes: Sequence[str],
) -> QueryError:
    """`names` are those of all features, and `columns` the ones that the query reads."""
    said = str(error)
    if unknown := _UNKNOWN.search(said):
        return unknown_feature((unknown[1] or unknown[2]).replace('""', '"'), text, names)
    kind, _, message = said.partition("\n")[0].partition(" Error: ")
    if kind == "Permission":
        return QueryError("A query reads only the table records: no other file, and no extension.")
    if notes and kind in ("Binder", "Conversion"):
        return QueryError(" ".join(notes))
    sentences = [reworded(kind, message or kind)]
    sentences += _SUGGESTION.findall(said)
    lists = [quoted(one.name) for one in columns if one.listed]
    if lists and "[]" in message:
        advice = f"Try list_contains({lists[0]}, …), or list_max, list_min, len or [1]."
        sentences.insert(0, f"{lists[0]} is a list. {advice}")
    blobs = [quoted(one.name) for one in columns if BYTES in one.types]
    if blobs and "BLOB" in message:
        sentences.insert(0, f"{blobs[0]} holds bytes, since not all of its values are UTF-8.")
    if "[]" in message and _ARRAY_LITERAL.search(text):  # it parses, as a list of constants
        sentences.insert(0, keyword_advice("array"))
    return QueryError(" ".join(sentences))
