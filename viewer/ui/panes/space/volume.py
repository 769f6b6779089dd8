"""The volume pane: three slices that cross at one place."""

from dataclasses import dataclass, replace
from functools import partial
from math import floor

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QCheckBox, QGridLayout, QSlider, QVBoxLayout, QWidget

from viewer.content.annotations.aligned import aligned_mask
from viewer.content.annotations.masks import Mask
from viewer.content.arrays.slicing import Plane, Slicing, read_plane
from viewer.content.arrays.volume import cuts_through, volume_axes
from viewer.content.images.colours import CLASSES, object_colour
from viewer.content.images.render import Display, Levels, automatic_levels, render, shown_values
from viewer.content.images.thumbnails import MASK_OPACITY
from viewer.content.summaries import short_text
from viewer.content.value_view import Focus
from viewer.core.formatting import printable
from viewer.ui.panes.base import BuiltInView, PerFeature, Readout, configured, strip, tool
from viewer.ui.panes.contract import Subject
from viewer.ui.panes.image.bands import LevelFields
from viewer.ui.widgets.canvas import Canvas
from viewer.ui.widgets.labels import plain_label
from viewer.ui.widgets.raster import Raster, area_of, raster_of

_SIDE = 1024
_LINE_COLOURS = [QColor(*object_colour(number), 190) for number in (4, 6, 8)]


@dataclass(frozen=True, slots=True)
class Cut:
    slicing: Slicing
    plane: Plane
    mask: Mask | None


@dataclass(frozen=True, slots=True)
class Crossing:
    """`place` has an index on each of the `axes`, and the other lists a slice across each."""

    focus: Focus
    axes: list[int]
    place: list[int]
    cuts: list[Cut]
    rasters: list[tuple[Raster, Raster | None]]
    levels: Levels


class CutCanvas(Canvas):
    """The left button moves the crossing; the others pan."""

    picked = Signal(object)  # a QPointF in the picture

    def __init__(self) -> None:
        super().__init__()
        self.lines: list[tuple[QLineF, QColor]] = []

    def _pick(self, event: QMouseEvent) -> bool:
        if left := event.buttons() == Qt.MouseButton.LeftButton:
            self.picked.emit(self._to_picture().map(event.position()))
        return left

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pick(event)
        super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not self._pick(event):
            super().mouseMoveEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self) as painter:
            for line, colour in self.lines:
                painter.setPen(colour)
                painter.drawLine(self.to_widget().map(line))


class VolumeView(BuiltInView):
    sliced, has_axes = True, False

    def __init__(self) -> None:
        super().__init__()
        self.crossing: Crossing | None = None
        self._places: PerFeature[dict[int, int]] = PerFeature({})
        self._levels: PerFeature[Levels | None] = PerFeature(None)
        self.canvases = [CutCanvas() for _ in range(3)]
        self.sliders = [QSlider(Qt.Orientation.Horizontal) for _ in range(3)]
        self.titles = [plain_label(muted=True) for _ in range(3)]
        self.readout = Readout()
        self.fields = LevelFields(self._set_levels, self.readout.say)
        self.mask_switch = configured(QCheckBox("Mask"), checked=True)
        self.mask_switch.toggled.connect(self._show_masks)
        auto = tool("Auto", "Choose the levels from the slices", lambda: self._set_levels(None))
        title = plain_label("Levels", muted=True)
        self.add_controls(
            strip(title, self.fields.low, self.fields.high, auto, None, self.mask_switch)
        )
        self._grid, self._cells = QGridLayout(), [self._make_cell(at) for at in range(3)]
        self._grid.setSpacing(2)
        self._wide: bool | None = None
        self.column.addLayout(self._grid, 1)
        self.add_controls(strip(self.readout))
        self.commands = {"mask": self.mask_switch.click} | {
            name: partial(self._on_all, name.replace(" ", "_"))
            for name in ("fit", "actual size", "zoom in", "zoom out")
        }
        self._arrange()

    def _make_cell(self, at: int) -> QWidget:
        cell, slider = QWidget(), self.sliders[at]
        slider.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        slider.valueChanged.connect(partial(self._slide, at))
        self.canvases[at].picked.connect(partial(self._pick, at))
        layout = QVBoxLayout(cell)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.canvases[at], 1)
        layout.addWidget(strip(self.titles[at], slider))
        return cell

    def _arrange(self) -> None:
        """Side by side in a wide pane; otherwise the first above the other two."""
        if (wide := self.width() > 1.5 * self.height()) == self._wide:
            return
        self._wide = wide
        spans = [(0, 0, 2, 1), (0, 1, 2, 1), (0, 2, 2, 1)]
        if not wide:
            spans = [(0, 0, 1, 2), (1, 0, 1, 1), (1, 1, 1, 1)]
        for at, (cell, span) in enumerate(zip(self._cells, spans, strict=True)):
            self._grid.removeWidget(cell)
            self._grid.addWidget(cell, *span)
            self._grid.setColumnStretch(at, int(wide or at < 2))
            self._grid.setRowStretch(at, int(at < 2))

    def resizeEvent(self, event: object) -> None:
        self._arrange()

    def _on_all(self, method: str) -> None:
        for canvas in self.canvases:
            getattr(canvas, method)()

    def prepare(self, subject: Subject) -> Crossing:
        focus, last = subject.focus, self.crossing
        slicing, chosen = focus.slicing, self._places.get(focus)
        axes = volume_axes(slicing, focus.content.stepped)
        sizes = [slicing.shape[axis] for axis in axes]
        place = [min(chosen.get(axis, n // 2), n - 1) for axis, n in zip(axes, sizes, strict=True)]
        same = last is not None and last.focus.content is focus.content
        kept = {one.slicing: one for one in last.cuts} if last and same else {}
        cuts = [kept.get(one) or _read(focus, one) for one in cuts_through(slicing, axes, place)]
        display = Display(focus.look.colour_map, bgr=focus.look.bgr)
        shown = [shown_values(one.plane.values, display) for one in cuts]
        together = np.concatenate([one.reshape(1, -1, *one.shape[2:]) for one in shown], axis=1)
        levels = self._levels.get(focus) or automatic_levels(together)
        display = replace(display, levels=levels)
        if any(one.plane.reduced for one in cuts):
            focus.notes.append("Reduced: some values are passed over. The Image pane shows all.")
        rasters = [_rasters(one, display, focus.reading.default_map(focus.name)) for one in cuts]
        return Crossing(focus, axes, place, cuts, rasters, levels)

    def display(self, crossing: Crossing) -> None:
        self.crossing, self.taken_axes = crossing, tuple(crossing.axes)
        for at, cut in enumerate(crossing.cuts):
            canvas, slider, axis = self.canvases[at], self.sliders[at], crossing.axes[at]
            height, width = cut.slicing.height, cut.slicing.width
            down, along = (one for one in range(3) if one != at)
            y, x = crossing.place[down] + 0.5, crossing.place[along] + 0.5
            canvas.lines = [
                (QLineF(0, y, width, y), _LINE_COLOURS[down]),
                (QLineF(x, 0, x, height), _LINE_COLOURS[along]),
            ]
            picture, canvas.tint = crossing.rasters[at]
            canvas.show_picture(picture, (height, width))
            self.titles[at].setText(f"Axis {axis}: {crossing.place[at]:,}")
            with QSignalBlocker(slider):
                slider.setAccessibleName(f"Axis {axis}")
                slider.setMaximum(min(cut.slicing.shape[axis] - 1, 1 << 30))
                if not slider.isSliderDown():
                    slider.setValue(crossing.place[at])
        self.fields.show_levels(crossing.levels)
        self.mask_switch.setVisible(any(one.mask for one in crossing.cuts))
        self._show_masks()
        self.readout.say(_describe(crossing))

    def _show_masks(self) -> None:
        for canvas in self.canvases:
            canvas.tint_opacity = MASK_OPACITY * self.mask_switch.isChecked()
            canvas.update()

    def _slide(self, at: int, index: int) -> None:
        if self.crossing:
            self._move({self.crossing.axes[at]: index})

    def _pick(self, at: int, point: QPointF) -> None:
        if self.crossing:
            rows, columns = self.crossing.cuts[at].slicing.shown[:2]
            self._move({rows: max(floor(point.y()), 0), columns: max(floor(point.x()), 0)})

    def _move(self, to: dict[int, int]) -> None:
        if self.crossing:
            self._places.set(self.crossing.focus, self._places.get(self.crossing.focus) | to)
            self.outdated.emit()

    def _set_levels(self, levels: Levels | None) -> None:
        if self.crossing:
            self._levels.set(self.crossing.focus, levels)
            self.outdated.emit()


def _read(focus: Focus, slicing: Slicing) -> Cut:
    mask = aligned_mask(focus.reading, focus.name, slicing)
    return Cut(slicing, read_plane(focus.item, slicing, _SIDE), mask)


def _rasters(cut: Cut, display: Display, default_map: str) -> tuple[Raster, Raster | None]:
    rendered = render(cut.plane.values, display, None, default_map)
    picture = raster_of(rendered.pixels, area_of(cut.plane), rendered.colour_map != CLASSES)
    area = QRectF(0, 0, cut.slicing.width, cut.slicing.height)
    return picture, raster_of(cut.mask.colours(), area) if cut.mask else None


def _describe(crossing: Crossing) -> str:
    """The value, and the class, where the slices cross."""
    cut, (depth, row, column) = crossing.cuts[0], crossing.place
    if (found := cut.plane.value_at(row, column)) is None:
        return ""
    row, column, value = found
    text = f"[{depth}, {row}, {column}]    "
    text += ", ".join(short_text(one, 7) for one in np.atleast_1d(value))
    if (mask := cut.mask) and mask.ids.ndim == 2:
        height, width = mask.ids.shape
        under = mask.ids[row * height // cut.slicing.height, column * width // cut.slicing.width]
        if under:
            labels = crossing.focus.reading.labels(mask.name)
            text += f"    class {under} {printable((labels and labels.name_of(under)) or '')}"
    return text.rstrip()
