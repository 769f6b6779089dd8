"""Reads a user's SQL with DuckDB's own parser: is it allowed, and which features does it name?"""

import json
import re
from dataclasses import dataclass
from typing import Any

from viewer.dataset.dataset import ShardSet
from viewer.dataset.row_set import EVERYTHING, Choice
from viewer.table.functions.derived import MEASURES, functions_in
from viewer.table.records import RecordsTable
from viewer.table.sql_columns import family, quoted
from viewer.tasks.query.calls import feature_calls, nodes_of
from viewer.tasks.query.engine import POLYGON, Engine
from viewer.tasks.query.errors import EngineError, QueryError, keyword_advice
from viewer.tasks.query.json_calls import json_warnings
from viewer.workers.events import Report, ignore

_PARSE = "SELECT json_serialize_sql(?, skip_null := true, skip_empty := true)"
_FRAME = {"type", "cte_map", "select_list", "from_table", "aggregate_handling"}
_PRINT = "SELECT json_deserialize_sql(json_serialize_sql(?))"
_WHERE, _ORDER = "SELECT 1 FROM records WHERE ", "SELECT 1 FROM records ORDER BY "
_ONE_SELECT = "Only a single SELECT is run."
_QUOTED_OR_WORD = re.compile(r"""'[^']*'|"[^"]*"|([^\W\d]\w*)""")
_WORDS_TRIED = 30


@dataclass(frozen=True, slots=True)
class Sql:
    """`text` is what runs: what was `typed`, with columns in the place of `calls`.

    `named` are the families of the columns that it names, and `everything` says that it may need
    the others too. `nested` says that a condition or an order reads a table itself.
    """

    typed: str
    text: str
    named: frozenset[str]
    everything: bool
    nested: bool
    calls: dict[str, str]  # for each such column, the call as DuckDB prints it
    tree: Any


def table_for(
    dataset: ShardSet, *parts: Sql | None, over: Choice = EVERYTHING, report: Report = ignore
) -> RecordsTable:
    """With the columns that some SQL needs."""
    named = frozenset[str]().union(*(part.named for part in parts if part))
    everything = any(part.everything for part in parts if part)
    table = RecordsTable(dataset, None if everything else named, over, report, named)
    table.warnings = json_warnings(" ".join(part.typed for part in parts if part))
    return table


def parse_select(engine: Engine, text: str) -> Sql:
    return _summary(engine, "", text, _tree(engine, "", text))


def parse_condition(engine: Engine, text: str) -> Sql:
    text = text.rstrip("; \t\r\n")
    tree = _tree(engine, _WHERE, text)
    if tree.keys() - _FRAME != {"where_clause"}:
        raise QueryError("Only a condition goes here, such as label = 3.")
    return _summary(engine, _WHERE, text, tree["where_clause"])


def parse_order(engine: Engine, text: str) -> Sql:
    text = text.rstrip("; \t\r\n")
    tree = _tree(engine, _ORDER, text)
    if tree.keys() - _FRAME != {"modifiers"} or len(tree["modifiers"]) > 1:
        raise QueryError("Only an order goes here, such as score DESC.")
    if any(one["expression"]["class"] == "CONSTANT" for one in tree["modifiers"][0]["orders"]):
        raise QueryError("Order by a feature, not by a constant. A name goes in double quotes.")
    return _summary(engine, _ORDER, text, tree["modifiers"])


def parse_expression(engine: Engine, text: str) -> Sql:
    """One value for each record."""
    text = text.rstrip("; \t\r\n")
    tree = _tree(engine, _WHERE, text)
    if tree.keys() - _FRAME != {"where_clause"}:
        raise QueryError("Only an expression goes here, such as score * 100.")
    sql = _summary(engine, _WHERE, text, tree["where_clause"])
    if any(node.get("class") in ("WINDOW", "STAR") for node in nodes_of(sql.tree)) or sql.nested:
        raise QueryError("A column is made from one record at a time, such as score * 100.")
    return sql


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
    for function in MEASURES.keys() & functions_in(text):
        engine.define(function)
    if POLYGON in text.lower():
        engine.define_polygons()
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


def _with_columns(engine: Engine, frame: str, text: str, tree: Any) -> tuple[str, dict[str, str]]:
    """Put columns in the place of calls, in the tree too."""
    data, calls = (frame + text).encode(), {}
    found = list(feature_calls(list(nodes_of(tree))))
    for node, name in sorted(found, key=lambda call: -call[0]["query_location"]):
        start = node["query_location"]
        stop = start + node["query_location_length"]
        with engine.running() as connection:
            printed = connection.execute(_PRINT, [f"SELECT {data[start:stop].decode()}"])
            calls[name] = printed.fetchall()[0][0].removeprefix("SELECT ")
        data = data[:start] + quoted(name).encode() + data[stop:]
        node.update(arguments=[], column_names=[name])
    return data.decode().removeprefix(frame), calls


def _summary(engine: Engine, frame: str, typed: str, tree: Any) -> Sql:
    text, calls = _with_columns(engine, frame, typed, tree)
    names: set[str] = set()
    last_names: set[str] = set()
    tables = {"records"}
    everything = nested = False
    for node in nodes_of(tree):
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
    return Sql(typed, text, frozenset(map(family, names)), everything, nested, calls, tree)
