"""Steps a slider of the slice bar: once, or on and on."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer

from viewer.ui.preview.slice_bar import ITEMS

if TYPE_CHECKING:
    from viewer.ui.preview.preview import Preview

_FRAME_MS = 100


class Player(QObject):
    """`axis` is the one that is playing. Where none is given, the first slider's is meant."""

    def __init__(self, preview: "Preview") -> None:
        super().__init__(preview)
        self._preview = preview
        self.axis: int | None = None
        self._timer = QTimer(self, interval=_FRAME_MS)
        self._timer.timeout.connect(self._play_on)

    def counts(self) -> dict[int, int]:
        """How many places each slider has."""
        sliders = self._preview.slice_bar.sliders if self._preview.answer else []
        return {one.axis: one.count for one in sliders if not one.isHidden()}

    def step(self, by: int, axis: int | None = None) -> None:
        """It goes round at the ends."""
        counts, now = self.counts(), self._preview.position
        axis = next(iter(counts), None) if axis is None else axis
        if axis is not None and axis in counts:
            at = min(now.item if axis == ITEMS else now.index.get(axis, 0), counts[axis] - 1)
            self._preview.slide(axis, (at + by) % counts[axis])

    def toggle(self, axis: int | None = None) -> None:
        axis = next(iter(self.counts()), None) if axis is None else axis
        self.axis = None if self.axis == axis else axis
        self._preview.slice_bar.show_playing(self.axis)
        if self.axis is None:
            self._timer.stop()
        else:
            self._timer.start()

    def _play_on(self) -> None:
        if self.axis not in self.counts() or not self._preview.isVisible():
            self.toggle(self.axis)
        elif not self._preview.busy:
            self.step(1, self.axis)
