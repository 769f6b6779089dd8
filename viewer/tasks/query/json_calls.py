"""Finds comparisons of a JSON call with a number, which DuckDB answers on rounded values."""

import re

_NAME = r'(?:"(?:[^"]|"")+"|\w+)'
_PATH = r"'(?:\$(?:\.\w+)+|(?:/\w+)+|\w+)'"
_CALL = (
    rf"\bjson_extract(?:_path|_string|_path_text)?\s*\(\s*{_NAME}\s*,\s*{_PATH}\s*\)"
    rf"|(?<![\w])\(\s*{_NAME}(?:\s*->>?\s*{_PATH})+\s*\)"
    rf"|{_NAME}(?:\s*->>?\s*{_PATH})+"
)
_SIGN, _NUMBER = r"(?:[<>!=]=|<>|[<>=])", r"[-+]?\.?\d"
_COMPARED = re.compile(
    rf"({_CALL})(?=\s*(?:{_SIGN}|(?:NOT\s+)?(?:BETWEEN|IN\s*\())\s*{_NUMBER})"
    rf"|(\d\s*{_SIGN}\s*)({_CALL})(?!\s*(?:::|->))"
    r"|'(?:[^']|'')*'",  # text, in which nothing is a call
    re.IGNORECASE,
)


def _column(call: str) -> str:
    holder = re.search(rf"{_NAME}(?=\s*(?:,|->))", call)
    assert holder
    keys = re.findall(r"\w+", " ".join(re.findall(_PATH, call[holder.end() :])))
    name = holder[0][1:-1] if holder[0].startswith('"') else holder[0]
    return '"' + "/".join([name, *keys]) + '"'


def json_warnings(sql: str) -> list[str]:
    calls = dict.fromkeys(filter(None, (one[1] or one[3] for one in _COMPARED.finditer(sql))))
    return [
        f"{call} is no number: compared with a whole one, 7.4 counts as 7. "
        f"Use the column {_column(call)}."
        for call in calls
    ]


def with_field_columns(sql: str) -> str:
    """With the column in the place of each call that `json_warnings` names."""

    def mended(found: re.Match[str]) -> str:
        call = found[1] or found[3]
        return (found[2] or "") + _column(call) if call else found[0]

    return _COMPARED.sub(mended, sql)
