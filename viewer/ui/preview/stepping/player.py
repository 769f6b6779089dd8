"""Moves the step cursor, or a slider of a slice: once, or on and on."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from viewer.ui.preview.stepping.slice_bar import STEPS, Slider

if TYPE_CHECKING:
    from viewer.content.media.clip import Clip
    from viewer.ui.preview.stepping.video_clock import VideoClock

SPEEDS = (1, 2, 5, 10, 15, 30, 60)  # steps a second
USUAL_SPEED = 10
_VIDEO_TICK_MS = 8


class Player(QObject):
    """`axis` is the one that is playing. Where none is given, the first slider's is meant.

    No step is skipped: one that is due waits until the last is `drawn`. The exception is
    a `video` in `real_time`, which keeps its own pace.
    """

    toggled = Signal()
    muted = Signal(str)  # why a video's sound is not played

    def __init__(
        self,
        parent: QObject,
        sliders: Callable[[], list[Slider]],
        drawn: Callable[[], bool],
        video: Callable[[], "Clip | None"],
    ) -> None:
        super().__init__(parent)
        self._sliders, self._drawn, self._due = sliders, drawn, False
        self.axis: int | None = None
        self._video, self.real_time = video, True
        self.clock: VideoClock | None = None
        self._timer = QTimer(self, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._tick)
        self.set_speed(USUAL_SPEED)

    @property
    def able(self) -> bool:
        return bool(self._sliders())

    def set_speed(self, speed: int) -> None:
        self._interval = 1000 // speed
        self._timer.setInterval(self._interval)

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
        if self.clock:
            self.clock.stop()
        self._pace()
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
            if not (slider := self._slider(self.axis)):
                self.stop()
            elif not (clip := self._pace()):
                self.step(1, self.axis)
            elif (frame := self._video_clock().due(clip, slider.at)) != slider.at:
                slider.go_to(frame)

    def _pace(self) -> "Clip | None":
        """Set the timer for what is on screen, and give the video if that sets the pace."""
        clip = self._video() if self.real_time and self.axis == STEPS else None
        if self._timer.interval() != (interval := _VIDEO_TICK_MS if clip else self._interval):
            self._timer.setInterval(interval)
        if self.clock and not clip:
            self.clock.stop()
        return clip

    def _video_clock(self) -> "VideoClock":
        if self.clock is None:
            from viewer.ui.preview.stepping.video_clock import VideoClock

            self.clock = VideoClock(self)
            self.clock.speaker.refused.connect(self.muted)
        return self.clock
