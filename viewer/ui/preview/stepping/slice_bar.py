"""Which axes are shown, and a slider for each of the others and for the items of a list."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QDoubleSpinBox, QSizePolicy, QSlider, QStyle, QVBoxLayout, QWidget

from viewer.content.arrays.slicing import Slicing
from viewer.content.model import IMAGE
from viewer.content.value_view import Focus
from viewer.ui.panes.base import Picker, configured, strip, tool
from viewer.ui.widgets import theme
from viewer.ui.widgets.labels import plain_label

# In place of an axis: the clips or strings of a value, and the cursor that all panes share.
ITEMS, STEPS = -1, -2
_SLIDER_STEPS = 1 << 30
_MOST_SLIDERS = 8


class _Scrubber(QSlider):
    def mousePressEvent(self, event: QMouseEvent) -> None:
        """The handle comes to the pointer, so that a drag can start anywhere."""
        handle = self.style().pixelMetric(QStyle.PixelMetric.PM_SliderLength)
        along, span = round(event.position().x() - handle / 2), self.width() - handle
        self.setValue(QStyle.sliderValueFromPosition(0, self.maximum(), along, span))
        super().mousePressEvent(event)


class Slider(QWidget):
    """`at` is where it was last sent, which may not be drawn yet. `beside` goes at its end."""

    def __init__(
        self, on_move: Callable[[int], object], on_play: Callable[[], object], *beside: QWidget
    ) -> None:
        super().__init__()
        self.axis, self.count, self.at, self._on_move = ITEMS, 1, 0, on_move
        self._playing: bool | None = None
        self.title = plain_label(muted=True)
        self.play = tool("", "Play", on_play, True)
        self.play.setAccessibleName("Play")
        self.play.setIconSize(QSize(14, 14))
        self.slider = configured(
            _Scrubber(Qt.Orientation.Horizontal), focusPolicy=Qt.FocusPolicy.TabFocus
        )
        # An integer spin box ends at 2³¹.
        self.number = configured(QDoubleSpinBox(decimals=0), keyboardTracking=False)
        self.slider.valueChanged.connect(self._slide)
        self.number.valueChanged.connect(lambda value: self.go_to(int(value)))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(strip(self.title, self.play, self.slider, self.number, *beside, top=0))

    def _slide(self, value: int) -> None:
        self.go_to(value * (self.count - 1) // max(self.slider.maximum(), 1))

    def go_to(self, at: int) -> None:
        self.at = at
        self._on_move(at)

    def show_playing(self, axis: int | None) -> None:
        if self.play.isChecked() != (playing := self.axis == axis) or self._playing != playing:
            self._playing = playing
            self.play.setChecked(playing)
            self.play.setIcon(theme.icon("pause" if playing else "play"))

    def show_place(self, title: str, count: int, at: int) -> None:
        self.count, self.at = count, at
        self.title.setText(title)
        with QSignalBlocker(self.slider), QSignalBlocker(self.number):
            self.slider.setMaximum(min(count - 1, _SLIDER_STEPS))
            if not self.slider.isSliderDown():
                self.slider.setValue(at * self.slider.maximum() // (count - 1))
            self.number.setMaximum(count - 1)
            self.number.setSuffix(f" / {count - 1}")
            self.number.setValue(at)


class SliceBar(QWidget):
    axes_picked = Signal(object)  # rows, columns and colour, with -1 for none
    moved = Signal(int, object)  # an axis or ITEMS, and the index on it
    play_toggled = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self._slicing: Slicing | None = None
        self._offered: list[list[int]] = [[], [], []]
        self.sliders: list[Slider] = []
        names = ("Rows", "Columns", "Colour")
        self.pickers = [
            Picker(f"The axis for {name.lower()}", partial(self._pick, role), 5)
            for role, name in enumerate(names)
        ]
        self._titles = [plain_label(name, muted=True) for name in names]
        pairs = zip(self._titles, self.pickers, strict=True)
        self._axes_row = strip(*(part for pair in pairs for part in pair), top=0)
        for picker in self.pickers:
            picker.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(0, 0, 0, 0)
        self._column.setSpacing(0)
        self._column.addWidget(self._axes_row)

    def show_slicing(
        self,
        focus: Focus,
        slicing: Slicing | None,
        sliced: bool,
        choosable: bool,
        taken: tuple[int, ...],
    ) -> None:
        """What follows the cursor, or is `taken` by the pane, gets no slider here."""
        self._slicing, content = slicing, focus.content
        rows = []
        if sliced and content.item_count > 1 and not focus.steps:
            rows.append((ITEMS, "Item", content.item_count, focus.number))
        for axis in slicing.sliding[:_MOST_SLIDERS] if slicing else []:
            assert slicing
            if axis not in taken and (axis or not focus.steps or content.array is None):
                rows.append((axis, f"Axis {axis}", slicing.shape[axis], slicing.index[axis]))
        while len(self.sliders) < len(rows):
            self._add_slider()
        for place, slider in enumerate(self.sliders):
            slider.setVisible(place < len(rows))
            if place < len(rows):
                slider.axis, title, count, at = rows[place]
                slider.show_place(title, count, at)
        choosable = choosable and slicing is not None and sum(n > 1 for n in slicing.shape) > 1
        choosable = choosable and content.kind != IMAGE and focus.item.lengths is None
        self._axes_row.setVisible(choosable)
        if choosable and slicing:
            self._offer_axes(slicing)
        self.setVisible(bool(rows) or choosable)

    def show_playing(self, axis: int | None) -> None:
        for slider in self.sliders:
            slider.show_playing(axis)

    def _add_slider(self) -> None:
        slider: Slider = Slider(
            lambda at: self.moved.emit(slider.axis, at), lambda: self.play_toggled.emit(slider.axis)
        )
        self.sliders.append(slider)
        self._column.addWidget(slider)

    def _offer_axes(self, slicing: Slicing) -> None:
        long = [axis for axis, size in enumerate(slicing.shape) if size > 1]
        colours = [axis for axis in long if slicing.shape[axis] in (3, 4) and len(long) > 2]
        self._offered = [long, [*long, -1], [*colours, -1] if colours else []]
        word = "" if colours else "axis "  # three pickers leave no room for it
        current = (slicing.rows, slicing.columns, slicing.colour)
        for picker, title, axes, axis in zip(
            self.pickers, self._titles, self._offered, current, strict=True
        ):
            texts = ["none" if one < 0 else f"{word}{one} ({slicing.shape[one]:,})" for one in axes]
            picker.offer(texts, axes.index(axis) if axis in axes else len(axes) - 1)
            title.setVisible(bool(axes))

    def _pick(self, role: int, at: int) -> None:
        if slicing := self._slicing:
            self.axes_picked.emit(slicing.axes_with(role, self._offered[role][at]))
