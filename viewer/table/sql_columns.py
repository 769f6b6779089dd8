"""The names and types that features take in SQL."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from viewer.core.formatting import counted, printable
from viewer.dataset.schema import FeatureType, Schema

TEXT, BYTES = "text", "bytes"
EXTRAS = {"_record": "int64", "_file": TEXT, "_split": TEXT, "_size": "int64", "_status": TEXT}
KEY, LINE, SPOOLED = "_key~0", "_line~0", "_spooled~0"  # for the product's own queries
_RESERVED = {*EXTRAS, KEY, LINE, SPOOLED, ""}
_SUFFIXES = re.compile(r"(~[0-9]+)+\Z")


@dataclass(frozen=True, slots=True)
class SqlColumn:
    """`types` are NumPy's names, "text" or "bytes". With several it is a struct, a field a type.

    `feature` is None for an extra column. The name of a `computed` one is its expression.
    """

    name: str
    feature: str | None
    types: tuple[str, ...]
    listed: bool = False
    inner: int = 0  # levels of lists within that list
    computed: bool = False

    @property
    def sql(self) -> str:
        return f"({self.name})" if self.computed else quoted(self.name)

    @property
    def depth(self) -> int:
        return self.listed + self.inner

    @property
    def mixed(self) -> bool:
        return len(self.types) > 1


def is_numeric(kind: str) -> bool:
    return kind.startswith(("bool", "int", "uint", "float"))


def folded(name: str) -> str:
    """DuckDB ignores the case of ASCII letters, and of no others."""
    return printable(name).encode().lower().decode()


def family(name: str) -> str:
    """What a feature, its SQL name and every feature that could affect that name have in common."""
    return _SUFFIXES.sub("", folded(name))


def sql_names(features: Iterable[str]) -> dict[str, str]:
    """Names that would collide all get a suffix, in code-point order."""
    names = dict.fromkeys(features, "")
    alike = defaultdict(list)
    for feature in sorted(names):
        alike[folded(feature)].append(feature)
    for common, group in alike.items():
        number = 0
        for feature in group:
            names[feature] = printable(feature)
            if len(group) > 1 or common in _RESERVED:
                number += 1
                while f"{common}~{number}" in alike:
                    number += 1
                names[feature] += f"~{number}"
    return names


def type_label(stored: str, feature: FeatureType) -> str:
    return TEXT if stored == BYTES and not feature.binary else stored


def sql_columns(schema: Schema) -> list[SqlColumn]:
    columns = []
    for feature, name in sql_names(schema.features).items():
        known = schema.features[feature]
        types = tuple(sorted(type_label(one, known) for one in known.filled_types)) or (TEXT,)
        paired = any(one.startswith("complex") for one in types)  # as [re, im]
        listed = known.max_count > 1 or known.depth > 0 or paired
        columns.append(SqlColumn(name, feature, types, listed, max(known.depth - 1, 0)))
    return columns


def extra_columns() -> list[SqlColumn]:
    return [SqlColumn(name, None, (kind,)) for name, kind in EXTRAS.items()]


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def mixed_types(feature: FeatureType) -> str:
    """Such as "int64 in 9 records and text in 1 record"."""
    return " and ".join(
        f"{type_label(one, feature)} in {counted(feature.types[one], 'record')}"
        for one in feature.filled_types
    )


def mixed_notes(columns: Iterable[SqlColumn], schema: Schema) -> list[str]:
    notes = []
    for column in columns:
        if column.mixed and column.feature is not None:
            name = quoted(column.name)
            fields = (kind if kind.isidentifier() else quoted(kind) for kind in column.types)
            notes.append(
                f"{name} has mixed types: {mixed_types(schema.features[column.feature])}. "
                f"They stand apart as {' and '.join(f'{name}.{field}' for field in fields)}."
            )
    return notes
