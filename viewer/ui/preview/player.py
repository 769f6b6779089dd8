"""Moves the step cursor, or a slider of a slice: once, or on and on."""

from collections.abc import Callable

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from viewer.ui.preview.slice_bar import Slider

SPEEDS = (1, 2, 5, 10, 15, 30, 60)  # steps a second
USUAL_SPEED = 10


class Player(QObject):
    """`axis` is the one that is playing. Where none is given, the first slider's is meant.

    No step is skipped: one that is due waits until the last is `drawn`.
    """

    toggled = Signal()

    def __init__(
        self, parent: QObject, sliders: Callable[[], list[Slider]], drawn: Callable[[], bool]
    ) -> None:
        super().__init__(parent)
        self._sliders, self._drawn, self._due = sliders, drawn, False
        self.axis: int | None = None
        self._timer = QTimer(self, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)
        self.set_speed(USUAL_SPEED)

    @property
    def able(self) -> bool:
        return bool(self._sliders())

    def set_speed(self, speed: int) -> None:
        self._timer.setInterval(1000 // speed)

    def _slider(self, axis: int | None) -> Slider | None:
        return next((one for one in self._sliders() if axis in (None, one.axis)), None)

    def step(self, by: int, axis: int | None = None) -> None:
        """It goes round at the ends."""
        if slider := self._slider(axis):
            slider.go_to((slider.at + by) % slider.count)

    def toggle(self, axis: int | None = None) -> None:
        slider = self._slider(axis)
        self._play(None if slider is None or slider.axis == self.axis else slider.axis)

    def stop(self) -> None:
        self._play(None)

    def _play(self, axis: int | None) -> None:
        self.axis, self._due = axis, False
        if axis is None:
            self._timer.stop()
        else:
            self._timer.start()
        self.toggled.emit()

    def _tick(self) -> None:
        self._due = True
        self.catch_up()

    def catch_up(self) -> None:
        if self._due and self._drawn():
            self._due = False
            if self._slider(self.axis):
                self.step(1, self.axis)
            else:
                self.stop()
