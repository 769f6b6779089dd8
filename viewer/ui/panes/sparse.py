"""The pane for SciPy's sparse archives."""

from math import ceil, floor, prod

import numpy as np
from PySide6.QtCore import QPointF

from viewer.content.arrays.slicing import Plane
from viewer.content.arrays.sparse import SparseMatrix
from viewer.core.errors import UsageError
from viewer.core.formatting import counted
from viewer.ui.jobs.lane import Lane
from viewer.ui.jobs.pending import Delay
from viewer.ui.panes.base import BuiltInView, Readout, strip, tool
from viewer.ui.panes.contract import Subject
from viewer.ui.widgets import theme
from viewer.ui.widgets.chart import Chart, RasterItem
from viewer.ui.widgets.labels import plain_label
from viewer.ui.widgets.raster import Raster, area_of, raster_of

_FEW = 1000  # so few non-zeros get larger cells, or a lone one would not be seen
_ZOOM_MS = 80


def _pattern(matrix: SparseMatrix, rows: range, columns: range) -> Plane:
    return matrix.pattern(rows, columns, 64 if matrix.stored < _FEW else 200)


def _raster(pattern: Plane) -> Raster:
    """The fuller a cell, the stronger its colour."""
    counts, colour = pattern.values, theme.colour("accent")
    pixels = np.empty((*counts.shape, 4), np.uint8)
    pixels[..., :3] = colour.red(), colour.green(), colour.blue()
    pixels[..., 3] = np.where(counts, 110 + 145 * np.sqrt(counts / max(counts.max(), 1)), 14)
    return raster_of(pixels, area_of(pattern))


class PatternView(BuiltInView):
    def __init__(self) -> None:
        super().__init__()
        self.pattern: Plane | None = None
        self._whole: tuple[object, SparseMatrix, Plane] | None = None
        self._item: RasterItem | None = None
        self._lane, self._timer = Lane(self), Delay(self, self._refine, _ZOOM_MS)
        self.chart, self.facts, self.readout = Chart(), plain_label(wrap=True), Readout()
        fit = tool("Fit", "Show all of it (or double-click)", self.chart.fit)
        self.column.addWidget(strip(self.facts, fit))
        self.column.addWidget(self.chart, 1)
        self.column.addWidget(strip(self.readout))
        self.chart.hovered.connect(self._hover)
        self.chart.box.sigRangeChanged.connect(lambda: self._timer.restart())
        self.commands = self.chart.zoom_commands()

    def prepare(self, subject: Subject) -> tuple[object, SparseMatrix, Plane]:
        whole = self._whole
        if whole and whole[0] is subject.shard:
            return whole
        matrix = SparseMatrix(subject.shard.table.arrays)
        if not matrix.height or not matrix.width:
            raise UsageError("The sparse matrix has no rows or no columns.")
        return (
            subject.shard,
            matrix,
            _pattern(matrix, range(matrix.height), range(matrix.width)),
        )

    def display(self, whole: tuple[object, SparseMatrix, Plane]) -> None:
        self._whole = whole
        shard, matrix, self.pattern = whole
        self._lane.cancel()
        count = int(self.pattern.values.sum())
        shape = " × ".join(f"{size:,}" for size in matrix.shape)
        share = f"{100 * count / prod(matrix.shape):.3g}% filled"
        self.facts.setText(
            f"Sparse {matrix.format.upper()} matrix of {shape}\n"
            f"{counted(count, 'non-zero')}, {share}"
        )
        self.chart.begin("column", "row", grid=True)
        self._item = self.chart.add_raster(_raster(self.pattern))
        self.chart.frame((-0.5, matrix.width - 0.5), (-0.5, matrix.height - 0.5), shard, 0.02)
        self._timer.restart()

    def _refine(self) -> None:
        if self._whole:
            _, matrix, whole = self._whole
            columns, rows = (
                range(max(floor(low), 0), min(ceil(high) + 1, size))
                for (low, high), size in zip(
                    self.chart.box.viewRange(), (matrix.width, matrix.height), strict=True
                )
            )
            if (
                not rows
                or not columns
                or (len(rows), len(columns)) == (matrix.height, matrix.width)
            ):
                self._lane.cancel()
                self._show(whole)
            else:
                self._lane.submit(lambda: _pattern(matrix, rows, columns), self._show)

    def _show(self, pattern: Plane) -> None:
        if self._item:
            self.pattern = pattern
            self._item.show_raster(_raster(pattern))

    def _hover(self, place: QPointF | None) -> None:
        text, pattern = "", self.pattern
        if (
            pattern
            and place is not None
            and (found := pattern.value_at(round(place.y()), round(place.x())))
        ):
            row, column, count = found
            text = f"[{row:,}, {column:,}]  {'non-zero' if count else 'zero'}"
            if pattern.reduced:
                cell = f"{pattern.rows.step:,}×{pattern.columns.step:,}"
                text = f"{counted(int(count), 'non-zero')} in the {cell} from [{row:,}, {column:,}]"
        self.readout.say(text)
