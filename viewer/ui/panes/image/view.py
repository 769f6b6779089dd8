"""The image pane."""

from dataclasses import replace
from math import ceil, floor
from typing import Any

from PySide6.QtCore import QPointF, Qt
from PySide6.QtWidgets import QCheckBox, QSlider

from viewer.content.arrays.slicing import Plane
from viewer.content.images.colours import COLOUR_MAPS, PALETTE
from viewer.content.images.composite import band_axis, first_choice
from viewer.content.images.render import COMPLEX_PARTS, Display
from viewer.content.images.thumbnails import MASK_OPACITY
from viewer.content.model import IMAGE
from viewer.content.overrides import Band
from viewer.content.value_view import Focus
from viewer.ui.jobs.lane import Lane
from viewer.ui.jobs.pending import Delay
from viewer.ui.panes.base import BuiltInView, PerFeature, Picker, Readout, configured, strip, tool
from viewer.ui.panes.contract import Subject
from viewer.ui.panes.image.bands import BandRows, LevelFields
from viewer.ui.panes.image.drawing import Drawing, draw
from viewer.ui.widgets.annotations import Annotations
from viewer.ui.widgets.canvas import Canvas
from viewer.ui.widgets.colour_bar import ScaleBar
from viewer.ui.widgets.labels import plain_label, tooltip
from viewer.ui.widgets.raster import Raster

_STRETCHED_FROM = 8  # a spectrogram or a long table has no true aspect
_DETAIL_MS = 60


class ImageView(BuiltInView):
    sliced = True

    def __init__(self) -> None:
        super().__init__()
        self.drawing: Drawing | None = None
        self._displays, self._histogram = PerFeature(Display()), False
        self._detail: Plane | None = None
        self._cursor: QPointF | None = None
        self._lane = Lane(self)
        self._detail_timer = Delay(self, self._read_detail, _DETAIL_MS)
        self.canvas, self.scale_bar = Canvas(), ScaleBar()
        self.readout, self.zoom = Readout(), plain_label(muted=True)
        self.band_rows: BandRows | None = None
        self._make_controls()
        for part in (self.canvas, self.scale_bar, self._level_row, self._overlay_row):
            self.column.addWidget(part, int(part is self.canvas))
        self.add_controls(strip(self.readout, self.zoom))
        self.canvas.hovered.connect(self._hover)
        self.canvas.moved.connect(self._note_move)
        self.scale_bar.levels_dragged.connect(lambda levels: self._change(levels=levels))
        self.commands = {
            "fit": self.canvas.fit,
            "actual size": self.canvas.actual_size,
            "zoom in": self.canvas.zoom_in,
            "zoom out": self.canvas.zoom_out,
            "levels": self.levels.click,
            "composite": self.composite.click,
            **{name: box.click for name, box in self.switches.items()},
        }

    def _make_controls(self) -> None:
        self.channels = Picker("Colour order, or one channel", self._pick_channel)
        self.maps = Picker("Colour map", self._pick_map)
        self.parts = Picker(
            "Part of the complex values", lambda at: self._change(part=COMPLEX_PARTS[at])
        )
        self.levels = tool(
            "Levels", "Set black and white on a histogram", self._toggle_levels, True
        )
        self.composite = tool(
            "Composite", "Show three bands as red, green and blue", self._toggle_composite, True
        )
        fit = tool("Fit", "Show all of it (or double-click)", self.canvas.fit)
        actual = tool("1:1", "One pixel for each of the screen's", self.canvas.actual_size)
        self.add_controls(
            strip(
                self.channels, self.parts, self.maps, self.levels, self.composite, None, fit, actual
            )
        )
        self._fields = LevelFields(lambda levels: self._change(levels=levels), self.readout.say)
        self.low, self.high = self._fields.low, self._fields.high
        automatic = tool(
            "Auto", "Choose the levels from the values", lambda: self._change(levels=None)
        )
        self._level_row = strip(self.low, None, automatic, None, self.high, top=0)
        names = ("boxes", "names", "keypoints", "mask")
        self.switches = {name: configured(QCheckBox(name.title()), checked=True) for name in names}
        self.opacity = configured(QSlider(Qt.Orientation.Horizontal), toolTip="Opacity of the mask")
        self.opacity.setRange(0, 100)
        self.opacity.setValue(round(MASK_OPACITY * 100))
        self.opacity.setMaximumWidth(110)
        self.opacity.valueChanged.connect(self._show_overlays)
        for box in self.switches.values():
            box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            box.toggled.connect(self._show_overlays)
        self._overlay_row = strip(*self.switches.values(), self.opacity, None, bottom=0)

    def display_for(self, focus: Focus) -> Display:
        look = focus.look
        return replace(self._displays.get(focus), colour_map=look.colour_map, bgr=look.bgr)

    def prepare(self, subject: Subject) -> Drawing:
        drawing = draw(subject.focus, self.display_for(subject.focus), self._histogram)
        subject.focus.notes += drawing.overlays.notes
        if (plane := drawing.plane).reduced:
            steps = f"{plane.rows.step:,}×{plane.columns.step:,}"
            subject.focus.notes.append(f"Reduced: one of each {steps} values. Zoom in to see all.")
        return drawing

    def display(self, drawing: Drawing) -> None:
        self.drawing, self._detail = drawing, None
        self._lane.cancel()
        self._show_controls(drawing)
        self._show_bands(drawing)
        self.scale_bar.show_scale(drawing.scale)
        self._show_overlays()
        self.canvas.tint = drawing.tint
        stretch = drawing.focus.content.kind != IMAGE and max(drawing.size) > _STRETCHED_FROM * min(
            drawing.size
        )
        self.aspect = None if stretch else drawing.size[1] / drawing.size[0]
        self.canvas.margin = 0 if self.compact else 5
        self.canvas.show_picture(drawing.raster, drawing.size, stretch)
        self._hover(self._cursor)
        self._note_move()

    def _show_controls(self, drawing: Drawing) -> None:
        display, values, overlays = drawing.display, drawing.plane.values, drawing.overlays
        count = values.shape[2] if values.ndim == 3 and not drawing.composite else 0
        orders = ["Grey + alpha"] if count == 2 else ["RGB", "BGR"]
        singles = [f"Channel {number}" for number in range(count)]
        at = (
            int(display.bgr and count > 2)
            if display.channel is None
            else len(orders) + min(display.channel, count - 1)
        )
        self.channels.offer(orders + singles if count else [], at)
        maps = [PALETTE] * (drawing.palette is not None) + list(COLOUR_MAPS)
        shown = drawing.rendered.colour_map
        self.maps.offer(
            maps if shown or drawing.palette is not None else [],
            maps.index(shown) if shown in maps else 0,
        )
        self.parts.offer(
            COMPLEX_PARTS * (values.dtype.kind == "c"), COMPLEX_PARTS.index(display.part)
        )
        adjustable = drawing.scale.counts is not None
        self.levels.setEnabled(adjustable or not self._histogram)
        self._level_row.setVisible(adjustable)
        if adjustable:
            self._fields.show_levels(drawing.rendered.levels)
        there = {
            "boxes": bool(overlays.boxes),
            "names": any(box.text for box in overlays.boxes),
            "keypoints": bool(overlays.points),
            "mask": overlays.mask is not None,
        }
        for name, box in self.switches.items():
            box.setVisible(there[name])
        self.opacity.setVisible(there["mask"])
        self._overlay_row.setVisible(any(there.values()) and not self.compact)

    def _show_overlays(self) -> None:
        if drawing := self.drawing:
            on = {name: box.isChecked() for name, box in self.switches.items()}
            boxes, points = drawing.overlays.boxes, drawing.overlays.points
            self.canvas.marks = Annotations(
                boxes if on["boxes"] else [],
                points if on["keypoints"] else [],
                on["names"],
                drawing.singled,
            )
            self.canvas.tint_opacity = self.opacity.value() / 100 * on["mask"]
            self.canvas.update()

    def _change(self, **changes: Any) -> None:
        if self.drawing:
            focus = self.drawing.focus
            self._displays.set(focus, replace(self._displays.get(focus), **changes))
            self.outdated.emit()

    def _pick_channel(self, at: int) -> None:
        if self.drawing:
            orders = self.channels.count() - self.drawing.plane.values.shape[2]
            look = self.drawing.focus.look
            self._change(channel=None if at < orders else at - orders)
            if at < orders and look.bgr != bool(at):
                self.look_changed.emit(replace(look, bgr=bool(at)))

    def _pick_map(self, at: int) -> None:
        if self.drawing:
            self.look_changed.emit(
                replace(self.drawing.focus.look, colour_map=self.maps.itemText(at))
            )

    def _toggle_levels(self) -> None:
        self._histogram = self.levels.isChecked()
        self.outdated.emit()

    def _show_bands(self, drawing: Drawing) -> None:
        focus, bands = drawing.focus, drawing.focus.look.bands
        able = bool(bands) or len(drawing.offered) >= 3
        self.composite.setVisible(able)
        self.composite.setEnabled(able)
        self.composite.setChecked(bool(bands))
        self.levels.setVisible(drawing.composite is None)
        own = drawing.composite and all(one.index is not None for one in bands)
        axis = band_axis(focus.content, drawing.slicing) if own else None
        self.taken_axes = () if axis is None else (axis,)
        if bands and not self.compact:
            if self.band_rows is None:
                self.band_rows = BandRows(self._set_bands, self.readout.say)
                self.column.insertWidget(self.column.indexOf(self._level_row), self.band_rows)
            self.band_rows.show_bands(drawing.offered, bands, drawing.band_levels)
        if self.band_rows:
            self.band_rows.setVisible(bool(bands))

    def _toggle_composite(self) -> None:
        if drawing := self.drawing:
            self._set_bands(() if drawing.focus.look.bands else first_choice(drawing.offered))

    def _set_bands(self, bands: tuple[Band, ...]) -> None:
        if self.drawing:
            self.look_changed.emit(replace(self.drawing.focus.look, bands=bands))

    def _hover(self, place: QPointF | None) -> None:
        self._cursor, drawing = place, self.drawing
        text = (
            drawing.describe(place.x(), place.y(), self._detail)
            if drawing and place is not None
            else ""
        )
        self.readout.say(text)
        self.canvas.setToolTip(tooltip(text) if self.compact else "")

    def _note_move(self) -> None:
        zoom = self.canvas.zoom
        self.zoom.setText(f"{zoom:.0%}" if zoom > 0.1 else f"{zoom:.1%}")
        if self.drawing and self.drawing.plane.reduced:
            self._detail_timer.restart()

    def _read_detail(self) -> None:
        if drawing := self.drawing:
            view, (height, width) = self.canvas.in_sight, drawing.size
            rows = range(max(floor(view.top()), 0), min(ceil(view.bottom()), height))
            columns = range(max(floor(view.left()), 0), min(ceil(view.right()), width))
            if 0 < len(rows) * len(columns) < height * width / 4:
                self._lane.submit(lambda: drawing.detail(rows, columns), self._show_detail)

    def _show_detail(self, detail: tuple[Plane, Raster]) -> None:
        self._detail = detail[0]
        self.canvas.show_detail(detail[1])
        self._hover(self._cursor)
