"""Writes SQL for people who would rather click or type words."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from hashlib import sha256

import numpy as np

from viewer.content.annotations.labels import Labels
from viewer.core.errors import DecodeError, UsageError
from viewer.core.values import Array, Value
from viewer.dataset.columns import flatten
from viewer.table.sql_columns import BYTES, TEXT, SqlColumn, folded, is_numeric, quoted

_MOST_ITEMS = 16
_LONGEST_LITERAL = 200
_SORTED_ITEMS, _SORTED_CHARACTERS = 128, 1000
_QUOTED_OR_COMMENT = re.compile(r"""('[^']*'|"[^"]*")|--.*""")
_OPERATORS = re.compile(
    r"[=<>]|\w\(|~~|\bis\s+(not\s+)?(null|true|false|distinct)\b|\b(not|is)null\b"
    r"|\b(i?like|glob|similar\s+to)\s+'|\bin\s*[(\[]|\bbetween\s+[-\d.'].*\band\b|'\s+in\s",
    re.IGNORECASE,
)
_TEXT = r"'(?:[^']|'')*'"
_NAME = r'"(?:[^"]|"")*"|[\w.]+'
# The last choices pass over whatever else is in quotes or in a comment.
_COMPARED_WITH_TEXT = re.compile(
    rf"list_contains\(\s*(?P<list>{_NAME})\s*,\s*(?P<item>{_TEXT})\s*\)"
    rf"|(?P<name>{_NAME})\s*(?:(?P<sign>==?|!=|<>)\s*(?P<one>{_TEXT})"
    rf"|(?P<not>\bnot\s+)?\bin\s*\((?P<some>\s*{_TEXT}(?:\s*,\s*{_TEXT})*)\s*\))"
    rf"|{_TEXT}|{_NAME}|--.*",
    re.IGNORECASE,
)


def text_literal(text: str) -> str:
    """Control characters are spelled out, so that the literal survives a one-line editor."""
    parts = re.split(r"([\x00-\x1f\x7f-\x9f\u2028\u2029])", text)
    pieces = [
        f"chr({ord(part)})" if place % 2 else "'" + part.replace("'", "''") + "'"
        for place, part in enumerate(parts)
        if part or len(parts) == 1
    ]
    return pieces[0] if len(pieces) == 1 else f"({' || '.join(pieces)})"


def literal(item: object) -> str:
    """A value of a column, written so that SQL reads back exactly that."""
    if isinstance(item, str):
        return text_literal(item)
    if isinstance(item, bytes):
        return f"from_hex('{item.hex()}')"
    if isinstance(item, bool | np.bool_):
        return str(bool(item)).lower()
    if isinstance(item, np.datetime64):
        coarser = (item.astype(unit) for unit in ("M8[D]", "M8[s]"))
        return "NULL" if np.isnat(item) else f"'{next((t for t in coarser if t == item), item)}'"
    if isinstance(item, np.timedelta64):
        return "NULL" if np.isnat(item) else f"to_microseconds({item.astype('m8[us]').view('i8')})"
    if not isinstance(item, float | np.floating):
        return str(item)
    if not math.isfinite(item):
        return f"'{float(item)}'::DOUBLE"
    short = str(np.float32(item) if isinstance(item, np.float16) else item)
    if len(short) <= 7 and "e" not in short:
        return short  # a DECIMAL, which is cast to the column's own precision
    exact = repr(float(item))
    return exact if "e" in exact else f"{exact}e0"


def on_any(column: SqlColumn, test: Callable[[str], str]) -> str:
    """The records of which some value passes a test."""
    name = column.sql
    return f"len(list_filter({name}, lambda x: {test('x')})) > 0" if column.listed else test(name)


def has_item(column: SqlColumn, item: object) -> str:
    name, value = column.sql, literal(item)
    return f"list_contains({name}, {value})" if column.listed else f"{name} = {value}"


def lacking(column: SqlColumn) -> str:
    name = column.sql
    if column.listed and not column.mixed:
        return f"coalesce(len({name}), 0) = 0"
    return f"{name} IS NULL"


def same_value(column: SqlColumn, value: Value | None, keep: bool) -> str:
    """The records that have the value of a cell, or with `keep` false all others."""
    if isinstance(value, Array):
        raise UsageError("This value is too large to filter by.")
    try:
        items = [] if value is None else flatten(value)
    except DecodeError as error:
        raise UsageError(f"This value cannot be filtered by: {error}.") from None
    if not len(items):
        return lacking(column) if keep else f"NOT ({lacking(column)})"
    if isinstance(items, list):
        # An array's strings pass for text until a query has read them.
        valid = all(item.decode(errors="ignore").encode() == item for item in items)
        kind = TEXT if TEXT in column.types and valid else BYTES
    else:
        kind = items.dtype.name
        if items.dtype.kind == "c":
            items = np.stack([items.real, items.imag], axis=-1).reshape(-1)
    if len(items) > _MOST_ITEMS:
        raise UsageError(f"A list of over {_MOST_ITEMS} values is too long to filter by.")
    subject = column.sql + (f".{quoted(kind)}" if column.mixed else "")
    if isinstance(items, list) and max(map(len, items)) > _LONGEST_LITERAL:
        hashed = f"list_transform({subject}, lambda x: sha256(x))"
        subject = hashed if column.listed else f"sha256({subject})"
        values = [f"'{sha256(item).hexdigest()}'" for item in items]
    elif isinstance(items, list) and kind == TEXT:
        values = [literal(item.decode()) for item in items]
    else:
        values = [literal(item) for item in items]
    wanted = values[0]
    if column.listed:
        # Decimals of several widths in one list would be rounded to a common type.
        cast = ""
        if not isinstance(items, list) and items.dtype.kind == "f":
            cast = "::FLOAT" if items.itemsize <= 4 else "::DOUBLE"
        wanted = f"[{', '.join(one + cast for one in values)}]"
    if wanted == "NULL":
        return f"{subject} IS {'' if keep else 'NOT '}NULL"
    return f"{subject} {'=' if keep else 'IS DISTINCT FROM'} {wanted}"


def both(first: str, second: str) -> str:
    def guarded(condition: str) -> str:
        condition = _QUOTED_OR_COMMENT.sub(lambda match: match[1] or "", condition).rstrip("; ")
        return f"({condition})" if re.search(r"\bor\b", condition, re.IGNORECASE) else condition

    return f"{guarded(first)} AND {guarded(second)}" if first and first != second else second


def is_words(text: str, columns: Sequence[SqlColumn]) -> bool:
    """Whether what was typed is a search, as opposed to a condition."""
    flags = {folded(one.name) for one in columns if one.types == ("bool",)}
    terms = {folded(one.strip('"')) for one in re.findall(r'"[^"]*"|[^\s()]+', text)}
    if terms & flags and terms <= flags | {"and", "or", "not"}:
        return False
    return not _OPERATORS.search(re.sub(r'^\s*"[^"]*"\s*$', "", text))


def words_condition(
    text: str,
    columns: Sequence[SqlColumn],
    classes: Mapping[str, Labels] | None = None,
    tokens: Sequence[str] = (),
) -> str:
    """Each word, or phrase in double quotes, is in some text or class name, in any letter case.

    The features named in `tokens` are searched as the text that their ids stand for.
    """
    texts, labelled = [], []
    for column in columns:
        labels = classes.get(column.feature or "") if classes else None
        if column.feature in tokens:
            texts.append(f"decode_tokens({column.sql})")
        elif TEXT in column.types:
            name = column.sql + (f".{TEXT}" if column.mixed else "")
            # The cast holds if a later record makes the feature a list or bytes.
            texts.append(f"array_to_string({name}, ' ')" if column.listed else f"{name}::VARCHAR")
        elif labels and is_numeric(column.types[0]) and not column.mixed:
            labelled.append((column, labels.names))
    if not texts and not labelled:
        raise UsageError("There is no text feature to search. Type a condition such as label = 3.")

    def holding(word: str) -> str:
        everything = f"lower(concat_ws(chr(10), {', '.join(texts)}))"
        tests = [f"contains({everything}, lower({text_literal(word)}))"] if texts else []
        for column, names in labelled:
            if ids := ", ".join(str(one) for one in names if word.lower() in names[one].lower()):
                tests.append(on_any(column, f"{{}} IN ({ids})".format))
        return f"({' OR '.join(tests)})" if len(tests) > 1 else "".join(tests) or "false"

    words = [phrase or word for phrase, word in re.findall(r'"([^"]+)"|(\S+)', text)]
    return " AND ".join(map(holding, words))


def with_class_numbers(
    text: str, columns: Sequence[SqlColumn], classes: Mapping[str, Labels]
) -> str:
    """Turns `label = 'cat'` into a test of its number. Raises UsageError for an unknown class."""
    labelled = {
        folded(one.name): one
        for one in columns
        if one.feature in classes and not one.mixed and all(map(is_numeric, one.types))
    }

    def numbered(found: re.Match[str]) -> str:
        name = found["list"] or found["name"] or ""
        column = labelled.get(folded(name.strip('"').replace('""', '"')))
        texts = re.findall(_TEXT, found["item"] or found["one"] or found["some"] or "")
        names = [one[1:-1].replace("''", "'") for one in texts]
        # SQL already reads '3' as the number.
        if column is None or all(re.fullmatch(r"[-+\d.e\s]*\d[.\s]*", one) for one in names):
            return found[0]
        labels = classes[column.feature or ""]
        ids = ", ".join(str(n) for one in names for n in _class_numbers(one, labels, column))
        test = on_any(column, f"{{}} IN ({ids})".format)
        return f"(NOT {test})" if found["not"] or found["sign"] in ("!=", "<>") else f"({test})"

    return _COMPARED_WITH_TEXT.sub(numbered, text)


def _class_numbers(name: str, labels: Labels, column: SqlColumn) -> list[int]:
    """Several classes may share a name."""
    if numbers := [number for number, one in labels.names.items() if one == name]:
        return numbers
    close = get_close_matches(name.lower(), labels.names.values(), 1)
    advice = f" Did you mean {text_literal(close[0])}?" if close else ""
    raise UsageError(f"{column.sql} has no class called {text_literal(name)}.{advice}")


def order_of(column: SqlColumn, descending: bool) -> str:
    """Bytes sort by their size. A list or a text sorts by its start, to bound its memory."""
    subject = column.sql
    if column.types == (BYTES,):
        sizes = f"list_sum(list_transform({subject}, lambda x: octet_length(x)))"
        subject = sizes if column.listed else f"octet_length({subject})"
    elif not column.mixed and (column.listed or column.types == (TEXT,)):
        subject += f"[1:{_SORTED_ITEMS if column.listed else _SORTED_CHARACTERS}]"
    return f"{subject} {'DESC' if descending else 'ASC'} NULLS LAST"
