"""The controls of a composite: a band and its levels for each of red, green and blue."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import isfinite

from PySide6.QtWidgets import QGridLayout, QLineEdit, QWidget

from viewer.content.images.render import Levels
from viewer.content.overrides import Band
from viewer.content.summaries import short_text
from viewer.core.formatting import printable
from viewer.ui.panes.base import Picker, configured, tool
from viewer.ui.widgets.labels import plain_label
from viewer.ui.widgets.theme import MARGIN


class LevelFields:
    """The lowest and the highest level, to be typed."""

    def __init__(self, on_change: Callable[[Levels], object], say: Callable[[str], object]) -> None:
        self._on_change, self._say = on_change, say
        self.low, self.high = self._both = [
            configured(QLineEdit(), accessibleName=name, toolTip=name, maximumWidth=90)
            for name in ("Lowest level", "Highest level")
        ]
        for edit in self._both:
            edit.editingFinished.connect(self._take)

    def show_levels(self, levels: Levels) -> None:
        for edit, level in zip(self._both, levels, strict=True):
            if not edit.isModified():
                edit.setText(short_text(float(level), 5))

    def _take(self) -> None:
        if not (self.low.isModified() or self.high.isModified()):
            return
        try:
            levels: Levels = float(self.low.text()), float(self.high.text())
        except ValueError:
            levels = (0, 0)
        for edit in self._both:
            edit.setModified(False)
        if all(map(isfinite, levels)) and levels[0] < levels[1]:
            self._on_change(levels)
        else:
            self._say("Levels are two numbers, the lower one on the left.")


class BandRows(QWidget):
    def __init__(
        self, on_change: Callable[[tuple[Band, ...]], object], say: Callable[[str], object]
    ) -> None:
        super().__init__()
        self._on_change = on_change
        self._offered: list[Band] = []
        self._bands: tuple[Band, ...] = ()
        self.pickers: list[Picker] = []
        self.fields: list[LevelFields] = []
        grid = QGridLayout(self)
        grid.setContentsMargins(MARGIN, 3, MARGIN, 0)
        grid.setVerticalSpacing(2)
        grid.setColumnStretch(1, 1)
        for row, name in enumerate(("Red", "Green", "Blue")):
            picker = Picker(f"The band for {name.lower()}", partial(self._pick, row), 6)
            fields = LevelFields(partial(self._level, row), say)
            auto = tool(
                "Auto", "Choose the levels from the values", partial(self._level, row, None)
            )
            parts = plain_label(name, muted=True), picker, fields.low, fields.high, auto
            for column, part in enumerate(parts):
                grid.addWidget(part, row, column)
            self.pickers.append(picker)
            self.fields.append(fields)

    def show_bands(
        self, offered: list[Band], bands: tuple[Band, ...], levels: list[Levels]
    ) -> None:
        plain = [replace(one, levels=None) for one in bands]
        self._bands, self._offered = bands, list(dict.fromkeys(offered + plain))
        names = [
            printable(one.feature) if one.index is None else f"Band {one.index}"
            for one in self._offered
        ]
        for picker, band in zip(self.pickers, plain, strict=True):
            picker.offer(names, self._offered.index(band))
        for fields, one in zip(self.fields, levels, strict=False):
            fields.show_levels(one)

    def _pick(self, row: int, at: int) -> None:
        self._put(row, self._offered[at])

    def _level(self, row: int, levels: Levels | None) -> None:
        self._put(row, replace(self._bands[row], levels=levels))

    def _put(self, row: int, band: Band) -> None:
        self._bands = (*self._bands[:row], band, *self._bands[row + 1 :])
        self._on_change(self._bands)
