"""The pane for TensorBoard events: one tag over all steps, at the current record."""

from dataclasses import dataclass

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QSignalBlocker, Qt
from PySide6.QtWidgets import QSlider

from viewer.content.detect.default_feature import SUMMARY_PREFIX
from viewer.content.images.render import Display
from viewer.content.interpreter import Interpreter
from viewer.content.summaries import short_text
from viewer.content.value_view import Focus, Position
from viewer.core.errors import UsageError, explain
from viewer.core.formatting import counted, printable
from viewer.core.values import NumpyArray
from viewer.dataset.record import split_key
from viewer.tasks import event_series
from viewer.tasks.event_series import Series, Summaries, read_summaries
from viewer.ui.jobs.lane import Lane
from viewer.ui.panes.base import BuiltInView, Picker, Readout, configured, strip, tool
from viewer.ui.panes.contract import Subject
from viewer.ui.panes.image.drawing import Drawing, draw
from viewer.ui.widgets import theme
from viewer.ui.widgets.canvas import Canvas
from viewer.ui.widgets.chart import Chart, set_points
from viewer.ui.widgets.colour_bar import Scale, ScaleBar
from viewer.ui.widgets.labels import ElidedLabel, plain_label
from viewer.ui.widgets.series import curve_colour, drawable, key_for, span_of

_MOST_RUNS = 24
_KIND_ORDER = (event_series.SCALAR, event_series.HISTOGRAM, event_series.IMAGE, event_series.OTHER)


@dataclass(slots=True)
class Moment:
    """The value of a tag that is nearest the current record: number `at` of the series `own`."""

    tag: str
    runs: dict[str, Series]
    own: Series
    at: int
    text: str = ""
    buckets: NumpyArray | None = None
    drawing: Drawing | None = None


def _nearest(runs: dict[str, Series], key: int) -> tuple[Series, int]:
    def distance(pair: tuple[Series, int]) -> tuple[bool, int]:
        found = int(pair[0].keys[pair[1]])
        return split_key(found)[0] != split_key(key)[0], abs(found - key)

    return min(((one, int(np.abs(one.keys - key).argmin())) for one in runs.values()), key=distance)


def _moment(subject: Subject, summaries: Summaries) -> Moment:
    tags, interpreter = summaries.tags, subject.focus.interpreter
    if not tags:
        raise UsageError(" ".join(["These events hold no summaries.", *summaries.errors[:3]]))
    tag = subject.feature or ""
    if tag not in tags:
        tag = min(tags, key=lambda one: _KIND_ORDER.index(next(iter(tags[one].values())).kind))
    moment = Moment(
        tag, tags[tag], *_nearest(tags[tag], subject.record.key if subject.record else 0)
    )
    kind, key = moment.own.kind, int(moment.own.keys[moment.at])
    shard, row = split_key(key)
    if kind == event_series.SCALAR:
        moment.text = short_text(moment.own.values[moment.at])
    elif row < interpreter.dataset.shards[shard].rows:
        record = interpreter.dataset.record(key)
        focus = Focus(interpreter, interpreter.reading(record), tag, Position())
        moment.text = interpreter.summary(record, tag).text
        if kind == event_series.HISTOGRAM:
            moment.buckets = drawable(np.asarray(record[tag]))
            moment.text = f"median {short_text(moment.own.values[moment.at, 3], 4)}"
        elif kind == event_series.IMAGE and focus.content.numeric:
            moment.drawing = draw(focus, Display(), False)
    subject.focus.heading = tag, f"{kind}, {counted(len(moment.own.steps), 'step')}"
    subject.focus.notes += summaries.errors[:3]
    if summaries.skipped:
        subject.focus.notes.append(
            f"Left out: {counted(summaries.skipped, 'damaged or odd event')}."
        )
    if len(moment.runs) > _MOST_RUNS:
        subject.focus.notes.append(
            f"The first {_MOST_RUNS} of {len(moment.runs):,} runs are drawn."
        )
    return moment


class RunView(BuiltInView):
    def __init__(self) -> None:
        super().__init__()
        self.moment: Moment | None = None
        self._interpreter: Interpreter | None = None
        self._summaries: Summaries | None = None
        self._lane = Lane(self)
        self.chart, self.bars, self.canvas = Chart(), Chart(), Canvas()
        self.message, self.readout, self.value = (
            plain_label(wrap=True),
            Readout("Click to go to a step"),
            ElidedLabel(),
        )
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.readout.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.tags = Picker("Tag", self._pick_tag, 24)
        self.log = tool("Log", "Logarithmic scale", self.outdated.emit, True)
        self.slider = configured(QSlider(Qt.Orientation.Horizontal), accessibleName="Step")
        self.slider.valueChanged.connect(self._slide)
        fit = tool("Fit", "Show all of it (or double-click)", self.chart.fit)
        self.column.addWidget(strip(self.tags, self.log, None, fit))
        for part in (self.chart, self.bars, self.canvas, self.message):
            self.column.addWidget(part, 1)
        self.legend, self._slider_row = ScaleBar(), strip(self.slider, bottom=0)
        self.column.addWidget(self.legend)
        self.column.addWidget(self._slider_row)
        self.column.addWidget(strip(self.value, self.readout))
        self.chart.hovered.connect(self._hover)
        self.chart.clicked.connect(self._click)
        self.commands = {**self.chart.zoom_commands(), "log": self.log.click}

    def prepare(self, subject: Subject) -> Moment | Interpreter:
        summaries, interpreter = self._summaries, subject.focus.interpreter
        ready = summaries is not None and interpreter is self._interpreter
        if summaries and not summaries.tags:  # the first may have come by now
            ready &= summaries.generation == interpreter.dataset.generation
        return _moment(subject, summaries) if ready and summaries else interpreter

    def display(self, moment: Moment | Interpreter) -> None:
        if not isinstance(moment, Moment):
            self._read(moment)
            return
        self._read_added()
        self.moment, own = moment, moment.own
        names = list(self._summaries.tags) if self._summaries else [moment.tag]
        self.tags.offer(
            [printable(one.removeprefix(SUMMARY_PREFIX)) for one in names], names.index(moment.tag)
        )
        with QSignalBlocker(self.slider):
            self.slider.setMaximum(len(own.keys) - 1)
            if not self.slider.isSliderDown():
                self.slider.setValue(moment.at)
        self.value.setText(f"Step {own.steps[moment.at]:,}:  {moment.text}")
        self.message.setText(moment.text)
        self.log.setVisible(own.kind == event_series.SCALAR)
        self._show_only(moment)
        if own.kind in (event_series.SCALAR, event_series.HISTOGRAM):
            self._draw_series(moment)
        if moment.buckets is not None:
            lefts, rights, counts = moment.buckets[np.isfinite(moment.buckets).all(axis=1)].T
            self.bars.begin(f"value at step {own.steps[moment.at]:,}", "count")
            if len(counts):
                self.bars.add_bars(lefts, rights, counts)
            self.bars.frame(
                span_of(drawable(own.values)), (0, max(counts.max(initial=0), 1)), moment.tag
            )
        if moment.drawing:
            self.canvas.show_picture(moment.drawing.raster, moment.drawing.size)

    def _show_only(self, moment: Moment | None) -> None:
        charted = moment is not None and moment.own.kind in (
            event_series.SCALAR,
            event_series.HISTOGRAM,
        )
        drawn = moment is not None and moment.drawing is not None
        several = moment is not None and len(moment.own.steps) > 1
        bars = moment is not None and moment.buckets is not None
        self.legend.hide()
        self._slider_row.setVisible(several)
        self.chart.setVisible(charted and (several or not bars))
        self.readout.setVisible(charted and several)
        self.bars.setVisible(bars)
        self.canvas.setVisible(drawn)
        self.message.setVisible(not charted and not drawn)

    def _read_added(self) -> None:
        before, interpreter = self._summaries, self._interpreter
        if before and interpreter and not self._lane.busy:
            dataset = interpreter.dataset
            if before.generation != dataset.generation:
                self._lane.submit(
                    lambda: read_summaries(dataset, lambda _: None, before), self._take
                )

    def _take(self, summaries: Summaries) -> None:
        self._summaries = summaries
        self.outdated.emit()

    def _read(self, interpreter: Interpreter) -> None:
        if interpreter is self._interpreter and self._lane.busy:
            return
        self._interpreter, self._summaries, self.moment = interpreter, None, None
        self._show_only(None)
        self.tags.offer([], 0)
        self.value.setText("")
        self.message.setText("Reading every event…")

        def progressed(share: float) -> None:
            self._lane.post(lambda: self.message.setText(f"Reading every event… {share:.0%}"))

        self._lane.submit(
            lambda: read_summaries(interpreter.dataset, progressed),
            self._take,
            lambda error: self._take(
                Summaries(errors=[explain(error)], generation=interpreter.dataset.generation)
            ),
        )

    def _draw_series(self, moment: Moment) -> None:
        chart, own = self.chart, moment.own
        scalar = own.kind == event_series.SCALAR
        logarithmic = scalar and self.log.isChecked()
        runs = dict(list(moment.runs.items())[:_MOST_RUNS]) if scalar else {"": own}
        chart.begin("step", "", logarithmic)
        chart.axes["bottom"].whole = True
        for number, one in enumerate(runs.values()):
            xs, ys = drawable(one.steps), drawable(one.values, logarithmic)
            if not scalar:
                self._draw_bands(xs, ys)
            curve = chart.add_curve(curve_colour(number))
            set_points(curve, xs, ys if scalar else ys[:, 3])
            if len(xs) > 20_000 and (np.diff(xs) >= 0).all():
                curve.setDownsampling(auto=True, method="peak")
                curve.setClipToView(True)
        keys = [key_for(curve_colour(at), printable(name)[-40:]) for at, name in enumerate(runs)]
        self.legend.show_scale(Scale(keys=keys if len(keys) > 1 else []))
        chart.rule.setValue(float(own.steps[moment.at]))
        chart.rule.show()
        steps = np.concatenate([one.steps for one in runs.values()])
        values = np.concatenate([one.values for one in runs.values()])
        chart.frame(span_of(steps), span_of(drawable(values, logarithmic)), moment.tag)

    def _draw_bands(self, xs: NumpyArray, quantiles: NumpyArray) -> None:
        """All values, the middle 90% and the middle half, each darker than the last."""
        there = np.isfinite(quantiles).all(axis=1)
        fill = theme.colour("accent")
        fill.setAlpha(48)
        for low in range(3) if there.any() else ():
            edges = (pg.PlotCurveItem(xs[there], quantiles[there, at]) for at in (low, -1 - low))
            self.chart.plotItem.addItem(pg.FillBetweenItem(*edges, brush=fill))

    def _under(self, place: QPointF) -> tuple[str, Series, int] | None:
        moment = self.moment
        if moment is None:
            return None
        width, height = self.chart.box.viewPixelSize()
        found = []
        for name, one in list(moment.runs.items())[:_MOST_RUNS]:
            at = int(np.abs(one.steps - place.x()).argmin())
            if one.kind == event_series.SCALAR:
                y = drawable(one.values[at : at + 1], self.log.isChecked())[0]
                distance = np.hypot((one.steps[at] - place.x()) / width, (y - place.y()) / height)
                found.append((float(np.nan_to_num(distance, nan=1e9)), name, at))
            elif one is moment.own:
                found.append((0.0, name, at))
        if not found:
            return None
        _, name, at = min(found)
        return name, moment.runs[name], at

    def _hover(self, place: QPointF | None) -> None:
        text = ""
        if place is not None and self.moment and (found := self._under(place)):
            name, one, at = found
            value = one.values[at] if one.kind == event_series.SCALAR else one.values[at, 3]
            run = f"{printable(name)}, " * (len(self.moment.runs) > 1)
            text = f"{run}step {one.steps[at]:,}:  {short_text(value)}"
        self.readout.say(text)

    def _click(self, place: QPointF) -> None:
        if self.moment and (found := self._under(place)):
            self.record_requested.emit(int(found[1].keys[found[2]]), self.moment.tag)

    def _slide(self, at: int) -> None:
        if self.moment:
            self.record_requested.emit(int(self.moment.own.keys[at]), self.moment.tag)

    def _pick_tag(self, at: int) -> None:
        if self._summaries and self.moment:
            tag = list(self._summaries.tags)[at]
            own, place = self.moment.own, self.moment.at
            one = _nearest(self._summaries.tags[tag], int(own.keys[place]))[0]
            same_step = np.abs(one.steps - own.steps[place]).argmin()
            self.record_requested.emit(int(one.keys[same_step]), tag)
