"""Says how well each joined table fits the records."""

from dataclasses import dataclass, field

import numpy as np

from viewer.core.errors import UsageError
from viewer.core.formatting import counted
from viewer.dataset.dataset import ShardSet
from viewer.dataset.row_set import EVERYTHING
from viewer.dataset.schema import Schema
from viewer.table.joined.columns import joined_schema, joined_tables
from viewer.table.recipe import Recipe
from viewer.table.sql_columns import EXTRAS, family, quoted
from viewer.table.table_pass import TablePass
from viewer.workers.events import Report, ignore


@dataclass(slots=True)
class JoinReport:
    """`columns` are those of each table. `notes` tell of what did not match, or was renamed."""

    schema: Schema
    columns: list[list[str]] = field(default_factory=list)
    notes: list[list[str]] = field(default_factory=list)


def match_joins(dataset: ShardSet, report: Report = ignore) -> JoinReport:
    """One pass over the keys. A table that cannot be joined raises UsageError."""
    found = JoinReport(joined_schema(dataset))
    for table, names in joined_tables(dataset):
        key, used = family(table.feature), np.zeros(table.file.rows + 1, bool)
        records = unmatched = 0
        keyed, example = key in EXTRAS, ""
        recipe = Recipe(dataset, frozenset([key]).difference(EXTRAS))
        for chunk in TablePass(recipe, EVERYTHING).chunks(None, report):
            rows = table.rows_for(dataset, chunk)
            used[rows], keyed = True, keyed or bool(chunk.features)
            if table.index and chunk.features and not example:
                example = table.index.example(next(iter(chunk.features.values())))
            records, unmatched = records + len(rows), unmatched + int((rows < 0).sum())
        if records and not keyed:
            raise UsageError(
                f"{table.name} cannot be joined: no record has a feature {table.feature!r}. "
                "Pair a column with a feature, as in --on COLUMN=FEATURE."
            )
        notes = [f"{table.name}: {note}" for note in table.file.notes]
        how = "by position" if table.index is None else f"on {table.feature}"
        if unmatched:
            notes.append(
                f"{table.name}, joined {how}, has no row for {unmatched:,} of "
                f"{counted(records, 'record')}; their values are NULL."
            )
        if example and unmatched == records:
            notes[-1] += f" {example}"
        if unused := table.file.rows - int(used[:-1].sum()):
            notes.append(f"{table.name} has {counted(unused, 'row')} that no record matches.")
        notes += [
            f"{table.name}: the name {column!r} is taken, so that column is {quoted(name)}."
            for name, column in names.items()
            if name != column
        ]
        found.columns.append(list(names))
        found.notes.append(notes)
    return found
