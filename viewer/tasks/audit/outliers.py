"""Pictures that are blurred, dark, washed out, or of an odd size or shape."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from viewer.core.formatting import counted
from viewer.core.values import Integers, NumpyArray
from viewer.dataset.columns import without_nulls
from viewer.dataset.dataset import ShardSet
from viewer.table.chunks import Chunk
from viewer.table.functions.derived import PICTURE_MEASURES, call_name
from viewer.table.sql_columns import quoted
from viewer.tasks.audit.lines import FINE, WARNING, Line, numbers_of


@dataclass(frozen=True, slots=True)
class _Flaw:
    """`limit` takes the median, since in some datasets every picture is dark or narrow."""

    kind: str
    adjective: str
    function: str
    limit: Callable[[float], float]
    above: bool = False
    always_told: bool = False


_FLAWS = (
    _Flaw(
        "blurred", "Blurred", "image_sharpness", lambda usual: min(0.3, 0.6 * usual), False, True
    ),
    _Flaw("dark", "Dark", "image_brightness", lambda usual: min(0.12, usual / 4), False, True),
    _Flaw("bright", "Washed-out", "image_brightness", lambda u: max(0.92, 1 - (1 - u) / 4), True),
    _Flaw("small", "Unusually small", "image_pixels", lambda usual: usual / 9),
    _Flaw("large", "Unusually large", "image_pixels", lambda usual: usual * 9, True),
    _Flaw("tall", "Unusually tall", "image_aspect", lambda usual: usual / 2.5),
    _Flaw("wide", "Unusually wide", "image_aspect", lambda usual: usual * 2.5, True),
)


class Outliers:
    """Takes the chunks of a pass that has its `columns`. Lines say the `named` picture's name."""

    def __init__(self, picture: str, named: bool) -> None:
        self._place = f" in {picture}" * named
        self._picture, self._listed = picture, False
        self._names = {function: call_name(function, picture) for function in PICTURE_MEASURES}
        self.columns = frozenset(self._names.values())
        self._keys: list[Integers] = []
        self._values: dict[str, list[NumpyArray]] = {function: [] for function in self._names}

    def add(self, chunk: Chunk) -> None:
        column = None
        for function, name in self._names.items():
            for whole in chunk.features.get(name, ()):
                self._listed |= bool(np.diff(whole.bounds).max(initial=0) > 1)
                column = without_nulls(whole)
                self._values[function].append(column.values)
        if column:
            self._keys.append(np.repeat(chunk.keys[column.rows], np.diff(column.bounds)))

    def lines(self, dataset: ShardSet) -> Iterator[Line]:
        keys = np.concatenate([np.empty(0, np.int64), *self._keys])
        for flaw in _FLAWS if len(keys) else ():
            values = np.concatenate(self._values[flaw.function])
            limit = float(f"{flaw.limit(float(np.median(values))):.3g}")
            beyond = np.flatnonzero(values > limit if flaw.above else values < limit)
            ranks = -values[beyond] if flaw.above else values[beyond]
            worst = keys[beyond[np.argsort(ranks, kind="stable")]]
            worst = worst[np.sort(np.unique(worst, return_index=True)[1])]
            measure = f"{flaw.function}({quoted(self._picture)})"
            if self._listed:
                measure = f"list_{'max' if flaw.above else 'min'}({measure})"
            order = measure + " DESC" * flaw.above
            if len(worst):
                text = f"{flaw.adjective} pictures{self._place}: {counted(len(worst), 'record')}"
                where = f"{measure} {'>' if flaw.above else '<'} {limit:g}"
                numbers = numbers_of(dataset, worst)
                yield Line(
                    flaw.kind,
                    WARNING,
                    text,
                    len(worst),
                    numbers,
                    where,
                    order,
                    picture=self._picture,
                )
            elif flaw.always_told:
                text = f"No picture{self._place} stands out as {flaw.adjective.lower()}"
                yield Line(flaw.kind, FINE, text, order=order, picture=self._picture)
