"""Whole columns for the map of vectors and for the confusion matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from viewer.core.errors import UsageError
from viewer.core.values import Integers, NumpyArray
from viewer.dataset.dataset import ShardSet
from viewer.dataset.roles import Role, role_of
from viewer.dataset.row_set import Choice
from viewer.table.arrow import ArrowTable
from viewer.table.sql_columns import KEY, family, quoted
from viewer.table.vectors.projection import projection_of
from viewer.tasks.query.attempts import answered
from viewer.tasks.query.engine import Engine
from viewer.tasks.query.parse import parse_expression, table_for
from viewer.tasks.query.search import KEY_COLUMN
from viewer.workers.events import Report, ignore

MOST_CLASSES = 2000
_FEW_VALUES = 20
_MOST_COLOURS = 200


def _selected(
    dataset: ShardSet, expressions: Sequence[str], query: str, over: Choice, report: Report
) -> list[Any]:
    """The columns of a query, in which {0}, {1} and so on stand for the expressions."""
    with Engine() as engine:
        parts = [parse_expression(engine, one) for one in expressions]
        table = table_for(dataset, *parts, over=over, report=report)
        sql = query.format(*(f"({part.text}\n)" for part in parts), key=quoted(KEY))

        def attempt() -> list[Any]:
            engine.offer("records", ArrowTable(dataset, [*table.columns, KEY_COLUMN], table.chunks))
            with engine.running() as connection:
                return list(connection.execute(sql).fetchnumpy().values())

        return answered(table, attempt, " ".join(expressions))


def confusion_counts(
    dataset: ShardSet, truth: str, guess: str, over: Choice, report: Report = ignore
) -> list[tuple[Any, Any, int]]:
    """Each pair of values that occurs, and its count. NULL is None."""
    most = 100 * MOST_CLASSES
    query = f"SELECT {{0}} a, {{1}} b, count(*) FROM records GROUP BY 1, 2 LIMIT {most}"
    columns = [one.tolist() for one in _selected(dataset, [truth, guess], query, over, report)]
    for name, values in zip((truth, guess), columns, strict=False):
        if not all(one is None or isinstance(one, int | float | str) for one in values):
            raise UsageError(f"{name} does not hold one number or text for each record.")
        if len(set(values)) > MOST_CLASSES or len(values) == most:
            raise UsageError(f"{name} has too many different values for a column of classes.")
    return [(a, b, n) for a, b, n in zip(*columns, strict=True)]


@dataclass(slots=True)
class MapPoints:
    """`places` has a row of x and y for each of the ascending `keys`. Others were `left_out`."""

    keys: Integers
    places: NumpyArray
    shares: tuple[float, float]
    left_out: int


def map_points(dataset: ShardSet, column: str, over: Choice, report: Report = ignore) -> MapPoints:
    shares = projection_of(dataset, family(column)).shares
    axes = [f"map_{axis}({quoted(column)})" for axis in "xy"]
    keys, *placed = _selected(
        dataset, axes, "SELECT {key}, {0} x, {1} y FROM records", over, report
    )
    places = np.column_stack([np.ma.filled(one, np.nan) for one in placed])
    kept = np.isfinite(places).all(axis=1)
    return MapPoints(np.asarray(keys)[kept], places[kept], shares, int((~kept).sum()))


@dataclass(slots=True)
class Colouring:
    """`tones` are places among `classes`, or without classes lie from 0 to 255 along `span`.

    A record with no value, or one of a class too rare to be listed, has -1.
    """

    keys: Integers
    tones: NumpyArray
    classes: list[Any]
    span: tuple[float, float] | None = None


def colouring(
    dataset: ShardSet, expression: str, over: Choice, report: Report = ignore
) -> Colouring:
    keys, values = _selected(dataset, [expression], "SELECT {key}, {0} FROM records", over, report)
    known, cells = ~np.ma.getmaskarray(values), np.ma.getdata(values)
    if cells.dtype.kind == "f":
        known &= np.isfinite(cells)
    cells, tones = cells[known], np.full(len(keys), -1, np.int16)
    if cells.dtype.hasobject:
        cells = np.array([str(one)[:100] for one in cells], np.dtypes.StringDType())
    classes, places, counts = np.unique(cells, return_inverse=True, return_counts=True)
    labels = Role.LABEL in role_of(expression.strip('"')) and cells.dtype.kind in "iu"
    if len(classes) > _FEW_VALUES and cells.dtype.kind in "iuf" and not labels:
        low, high = np.quantile(cells, [0.01, 0.99], method="nearest").astype(float).tolist()
        low, high = (low, high) if low < high else (float(classes[0]), float(classes[-1]))
        tones[known] = np.clip((cells - low) / (high - low) * 255, 0, 255)
        return Colouring(np.asarray(keys), tones, [], (low, high))
    listed = np.sort(np.argsort(-counts, kind="stable")[:_MOST_COLOURS])
    slots = np.full(len(classes), -1)
    slots[listed] = np.arange(len(listed))
    tones[known] = slots[places]
    return Colouring(np.asarray(keys), tones, classes[listed].tolist())
