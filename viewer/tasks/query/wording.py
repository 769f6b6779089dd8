"""DuckDB's messages in plain words."""

import re
from collections.abc import Callable

_LONGEST = 200
_TYPES = {
    "text": r"VARCHAR|STRING_LITERAL|STRING|JSON",
    "bytes": r"BLOB",
    "a whole number": r"U?(TINY|SMALL|BIG|HUGE)INT|U?INT(EGER|\d+)|INTEGER_LITERAL",
    "a number": r"FLOAT|DOUBLE|DECIMAL(\(\d+, ?\d+\))?",
    "true or false": r"BOOL(EAN)?",
    "a date or a time": r"DATE|TIME\w*( WITH TIME ZONE)?",
    "a duration": r"INTERVAL",
    "NULL": r'"?NULL"?',
}
_OPERATORS = {"~~": "LIKE", "!~~": "NOT LIKE", "~~*": "ILIKE", "!~~*": "NOT ILIKE", "~~~": "GLOB"}
_NOT_TEXT = "Compare bytes with encode('text'), or read them as text with try(decode(…))."


def _kind(name: str) -> str:
    if name.endswith("]"):
        return "a list"
    return next((plain for plain, one in _TYPES.items() if re.fullmatch(one, name)), "a struct")


def _mismatch(first: str, second: str) -> str:
    kinds = [_kind(first), _kind(second)]
    advice = f" {_NOT_TEXT}" if set(kinds) == {"text", "bytes"} else ""
    return f"This mixes {kinds[0]} with {kinds[1]}, which do not go together.{advice}"


def _no_match(function: str, types: str) -> str:
    kinds = [_kind(one) for one in re.findall(r"\w+(?:\(.*?\))?(?:\[\d*\])*", types)]
    advice = f" {_NOT_TEXT}" if "bytes" in kinds else ""
    taken = " and ".join(kinds) or "nothing"
    return f"{_OPERATORS.get(function, function)} cannot be given {taken}.{advice}"


def _misused_text(text: str, kind: str) -> str:
    return f"The text '{text[:_LONGEST]}' is used as {_kind(kind)}, which it is not."


_SENTENCES: dict[str, Callable[..., str]] = {
    r"STRING -> BLOB conversion": lambda: f"This text cannot stand for bytes. {_NOT_TEXT}",
    r"Failure in decode": lambda: "Some of these bytes are not UTF-8: write try(decode(…)).",
    r"No function matches .*? '(.*?)\((.*)\)'": _no_match,
    r"Cannot (?:compare|mix) values of type (.+?) and (?:type )?(\S+)": _mismatch,
    r"Unimplemented type for cast \((.+) -> (.+?)\)(?: when|$)": _mismatch,
    r"Could not convert string ['\"](.*)['\"] to (\w+)": _misused_text,
    r"VARCHAR with value '(.*)' can't be cast to the destination type (\S+)": _misused_text,
    r"with value (\S+) can't be cast": "The value {} does not fit the type asked for.".format,
    r"Overflow in|Overflow on": lambda: "A number grew too large for its type: add ::DOUBLE to it.",
    r"Function with name decode_tokens does not exist": lambda: (
        "decode_tokens takes the bare name of a feature, in a query that reads only from records, "
        "as in: SELECT decode_tokens(input_ids)[1:80] FROM records."
    ),
    r"Function with name (.*) does not exist": "There is no function called {}.".format,
    r"Table with name (.*) does not exist": "There is no table {}: the only one is records.".format,
    r'[Cc]olumn "?(.*?)"? must appear in the GROUP BY': (
        '"{}" must be in GROUP BY, or inside a function such as max or any_value.'.format
    ),
    r"cannot contain (?:aggregates|window)": lambda: (
        "A figure over many records needs a query of its own here, as in: "
        "score > (SELECT avg(score) FROM records)."
    ),
    r"More than one row returned": lambda: "A query that stands for one value gave several rows.",
    r"Malformed JSON": lambda: "A value is not JSON: put the call inside try(…) to pass over it.",
    r"Required module '(\w+)'": lambda _: "This result cannot be shown: add ::VARCHAR to it.",
}


def reworded(kind: str, message: str) -> str:
    """`kind` is DuckDB's, such as "Binder", and `message` the first line of what it says."""
    for pattern, sentence in _SENTENCES.items():
        if found := re.search(pattern, message):
            return sentence(*found.groups())
    if kind in ("INTERNAL", "FATAL"):
        return "The SQL engine failed on this query. Try writing it in another way."
    # The rest name one function's own rule, which nothing here could say better.
    detail = re.sub(r"\b[A-Z][A-Z_\d]+\b(\[\])*", _plain_type, message.partition(". ")[0])
    return f"The query cannot be run: {detail[:_LONGEST].rstrip('.! ')}."


def _plain_type(word: re.Match[str]) -> str:
    return word[0] if (kind := _kind(word[0])) == "a struct" or word[0] == "JSON" else kind
