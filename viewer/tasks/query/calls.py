"""Turns calls such as `image_width(image)` into the columns that hold their results."""

from collections.abc import Iterator, Sequence
from typing import Any

from viewer.table.functions.derived import DISTANCE, FUNCTIONS, call_name
from viewer.table.sql_columns import EXTRAS, family, folded
from viewer.tasks.query.errors import QueryError

Node = dict[str, Any]


def nodes_of(tree: Any) -> Iterator[Node]:
    waiting = [tree]
    while waiting:
        node = waiting.pop()
        if isinstance(node, dict):
            yield node
            waiting += node.values()
        elif isinstance(node, list):
            waiting += node


def feature_calls(nodes: Sequence[Node]) -> Iterator[tuple[Node, str]]:
    """Each call whose argument can only be a column of `records`, and the column of its results."""
    sources = (node["from_table"] for node in nodes if "from_table" in node)
    if not all(map(_is_records, sources)) or any(node.get("cte_map") for node in nodes):
        return
    other = {folded(node["alias"]) for node in nodes if "alias" in node} | set(EXTRAS)
    for node in nodes:
        named = [*node.get("group_expressions", ())]
        named += nodes_of(node["lhs"]) if node.get("class") == "LAMBDA" else ()
        other.update(folded(name) for one in named for name in one.get("column_names", ()))
    for node in nodes:
        function, arguments = node.get("function_name", "").lower(), node.get("arguments", ())
        number = ""
        if function == DISTANCE:
            number, arguments = f",{_record_number(arguments)}", arguments[:1]
        if function in FUNCTIONS and len(arguments) == 1 and "schema" not in node:
            path = arguments[0]["expression"].get("column_names", ())
            if len(path) == 1 and folded(path[0]) == family(path[0]) not in other:
                yield node, call_name(function, path[0] + number)


def _record_number(arguments: Sequence[Node]) -> int:
    constant = arguments[1]["expression"].get("literal", {}) if len(arguments) == 2 else {}
    if constant.get("kind") != "INTEGER":
        raise QueryError(f"Give a feature and a record's number, as in {DISTANCE}(image, 12).")
    return int(constant["text"].replace("_", ""))


def _is_records(source: Node) -> bool:
    plain = folded(source.get("table_name", "")) == "records" and "column_name_alias" not in source
    return plain or source["type"] == "EMPTY"
