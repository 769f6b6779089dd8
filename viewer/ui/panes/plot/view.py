"""The plot pane."""

from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QPointF, QSignalBlocker
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QSpinBox

from viewer.content.arrays.slicing import is_picture
from viewer.content.arrays.statistics import figures_of
from viewer.content.images.colours import GRADIENTS
from viewer.content.images.render import COMPLEX_PARTS
from viewer.content.model import AUDIO
from viewer.content.value_view import Focus
from viewer.core.errors import UsageError, explain
from viewer.core.values import Steps
from viewer.ui.jobs.lane import Lane
from viewer.ui.jobs.pending import Delay
from viewer.ui.panes.base import BuiltInView, PerFeature, Picker, Readout, configured, strip, tool
from viewer.ui.panes.contract import Subject
from viewer.ui.panes.plot.plots import (
    HeatMap,
    Histogram,
    Lines,
    Plot,
    PlotOptions,
    RowLines,
    Scatter,
)
from viewer.ui.widgets.chart import Chart
from viewer.ui.widgets.colour_bar import ScaleBar
from viewer.ui.widgets.labels import plain_label

LINE, COLUMNS, ROWS = "Line", "Columns as lines", "Rows as lines"
HISTOGRAM, HEAT_MAP, SCATTER = "Histogram", "Heat map", "Scatter"
_PLOTS: dict[str, type[Plot]] = {
    LINE: Lines,
    COLUMNS: Lines,
    ROWS: RowLines,
    HEAT_MAP: HeatMap,
    HISTOGRAM: Histogram,
    SCATTER: Scatter,
}
_FEW_CURVES = 8
_AT_ONCE = 1 << 20  # figures of more values than this come after the plot
_ZOOM_MS = 40


def modes_for(focus: Focus) -> tuple[list[str], str]:
    """The kinds of plot that suit the slice, and the best of them."""
    slicing, content = focus.slicing, focus.content
    if slicing.colour is not None:
        return [HISTOGRAM], HISTOGRAM
    if slicing.columns is None:
        return [LINE, HISTOGRAM], LINE
    sequence = isinstance(focus.reading.features.get(focus.name), Steps)
    best = HEAT_MAP
    if is_picture(content):
        best = HISTOGRAM
    elif content.kind == AUDIO or (
        slicing.width <= min(_FEW_CURVES, slicing.height) and not sequence
    ):
        best = COLUMNS
    elif slicing.height <= (1 if content.stepped else _FEW_CURVES):
        best = ROWS
    return [COLUMNS, ROWS, HEAT_MAP, HISTOGRAM, SCATTER], best


def _figures(plot: Plot) -> str:
    """Of the whole array while that is quick; else of the slice, saying so."""
    if isinstance(plot, Lines) and plot.overview.sampled:
        return plot.overview.sampled
    whole = not plot.slicing.sliding or plot.item.array.size <= _AT_ONCE
    text = figures_of(plot.item, None if whole else plot.slicing, plot.options.part).text
    if plot.item.array.dtype.kind == "c":
        text = f"{plot.options.part}:  {text}"
    if not whole:
        return f"Slice {plot.slicing.label}:  {text}"
    return f"All slices:  {text}" if plot.slicing.sliding else text


class PlotView(BuiltInView):
    sliced = True

    def __init__(self) -> None:
        super().__init__()
        self.plot: Plot | None = None
        self._options = PerFeature(PlotOptions())
        self._zoom_lane, self._figures_lane = Lane(self), Lane(self)
        self._zoom_timer = Delay(self, self._refine, _ZOOM_MS)
        self.chart, self.scale_bar = Chart(), ScaleBar()
        self.readout, self.figures = Readout(), plain_label(wrap=True, muted=True)
        self.modes = Picker("Kind of plot", lambda at: self._change(mode=self.modes.itemText(at)))
        self.parts = Picker(
            "Part of the complex values", lambda at: self._change(part=COMPLEX_PARTS[at])
        )
        self.maps = Picker("Colour map", self._pick_map)
        self.log = tool(
            "Log", "Logarithmic scale", lambda: self._change(logarithmic=self.log.isChecked()), True
        )
        self.columns = [
            configured(QSpinBox(prefix=f"{name}: "), toolTip=f"The column for {name}")
            for name in "xy"
        ]
        for spin in self.columns:
            spin.valueChanged.connect(
                lambda: self._change(columns=tuple(one.value() for one in self.columns))
            )
        fit = tool("Fit", "Show all of it (or double-click)", self.chart.fit)
        self.add_controls(
            strip(self.modes, self.parts, self.maps, *self.columns, self.log, None, fit)
        )
        self.column.addWidget(self.chart, 1)
        self.column.addWidget(self.scale_bar)
        self.add_controls(strip(self.figures, bottom=0))
        self.add_controls(strip(self.readout))
        self.chart.hovered.connect(self._hover)
        self.chart.clicked.connect(self._pick_step)
        self.chart.box.sigXRangeChanged.connect(self._note_zoom)
        self.commands = {**self.chart.zoom_commands(), "log": self.log.click}

    def prepare(self, subject: Subject) -> tuple[Plot, list[str], str | None]:
        focus = subject.focus
        if not focus.item.array.size:
            raise UsageError("The array is empty, so there is nothing to plot.")
        options, (modes, best) = self._options.get(focus), modes_for(focus)
        options = replace(options, mode=options.mode if options.mode in modes else best)
        plot = _PLOTS[options.mode](focus, options)
        return (
            plot,
            modes,
            _figures(plot) if plot.slicing.height * plot.slicing.width <= _AT_ONCE else None,
        )

    def display(self, prepared: tuple[Plot, list[str], str | None]) -> None:
        plot, modes, figures = prepared
        self.plot, options = plot, plot.options
        self._zoom_lane.cancel()
        self._figures_lane.cancel()
        self.modes.offer(modes, modes.index(options.mode))
        complex_values = plot.item.array.dtype.kind == "c"
        self.parts.offer(COMPLEX_PARTS * complex_values, COMPLEX_PARTS.index(options.part))
        shown = plot.scale.colour_map
        self.maps.offer(GRADIENTS if shown else [], GRADIENTS.index(shown) if shown else 0)
        self.log.setChecked(options.logarithmic)
        for spin, column in zip(self.columns, options.columns, strict=True):
            with QSignalBlocker(spin):
                spin.setMaximum(min(plot.slicing.width, 1 << 31) - 1)
                spin.setValue(column)
            spin.setVisible(options.mode == SCATTER)
        plot.draw(self.chart)
        self.scale_bar.show_scale(plot.scale)
        self.readout.say("")
        self.figures.setText(figures or "Computing minimum, maximum and mean…")
        if figures is None:
            self._figures_lane.submit(
                lambda: _figures(plot),
                self.figures.setText,
                lambda error: self.figures.setText(explain(error)),
            )
        self._note_zoom()

    def show_step(self, step: int, count: int) -> None:
        angle = self.plot.step_angle if self.plot else None
        self.chart.show_step(None if angle is None else step, angle or 0)

    def _pick_step(self, place: QPointF) -> None:
        if self.plot and (angle := self.plot.step_angle) is not None:
            step = round(place.x() if angle else place.y())
            self.step_picked.emit(min(max(step, 0), self.plot.focus.steps - 1))

    def hideEvent(self, event: QHideEvent) -> None:
        if not event.spontaneous():
            self._figures_lane.cancel()

    def _change(self, **changes: Any) -> None:
        if self.plot:
            focus = self.plot.focus
            self._options.set(focus, replace(self._options.get(focus), **changes))
            self.outdated.emit()

    def _pick_map(self, at: int) -> None:
        if self.plot:
            self.look_changed.emit(replace(self.plot.focus.look, colour_map=GRADIENTS[at]))

    def _hover(self, place: QPointF | None) -> None:
        self.chart.rule.hide()
        plot = self.plot
        self.readout.say(
            plot.describe(self.chart, place.x(), place.y()) if plot and place is not None else ""
        )

    def _note_zoom(self, *_: object) -> None:
        if isinstance(self.plot, Lines):
            self._zoom_timer.restart()

    def _refine(self) -> None:
        if isinstance(plot := self.plot, Lines):
            span = plot.span_in_view(self.chart)
            if len(span) < plot.curves.length or plot.shown is not plot.overview:
                self._zoom_lane.submit(lambda: plot.finer(span), partial(plot.refine, self.chart))
