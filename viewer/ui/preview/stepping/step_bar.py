"""The cursor that all panes follow, with play and its speed."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt

from viewer.ui.panes.base import Picker
from viewer.ui.preview.stepping.player import SPEEDS, USUAL_SPEED, Player
from viewer.ui.preview.stepping.slice_bar import STEPS, Slider
from viewer.ui.widgets.labels import plain_label

if TYPE_CHECKING:
    from viewer.content.media.clip import Clip


class StepBar(Slider):
    def __init__(self, player: Player, on_move: Callable[[int], object]) -> None:
        speeds, time = Picker("Steps a second", lambda at: self._pick(at)), plain_label(muted=True)
        super().__init__(on_move, lambda: player.toggle(STEPS), time, speeds)
        self.axis, self.speeds, self.time = STEPS, speeds, time
        self._player, self._speed, self._timed = player, USUAL_SPEED, False
        time.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.show_time(None, 0)
        self.setContentsMargins(0, 3, 0, 0)
        self.slider.setAccessibleName("Step")
        self.hide()

    def show_steps(self, noun: str, count: int, step: int) -> None:
        self.count = count
        if count > 1:
            self.show_place(noun, count, min(step, count - 1))
        self.setVisible(count > 1)

    def show_time(self, clip: "Clip | None", step: int) -> None:
        """A video has the time of its frame, and its own pace among the speeds."""
        self._timed = clip is not None
        if clip and clip.video:
            widest = self.time.fontMetrics().horizontalAdvance(f"{clip.seconds:.2f} s")
            self.time.setMinimumWidth(widest + 2)
            self.time.setText(f"{clip.video.times[step]:.2f} s")
        self.time.setVisible(self._timed)
        if not self.speeds.view().isVisible():  # the user is choosing
            own = self._timed and self._player.real_time
            texts = [f"{one}/s" for one in SPEEDS] + ["Real time"] * self._timed
            self.speeds.offer(texts, len(SPEEDS) if own else SPEEDS.index(self._speed))

    def _pick(self, at: int) -> None:
        if self._timed:
            self._player.real_time = at == len(SPEEDS)
        if at < len(SPEEDS):
            self._speed = SPEEDS[at]
            self._player.set_speed(self._speed)
