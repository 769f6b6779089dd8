"""The right-hand side of the window: the current value, in the pane that suits it."""

from dataclasses import dataclass, field, replace

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QStackedWidget, QVBoxLayout, QWidget

from viewer.content.model import IMAGE
from viewer.content.overrides import Look
from viewer.content.record_content import Reading
from viewer.content.value_view import Position
from viewer.core import registry
from viewer.core.errors import explain
from viewer.core.formatting import printable
from viewer.ui.jobs.lane import Lane, cancel_lanes
from viewer.ui.panes.base import MARGIN, BuiltInView
from viewer.ui.panes.contract import Pane, PaneView
from viewer.ui.preview.banner import Banner
from viewer.ui.preview.header import Header
from viewer.ui.preview.menu import PreviewMenu
from viewer.ui.preview.pane_choice import Answer, Request, answer
from viewer.ui.preview.player import Player
from viewer.ui.preview.read_ahead import ReadAhead
from viewer.ui.preview.slice_bar import ITEMS, SliceBar
from viewer.ui.preview.still import Still
from viewer.ui.session.session import Session
from viewer.ui.shell.protocol import Shell
from viewer.ui.widgets.labels import plain_label

_SLOW_MS, _STILL_MS = 200, 20
_SETTLING_BID = 0.4  # a pane that won with less was only a stopgap
_Key = tuple[str | None, bool]  # a feature, and whether it is shown whole


@dataclass(slots=True)
class _Memory:
    """What stays as the user steps through one dataset. `pinned` holds for every feature."""

    panes: dict[tuple[_Key, str | None], str] = field(default_factory=dict)
    positions: dict[_Key, Position] = field(default_factory=dict)
    pinned: str = ""


class Preview(QWidget):
    """`answer` is what is on screen, and `view` the widget that shows it, if any does."""

    shown = Signal()

    def __init__(self, window: Shell) -> None:
        super().__init__(accessibleName="Preview")
        self.main = window
        self.session: Session | None = None
        self.answer: Answer | None = None
        self.view: PaneView | None = None
        self.views: dict[str, PaneView] = {}
        self._memory, self._again = _Memory(), False
        self._reading: Reading | None = None
        self._request: Request | None = None
        self._lane = Lane(self)
        self.player, self.ahead = Player(self), ReadAhead(self)
        self._early = False  # the answer came from reading ahead, before the session's record
        self._slow_timer = QTimer(self, interval=_SLOW_MS, singleShot=True)
        self.header, self.banner, self.slice_bar = Header(), Banner(), SliceBar()
        self.message, self.notes = (
            plain_label(wrap=True, muted=True),
            plain_label(wrap=True, muted=True),
        )
        self.stack, self.still = QStackedWidget(), Still()
        self._still_timer = QTimer(self, interval=_STILL_MS, singleShot=True)
        self._still_timer.timeout.connect(self.refresh)
        self.menu = PreviewMenu(self)
        self._lay_out()
        self._slow_timer.timeout.connect(self._note_slowness)
        self.header.pane_picked.connect(self.show_pane)
        self.header.part_picked.connect(lambda part: self._move(Position(part)))
        self.slice_bar.moved.connect(self.slide)
        self.slice_bar.play_toggled.connect(self.player.toggle)
        self.slice_bar.axes_picked.connect(self._pick_axes)
        window.session_changed.connect(self._attach)
        self._attach()

    def _lay_out(self) -> None:
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.message.setMargin(24)
        self.notes.setContentsMargins(MARGIN, 0, MARGIN, 4)
        self.stack.addWidget(self.message)
        self.stack.addWidget(self.still)
        self.stack.setMinimumSize(280, 120)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        for part in (self.header, self.banner, self.stack, self.notes, self.slice_bar):
            layout.addWidget(part, int(part is self.stack))

    @property
    def busy(self) -> bool:
        """True until the current value is drawn."""
        waiting = self._lane.busy or self._still_timer.isActive()
        return waiting or (self.view is not None and self.view.busy)

    @property
    def _key(self) -> _Key:
        return (self.session.feature, self.session.whole) if self.session else (None, False)

    @property
    def position(self) -> Position:
        return self._memory.positions.get(self._key, Position())

    def hideEvent(self, event: QHideEvent) -> None:
        self.ahead.drop()
        if not event.spontaneous():
            self._still_timer.stop()

    def _attach(self) -> None:
        cancel_lanes(self)
        self.session, self._memory = self.main.session, _Memory()
        self._say("")
        if self.session:
            self.session.focus_changed.connect(self._follow_focus)
            self.session.selection_changed.connect(self._show_early)
            self.session.findings_changed.connect(self._show_banner)
        self.reread()

    def reread(self) -> None:
        """Recognise the value anew, as after a choice."""
        self._reading = None
        self.refresh()

    def _show_early(self) -> None:
        session = self.session
        ready = self.ahead.take(session.key) if session else None
        if session and ready and ready.subject.feature == session.feature:
            self.ahead.drop()
            self._early = True
            self._take(ready)

    def _follow_focus(self) -> None:
        session, reading, early = self.session, self._reading, self._early
        shown, self._early = self.answer and self.answer.subject, False
        if early and session and session.record and shown and shown.record:
            same = (shown.record.key, shown.feature) == (session.record.key, session.feature)
            if same and not session.whole:
                return
        asked = self._request if self.answer else None
        whole = asked and asked.record is None and (asked.shard, asked.feature)
        if session and session.whole and whole == (session.shard, session.feature):
            return  # another row changes nothing, and the array may be long to read
        if session and reading:
            arrays = session.shard.table.arrays if session.shard else None
            if reading.features is not (arrays if session.whole else session.record):
                self._reading = None
        self.refresh()

    def refresh(self) -> None:
        session, self._again, self._early = self.session, False, False
        self.ahead.drop()
        if session is None or session.shard is None:
            self._lane.cancel()
            self._say((session and session.failure) or "")
            return
        remembered = self._memory.panes.get((self._key, self.position.part), "")
        request = self._request = Request(
            session.interpreter,
            session.shard,
            None if session.whole else session.record,
            session.feature,
            self.position,
            self._reading,
            (self._memory.pinned, remembered),
            self.views,
        )
        self._lane.submit(
            lambda: answer(request), self._take, lambda error: self._say(explain(error))
        )
        self._slow_timer.start()

    def _refresh_soon(self) -> None:
        """A drag asks faster than slices come; cancelling each would show none until it ends."""
        if self._lane.busy and not self._again and self._slow_timer.isActive():
            self._again = True
        elif not self._again or not self._slow_timer.isActive():
            self.refresh()

    def _note_slowness(self) -> None:
        shown = self.answer and self.answer.subject.feature
        if self._lane.busy:
            self.header.title.setText(f"Reading {printable(self._key[0] or 'the record')}…")
            # The pane's controls stay usable while it only redraws the same value.
            self.stack.setEnabled(self._reading is not None and self._key[0] == shown)

    def _say(self, text: str) -> None:
        self.answer = self.view = None
        self.message.setText(printable(text) or "Select a record to see its values here.")
        self.stack.setCurrentWidget(self.message)
        for part in (self.header, self.banner, self.notes, self.slice_bar):
            part.hide()
        self.shown.emit()

    def _take(self, result: Answer) -> None:
        pane, focus = result.winner, result.subject.focus
        self._reading = focus.outer
        if result.still is not None and self.stack.currentWidget() is not self.still:
            self.still.image = result.still
            self.stack.setCurrentWidget(self.still)
            self.header.show_answer(result)
            self._still_timer.start()
            return
        if pane and not result.ready and self._create(pane, result):
            self.refresh()
            return
        self.answer, self.view = result, None
        if pane and not result.failure:
            try:
                self.views[pane.name].display(result.prepared)
                self.view = self.views[pane.name]
            except Exception as error:
                result.failure = registry.note_failure(pane, error)
            if result.bids[pane] >= _SETTLING_BID and not pane.whole_record and not result.faults:
                self._memory.panes.setdefault((self._key, self.position.part), pane.name)
        self._show_frame(result)
        self.shown.emit()
        if self._again:
            self.refresh()
        elif self._request and self.session and self.player.axis is None:
            self.ahead.follow(result, self._request, self.session)

    def _create(self, pane: Pane, result: Answer) -> bool:
        try:
            view = pane.create()
            view.outdated.connect(lambda: self._refresh_soon() if view is self.view else None)
            view.record_requested.connect(self._go_to)
            self.stack.addWidget(view)
        except Exception as error:
            result.failure = registry.note_failure(pane, error)
            return False
        if isinstance(view, BuiltInView):
            view.look_changed.connect(self._set_look)
        self.views[pane.name] = view
        return True

    def _show_frame(self, result: Answer) -> None:
        subject, focus = result.subject, result.subject.focus
        content = focus.content
        if self.view is None:
            absent = "This record has no value here. Choose another feature in the tree."
            self.message.setText(printable(result.failure or absent))
        self.stack.setCurrentWidget(self.view or self.message)
        self.stack.setEnabled(True)
        self.header.show_answer(result)
        self._show_banner()
        self.notes.setText("\n".join(map(printable, list(dict.fromkeys(focus.notes))[:4])))
        self.notes.setVisible(bool(focus.notes))
        view = self.views.get(result.winner.name) if result.winner else None
        items = content.item_count if isinstance(view, BuiltInView) and view.sliced else 0
        noun = "Step" if content.stepped else "Frame" if subject.kind == IMAGE else "Item"
        choosable = (
            subject.kind != IMAGE and result.slicing is not None and focus.item.lengths is None
        )
        first_axis = "Step" * (content.stepped and items == 1)
        self.slice_bar.show_slicing(
            result.slicing, choosable, (noun, items, focus.number), first_axis
        )
        self.slice_bar.show_playing(self.player.axis)

    def _show_banner(self) -> None:
        if self.answer:
            self.banner.show_for(self.answer.subject, self.answer.faults)

    def show_pane(self, name: str) -> None:
        """Bring a pane to the front, by its plugin's name, and keep it there."""
        pane = next(
            (one for one in registry.plugins(registry.PANES, Pane) if one.name == name), None
        )
        self._memory.pinned = name if pane and pane.whole_record else ""
        if not self._memory.pinned:
            self._memory.panes[self._key, self.position.part] = name
        self.refresh()

    def _go_to(self, key: int, feature: str | None) -> None:
        if self.session:
            self.session.go_to(key, feature)

    def _move(self, position: Position) -> None:
        self._memory.positions[self._key] = position
        self._refresh_soon()

    def slide(self, axis: int, at: int) -> None:
        now = self.position
        self._move(
            replace(now, item=at) if axis == ITEMS else replace(now, index={**now.index, axis: at})
        )

    def _pick_axes(self, axes: tuple[int, ...]) -> None:
        if self.answer and self.answer.slicing:
            look = self.answer.subject.focus.look
            self._set_look(replace(look, axes=axes, ndim=len(self.answer.slicing.shape)))

    def _set_look(self, look: Look) -> None:
        if self.answer and self.session:
            self.session.interpreter.choices.set_look(self.answer.subject.focus.key, look)
            self.session.choices_changed.emit()
            self.refresh()
