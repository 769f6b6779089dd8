"""The cursor that all panes follow, with play and its speed."""

from collections.abc import Callable

from viewer.ui.panes.base import Picker
from viewer.ui.preview.player import SPEEDS, USUAL_SPEED, Player
from viewer.ui.preview.slice_bar import STEPS, Slider


class StepBar(Slider):
    def __init__(self, player: Player, on_move: Callable[[int], object]) -> None:
        speeds = Picker("Steps a second", lambda at: player.set_speed(SPEEDS[at]))
        super().__init__(on_move, lambda: player.toggle(STEPS), speeds)
        self.axis, self.speeds = STEPS, speeds
        speeds.offer([f"{one}/s" for one in SPEEDS], SPEEDS.index(USUAL_SPEED))
        self.setContentsMargins(0, 3, 0, 0)
        self.slider.setAccessibleName("Step")
        self.hide()

    def show_steps(self, noun: str, count: int, step: int) -> None:
        self.count = count
        if count > 1:
            self.show_place(noun, count, min(step, count - 1))
        self.setVisible(count > 1)
