"""Reads a user's SQL with DuckDB's own parser: is it allowed, and which features does it name?"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from viewer.table.derived import image_functions_in
from viewer.table.sql_columns import family
from viewer.tasks.query.engine import Engine
from viewer.tasks.query.errors import EngineError, QueryError, keyword_advice

_PARSE = "SELECT json_serialize_sql(?, skip_null := true, skip_empty := true)"
_FRAME = {"type", "cte_map", "select_list", "from_table", "aggregate_handling"}
_ONE_SELECT = "Only a single SELECT is run."
_QUOTED_OR_WORD = re.compile(r"""'[^']*'|"[^"]*"|([^\W\d]\w*)""")
_WORDS_TRIED = 30


@dataclass(frozen=True, slots=True)
class Sql:
    """`families` are those of the columns that it names, or None if it may need every column.

    `nested` says that a condition or an order reads a table itself.
    """

    text: str
    families: frozenset[str] | None
    nested: bool


def families_of(*parts: Sql | None) -> frozenset[str] | None:
    named = [part.families for part in parts if part]
    return None if None in named else frozenset().union(*filter(None, named))


def parse_select(engine: Engine, text: str) -> Sql:
    return _summary(text, _tree(engine, "", text))


def parse_condition(engine: Engine, text: str) -> Sql:
    text = text.rstrip("; \t\r\n")
    tree = _tree(engine, "SELECT 1 FROM records WHERE ", text)
    if tree.keys() - _FRAME != {"where_clause"}:
        raise QueryError("Only a condition goes here, such as label = 3.")
    return _summary(text, tree["where_clause"])


def parse_order(engine: Engine, text: str) -> Sql:
    text = text.rstrip("; \t\r\n")
    tree = _tree(engine, "SELECT 1 FROM records ORDER BY ", text)
    if tree.keys() - _FRAME != {"modifiers"} or len(tree["modifiers"]) > 1:
        raise QueryError("Only an order goes here, such as score DESC.")
    if any(one["expression"]["class"] == "CONSTANT" for one in tree["modifiers"][0]["orders"]):
        raise QueryError("Order by a feature, not by a constant. A name goes in double quotes.")
    return _summary(text, tree["modifiers"])


def _tree(engine: Engine, frame: str, text: str) -> Any:
    if not text.strip():
        raise QueryError("The SQL is empty.")
    if "\0" in text or text.encode(errors="replace").decode() != text:
        raise QueryError("The SQL holds a NUL, or bytes that are not UTF-8.")
    parsed = _parsed(engine, frame + text)
    if parsed["error"] and parsed["error_type"] == "parser":
        error = _syntax_error(parsed, len(frame), text)
        if word := _keyword_as_name(engine, frame, text):
            raise QueryError(f"{error} {keyword_advice(word)}", error.place)
        raise error
    if parsed["error"] or len(parsed.get("statements", ())) != 1:
        raise QueryError(_ONE_SELECT)
    for function in image_functions_in(text):
        engine.define(function)
    return parsed["statements"][0]["node"]


def _parsed(engine: Engine, sql: str) -> Any:
    try:
        with engine.running() as connection:
            return json.loads(connection.execute(_PARSE, [sql]).fetchall()[0][0])
    except (EngineError, RecursionError):
        raise QueryError("The SQL is nested too deeply.") from None


def _keyword_as_name(engine: Engine, frame: str, text: str) -> str | None:
    """The word that only lacks quotes, such as `array`, the name of a bare NPY file's column."""

    def quoting(word: str) -> str:
        return _QUOTED_OR_WORD.sub(lambda one: f'"{word}"' if one[1] == word else one[0], text)

    words = list(dict.fromkeys(filter(None, _QUOTED_OR_WORD.findall(text))))[:_WORDS_TRIED]
    return next((one for one in words if not _parsed(engine, frame + quoting(one))["error"]), None)


def _syntax_error(parsed: dict[str, Any], skipped: int, text: str) -> QueryError:
    message = parsed["error_message"].partition("\n")[0][:300]
    message = f"{message[:1].upper()}{message[1:]}."
    if "location" not in parsed:
        return QueryError(message)
    at, length = json.loads(parsed["location"])  # in bytes
    ends = (max(at - skipped, 0), max(at + length - skipped, 0))
    start, stop = (len(text.encode()[:end].decode(errors="ignore")) for end in ends)
    if stop >= len(text.rstrip()) and not text[-1:].isalnum():
        message += " Something is missing at the end."
    return QueryError(message, (start, stop))


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    waiting = [tree]
    while waiting:
        node = waiting.pop()
        if isinstance(node, dict):
            yield node
            waiting += node.values()
        elif isinstance(node, list):
            waiting += node


def _summary(text: str, tree: Any) -> Sql:
    names: set[str] = set()
    last_names: set[str] = set()
    tables = {"records"}
    everything = nested = False
    for node in _nodes(tree):
        path = node.get("column_names", [])
        names.update(path, node.get("using_columns", ()))
        if node.get("class") == "FUNCTION":  # name.lower() calls a function on a column
            names.update(node.get("qualified_name", {}).get("path", ())[:-1])
        last_names.update(map(family, path[-1:]))
        nested |= node.get("type") in ("BASE_TABLE", "TABLE_FUNCTION")
        if node.get("type") == "BASE_TABLE":
            tables.add(family(node.get("alias", "records")))
        everything |= (
            node.get("class") in ("STAR", "POSITIONAL_REFERENCE")
            or node.get("ref_type") == "NATURAL"
            or node.get("function_name") in ("query", "query_table")
            or (node.get("type") == "BASE_TABLE" and "column_name_alias" in node)
        )
    everything |= not tables.isdisjoint(last_names)  # a whole row as a struct
    return Sql(text, None if everything else frozenset(map(family, names)), nested)
