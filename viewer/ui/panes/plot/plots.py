"""The kinds of plot. Each is made on a worker, and draws itself on the UI thread."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from math import ceil, floor
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtGui import QColor

from viewer.content.arrays.slicing import read_plane
from viewer.content.arrays.statistics import EVERY_VALUE, Curves, Envelope, histogram_of
from viewer.content.images.colours import GRADIENTS, VIRIDIS
from viewer.content.images.render import COMPLEX_PARTS, Display, finite_range, real_values, render
from viewer.content.summaries import exact_text, short_text
from viewer.content.value_view import Focus
from viewer.ui.widgets import theme
from viewer.ui.widgets.chart import Chart, set_points
from viewer.ui.widgets.colour_bar import NAN_KEY, Scale
from viewer.ui.widgets.raster import area_of, raster_of
from viewer.ui.widgets.series import curve_colour, drawable, key_for, span_of

_NOTHING_FINITE = "No value has a place on this scale"
_BINS = 1024
_MOST_CURVES = 12
_HEAT_SIDE = 1024
_MOST_POINTS = 20_000
_CHANNEL_COLOURS = ("#e5484d", "#30a46c", "#3e7bfa", "#8b8d98")


@dataclass(frozen=True, slots=True)
class PlotOptions:
    """An empty `mode` is chosen from the value. `columns` are those of a scatter plot."""

    mode: str = ""
    logarithmic: bool = False
    part: str = COMPLEX_PARTS[0]
    columns: tuple[int, int] = (0, 1)


class Plot(ABC):
    def __init__(self, focus: Focus, options: PlotOptions) -> None:
        self.focus, self.options = focus, options
        self.item, self.slicing = focus.item, focus.slicing
        self.scale = Scale()
        self.identity = (focus.key, options, self.slicing.shown, self.slicing.shape)

    def axis_title(self, axis: int | None) -> str:
        if axis == 0 and self.focus.content.stepped and self.focus.content.array is not None:
            return "step"
        return f"axis {axis}" if len(self.slicing.shape) > 1 else "index"

    @property
    def step_angle(self) -> int | None:
        """That of a line through one step, if an axis of the plot counts steps."""
        return None

    def _counts_steps(self, axis: int | None) -> bool:
        return axis == 0 and bool(self.focus.steps) and self.focus.content.array is not None

    @abstractmethod
    def draw(self, chart: Chart) -> None: ...

    @abstractmethod
    def describe(self, chart: Chart, x: float, y: float) -> str: ...


class Lines(Plot):
    by_rows = False

    def __init__(self, focus: Focus, options: PlotOptions) -> None:
        super().__init__(focus, options)
        count = self.slicing.height if self.by_rows else self.slicing.width
        self.curves = Curves(
            self.item, self.slicing, options.part, self.by_rows, min(count, _MOST_CURVES), True
        )
        self.shown = self.overview = self.curves.envelope(range(self.curves.length), _BINS)
        self.rate = (not self.by_rows and self.slicing.rows == 0 and self.item.rate) or 1.0
        self.noun = "row" if self.by_rows else "channel" if self.item.rate else "column"
        self._lines: list[Any] = []
        if count > _MOST_CURVES:
            advice = "Set Columns to none to slide through all."
            focus.notes.append(f"The first {_MOST_CURVES} of {count:,} {self.noun}s. {advice}")
        if self.overview.sampled:
            focus.notes.append("Drawn from a sample, so peaks may be missing. Zoom in to read all.")
        if options.logarithmic and (self.overview.lows <= 0).any():
            focus.notes.append("Values of 0 or less have no place on a log scale.")

    def draw(self, chart: Chart) -> None:
        along = self.slicing.columns if self.by_rows else self.slicing.rows
        chart.begin(
            "seconds" if self.rate != 1 else self.axis_title(along), "", self.options.logarithmic
        )
        chart.axes["bottom"].whole = self.rate == 1
        chart.axes["left"].whole = (
            self.item.array.dtype.kind in "biu" and not self.options.logarithmic
        )
        colours = [curve_colour(number) for number in range(self.curves.count)]
        self._lines = [chart.add_curve(colour) for colour in colours]
        if len(colours) > 1:
            self.scale.keys = [key_for(one, f"{self.noun} {at}") for at, one in enumerate(colours)]
        self.show(self.overview)
        ys = drawable(self.overview.points()[1], self.options.logarithmic)
        last = max(self.curves.length - 1, 1) / self.rate
        chart.frame((0, last), span_of(ys), self.identity)
        if np.isnan(ys).all():
            chart.say(_NOTHING_FINITE)

    @property
    def step_angle(self) -> int | None:
        along = self.slicing.columns if self.by_rows else self.slicing.rows
        return 90 if self._counts_steps(along) and self.rate == 1 else None

    def span_in_view(self, chart: Chart) -> range:
        low, high = (one * self.rate for one in chart.box.viewRange()[0])
        return range(max(floor(low), 0), min(ceil(high) + 1, self.curves.length))

    def finer(self, span: range) -> Envelope:
        if not span or len(span) > 0.6 * self.curves.length:
            return self.overview
        return self.curves.envelope(span, _BINS)

    def refine(self, chart: Chart, envelope: Envelope) -> None:
        """Show what a zoom asked for, at the full height of the plot."""
        self.show(envelope)
        ys = drawable(envelope.points()[1], self.options.logarithmic)
        if not np.isnan(ys).all():
            chart.box.setYRange(*span_of(ys), padding=0.04)

    def show(self, envelope: Envelope) -> None:
        """The overview stays on both sides, so that panning never meets a blank."""
        self.shown = envelope
        xs, ys = envelope.points()
        in_view = len(xs)
        if envelope is not self.overview and in_view > 64:
            all_xs, all_ys = self.overview.points()
            before, after = all_xs < xs[0], all_xs > xs[-1]
            xs = np.concatenate([all_xs[before], xs, all_xs[after]])
            ys = np.concatenate([all_ys[before], ys, all_ys[after]])
        ys = drawable(ys, self.options.logarithmic)
        for number, line in enumerate(self._lines):
            set_points(line, xs / self.rate, ys[:, number], in_view)

    def describe(self, chart: Chart, x: float, y: float) -> str:
        sample, envelope = round(x * self.rate), self.shown
        span = envelope.span
        if not span.start <= sample < span.stop:
            return ""
        at = (sample - span.start) // span.step
        distances = np.abs(drawable(envelope.highs[at], self.options.logarithmic) - y)
        curve = int(np.argmin(np.nan_to_num(distances, nan=np.inf)))
        chart.rule.setValue(sample / self.rate)
        chart.rule.show()
        which = f"{self.noun} {curve}  " if self.curves.count > 1 else ""
        low, high = envelope.lows[at, curve], envelope.highs[at, curve]
        if span.step == 1:
            return f"{which}[{sample:,}]  {exact_text(low)}"
        end = min(span[at] + span.step, span.stop)
        extremes = (
            f"{short_text(low)} to {short_text(high)}{' in a sample' * bool(envelope.sampled)}"
        )
        return f"{which}[{span[at]:,} : {end:,}]  {extremes}"


class RowLines(Lines):
    by_rows = True


class Histogram(Plot):
    def __init__(self, focus: Focus, options: PlotOptions) -> None:
        super().__init__(focus, options)
        self.edges, self.counts = histogram_of(self.item, self.slicing, options.part)

    def draw(self, chart: Chart) -> None:
        logarithmic, edges = self.options.logarithmic, drawable(self.edges)
        chart.begin("value", "count", logarithmic)
        chart.axes["left"].whole = not logarithmic
        chart.axes["bottom"].whole = self.item.array.dtype.kind in "biu"
        base = -0.3 if logarithmic else 0.0
        tops = [np.nan_to_num(drawable(one, logarithmic), nan=base) for one in self.counts]
        if len(tops) == 1:
            chart.add_bars(edges[:-1], edges[1:], tops[0], base)
        for number, heights in enumerate(tops if len(tops) > 1 else []):
            tone = 2 - number if self.focus.look.bgr and number < 3 else number
            colour = QColor(_CHANNEL_COLOURS[tone if len(tops) > 2 else 3 - number])
            self.scale.keys.append(key_for(colour, f"channel {number}"))
            line = chart.add_curve(colour)
            line.setData(np.repeat(edges, 2)[1:-1], np.repeat(heights, 2), symbol=None)
        highest = max((float(one.max()) for one in tops), default=1)
        chart.frame(span_of(edges), (base, max(highest, base + 1)), self.identity)
        if not tops:
            chart.say(_NOTHING_FINITE)

    def describe(self, chart: Chart, x: float, y: float) -> str:
        at = int(np.searchsorted(self.edges, x)) - 1
        if not 0 <= at < len(self.edges) - 1:
            return ""
        low, high = self.edges[at : at + 2]
        if self.item.array.dtype.kind in "biu" and high - low >= 1:
            low, high = low + 0.5, high - 0.5
        bounds = short_text(low) if low == high else f"{short_text(low)} to {short_text(high)}"
        return f"{bounds}:  {' / '.join(f'{one[at]:,}' for one in self.counts)} values"


class HeatMap(Plot):
    def __init__(self, focus: Focus, options: PlotOptions) -> None:
        super().__init__(focus, options)
        self.plane = read_plane(self.item, self.slicing, _HEAT_SIDE, evenly=False)
        values = real_values(self.plane.values, options.part)
        values = drawable(values, True) if options.logarithmic else values
        chosen = focus.look.colour_map
        colour_map = chosen if chosen in GRADIENTS else VIRIDIS
        low, high = finite_range(values) or (0.0, 0.0)
        rendered = render(values, Display(colour_map, (low, high) if low < high else None))
        pixels, missing = rendered.pixels, np.isnan(values)
        if (lengths := self.item.lengths) is not None:
            there = np.asarray(self.plane.columns) < lengths[np.asarray(self.plane.rows), None]
            pixels, missing = np.dstack([pixels, there.astype(np.uint8) * 255]), missing & there
            focus.notes.append("Ragged: the steps differ in length.")
        self.raster = raster_of(pixels, area_of(self.plane))
        key = (NAN_KEY[0], "NaN or ≤ 0") if options.logarithmic else NAN_KEY
        self.scale = Scale(rendered.levels, colour_map, [key] * bool(missing.any()))
        self.scale.logarithmic = options.logarithmic
        if self.plane.reduced:
            steps = f"{self.plane.rows.step:,}×{self.plane.columns.step:,}"
            focus.notes.append(f"Reduced: one of each {steps} values. The Image pane zooms to all.")

    @property
    def step_angle(self) -> int | None:
        if self._counts_steps(self.slicing.rows):
            return 0
        return 90 if self._counts_steps(self.slicing.columns) else None

    def draw(self, chart: Chart) -> None:
        slicing = self.slicing
        chart.begin(self.axis_title(slicing.columns), self.axis_title(slicing.rows), grid=True)
        chart.add_raster(self.raster)
        chart.frame((-0.5, slicing.width - 0.5), (-0.5, slicing.height - 0.5), self.identity, 0)

    def describe(self, chart: Chart, x: float, y: float) -> str:
        if not (found := self.plane.value_at(round(y), round(x))):
            return ""
        row, column, value = found
        if (lengths := self.item.lengths) is not None:
            if column >= lengths[row]:
                return f"Step {row:,} has only {lengths[row]:,} values"
            value = self.item.array[row, column][()]
        return f"[{row:,}, {column:,}]  {exact_text(value)}"


class Scatter(Plot):
    def __init__(self, focus: Focus, options: PlotOptions) -> None:
        super().__init__(focus, options)
        height = self.slicing.height
        self.rows = range(height)[:: -(-height // _MOST_POINTS)]
        self.columns = [min(one, self.slicing.width - 1) for one in options.columns]
        planes = [
            read_plane(self.item, self.slicing, EVERY_VALUE, self.rows, range(one, one + 1))
            for one in self.columns
        ]
        self.values = [real_values(plane.values[:, 0], options.part) for plane in planes]
        self.xs, self.ys = drawable(self.values[0]), drawable(self.values[1], options.logarithmic)
        if self.rows.step > 1:
            focus.notes.append(f"Reduced: one of each {self.rows.step:,} rows.")

    def draw(self, chart: Chart) -> None:
        chart.begin(
            f"column {self.columns[0]}", f"column {self.columns[1]}", self.options.logarithmic
        )
        chart.box.setMouseEnabled(x=True, y=True)
        there, fill = np.isfinite(self.xs + self.ys), theme.colour("accent")
        many = len(self.xs) > 1000
        fill.setAlpha(120 if many else 210)
        dots = pg.ScatterPlotItem(
            self.xs[there], self.ys[there], size=3 if many else 6, pen=None, brush=fill
        )
        chart.plotItem.addItem(dots)
        chart.frame(span_of(self.xs), span_of(self.ys), self.identity, 0.08)

    def describe(self, chart: Chart, x: float, y: float) -> str:
        width, height = chart.box.viewPixelSize()
        distances = np.nan_to_num(np.hypot((self.xs - x) / width, (self.ys - y) / height), nan=1e9)
        at = int(distances.argmin())
        if distances[at] > 20:
            return ""
        return f"row {self.rows[at]:,}  ({', '.join(exact_text(one[at]) for one in self.values)})"
