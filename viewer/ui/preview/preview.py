"""The right-hand side of the window, and what the user can do there."""

from dataclasses import replace
from functools import partial

from viewer.content.overrides import Look
from viewer.content.value_view import Position
from viewer.core.plugins import registry
from viewer.ui.panes.contract import Pane
from viewer.ui.preview.header import OVERVIEW
from viewer.ui.preview.host import PaneHost
from viewer.ui.preview.menu import PreviewMenu
from viewer.ui.preview.stage import Stage
from viewer.ui.preview.stepping.slice_bar import ITEMS
from viewer.ui.shell.protocol import Shell


class Preview(Stage):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self.menu = PreviewMenu(self)
        self.header.pane_picked.connect(self.show_pane)
        self.header.part_picked.connect(self._pick_part)
        self.board.tile_made.connect(lambda tile: self._connect(tile.host))
        self.board.picked.connect(lambda feature: self._change(feature=feature))
        self.board.opened.connect(lambda feature: self._change(feature=feature, overview=False))
        self.board.rearranged.connect(lambda panes: self._change(panes=panes))
        self._connect(self.alone)
        shell.session_changed.connect(self._attach)
        self._attach()

    def _connect(self, host: PaneHost) -> None:
        host.outdated.connect(lambda: self._refresh_soon({host}))
        host.record_requested.connect(self._go_to)
        host.step_picked.connect(self._go_to_step)
        host.choice_made.connect(self.follow_choice)
        host.look_changed.connect(partial(self._set_look, host))
        host.slice_bar.moved.connect(partial(self._slide, host))
        host.slice_bar.play_toggled.connect(partial(self._play, host))
        host.slice_bar.axes_picked.connect(partial(self._pick_axes, host))

    def show_pane(self, name: str) -> None:
        """Bring the overview or a pane to the front, by its plugin's name, and keep it there."""
        if name == OVERVIEW:
            self._change(overview=True, whole=False)
            return
        panes = registry.plugins(registry.PANES, Pane)
        whole_record = any(one.name == name and one.whole_record for one in panes)
        self._memory.held, self._memory.pointed = name if whole_record else "", None
        if not whole_record:
            self._memory.panes[self._memory.pane_key(self._shown)] = name
        self._change(overview=False)
        self.refresh()

    def _change(self, **changes: object) -> None:
        if self.session:
            self.session.change(**changes)

    def _go_to(self, key: int, feature: str | None) -> None:
        if self.session:
            self.session.go_to(key, feature)

    def _play(self, host: PaneHost, axis: int) -> None:
        if host.answer and host is not self.host:
            self._change(feature=host.answer.subject.feature)
        self.player.toggle(axis)

    def _pick_part(self, part: str) -> None:
        self._memory.positions[self._shown], self._memory.pointed = Position(part), None
        self.refresh()

    def _slide(self, host: PaneHost, axis: int, at: int) -> None:
        if host.answer:
            shown = host.answer.subject.feature, host.answer.subject.record is None
            now = self._memory.positions.get(shown, Position())
            self._memory.positions[shown] = (
                replace(now, item=at)
                if axis == ITEMS
                else replace(now, index={**now.index, axis: at})
            )
            self._refresh_soon({host})

    def _pick_axes(self, host: PaneHost, axes: tuple[int, ...]) -> None:
        if host.answer and host.answer.slicing:
            look = host.answer.subject.focus.look
            self._set_look(host, replace(look, axes=axes, ndim=len(host.answer.slicing.shape)))

    def _set_look(self, host: PaneHost, look: Look) -> None:
        if host.answer and self.session:
            self.session.interpreter.choices.set_look(host.answer.subject.focus.key, look)
            self.session.choices_changed.emit()
            self.refresh()
