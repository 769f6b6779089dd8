"""Which axes are shown, and a slider for each of the others and for frames."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QSignalBlocker, QSize, Qt, Signal
from PySide6.QtWidgets import QDoubleSpinBox, QSizePolicy, QSlider, QVBoxLayout, QWidget

from viewer.content.arrays.slicing import Slicing
from viewer.ui.panes.base import Picker, configured, strip, tool
from viewer.ui.widgets import theme
from viewer.ui.widgets.labels import plain_label

ITEMS = -1  # in place of an axis: the frames, clips or strings of a value
_SLIDER_STEPS = 1 << 30
_MOST_SLIDERS = 8


class Slider(QWidget):
    def __init__(self, on_move: Callable[[int], object], on_play: Callable[[], object]) -> None:
        super().__init__()
        self.axis, self.count, self._on_move = ITEMS, 1, on_move
        self.title = plain_label(muted=True)
        self.play = tool("", "Play", on_play, True)
        self.play.setAccessibleName("Play")
        self.play.setIconSize(QSize(14, 14))
        self.slider = configured(
            QSlider(Qt.Orientation.Horizontal), focusPolicy=Qt.FocusPolicy.TabFocus
        )
        # An integer spin box ends at 2³¹.
        self.number = configured(QDoubleSpinBox(decimals=0), keyboardTracking=False)
        self.slider.valueChanged.connect(self._slide)
        self.number.valueChanged.connect(lambda value: on_move(int(value)))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(strip(self.title, self.play, self.slider, self.number, top=0))

    def _slide(self, value: int) -> None:
        self._on_move(value * (self.count - 1) // max(self.slider.maximum(), 1))

    def show_place(self, title: str, count: int, at: int) -> None:
        self.count = count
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
        slicing: Slicing | None,
        choosable: bool,
        items: tuple[str, int, int],
        first_axis: str,
    ) -> None:
        """`items` has their noun, their count and the one in view. `first_axis` may name it."""
        self._slicing = slicing
        rows = [(ITEMS, *items)] if items[1] > 1 else []
        for axis in slicing.sliding[:_MOST_SLIDERS] if slicing else []:
            assert slicing
            title = first_axis if first_axis and not axis else f"Axis {axis}"
            rows.append((axis, title, slicing.shape[axis], slicing.index[axis]))
        while len(self.sliders) < len(rows):
            self._add_slider()
        for place, slider in enumerate(self.sliders):
            slider.setVisible(place < len(rows))
            if place < len(rows):
                slider.axis, title, count, at = rows[place]
                slider.show_place(title, count, at)
        choosable = choosable and slicing is not None and sum(n > 1 for n in slicing.shape) > 1
        self._axes_row.setVisible(choosable)
        if choosable and slicing:
            self._offer_axes(slicing)
        self.setVisible(bool(rows) or choosable)

    def show_playing(self, axis: int | None) -> None:
        for slider in self.sliders:
            slider.play.setChecked(slider.axis == axis)
            slider.play.setIcon(theme.icon("pause" if slider.axis == axis else "play"))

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
