"""Keeps the current record on screen, as an overview or one feature alone."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QStackedWidget, QVBoxLayout, QWidget

from viewer.content.overview import telling_features
from viewer.content.record_content import Reading
from viewer.content.value_view import Position
from viewer.core.errors import explain
from viewer.core.formatting import printable
from viewer.core.plugins import traits
from viewer.ui.jobs.lane import Lane, cancel_lanes
from viewer.ui.panes.contract import PaneView
from viewer.ui.preview.banner import Banner
from viewer.ui.preview.header import Header
from viewer.ui.preview.host import PaneHost
from viewer.ui.preview.memory import PreviewMemory, Shown
from viewer.ui.preview.overview.board import Board, Panes
from viewer.ui.preview.pane_choice import Answer, Answers, PaneQuestion, Wish, answer_all
from viewer.ui.preview.proportions import Proportions, proportions_for
from viewer.ui.preview.read_ahead import ReadAhead
from viewer.ui.preview.stepping.player import Player
from viewer.ui.preview.stepping.slice_bar import Slider
from viewer.ui.preview.stepping.step_bar import StepBar
from viewer.ui.session.session import Session
from viewer.ui.session.view_state import PaneState
from viewer.ui.shell.protocol import Shell

if TYPE_CHECKING:
    from viewer.content.annotations.locating import Location
    from viewer.content.media.clip import Clip

_SLOW_MS = 200
_SETTLING_BID = 0.4  # a pane that won with less was only a stopgap


class Stage(QWidget):
    """Its hosts share one reading of the record, and one cursor.

    `alone` is the host of a feature shown by itself, and the `board` has those of the overview.
    """

    shown = Signal()
    proportioned = Signal(object)

    def __init__(self, shell: Shell) -> None:
        super().__init__(accessibleName="Preview")
        self.shell = shell
        self.session: Session | None = None
        self.answers: Answers | None = None
        self._memory = PreviewMemory()
        self._reading: Reading | None = None
        self._stale: set[PaneHost] | None = None  # the hosts to ask for next; None for all
        self._asked: set[PaneHost] | None = None
        self._again = self._early = False  # early: it was read ahead, before the session's record
        self._lane, self.ahead = Lane(self), ReadAhead(self)
        self.player = Player(self, self._sliders, lambda: not self._lane.busy, self._video)
        self._slow_timer = QTimer(self, interval=_SLOW_MS, singleShot=True)
        self.header, self.banner, self.board = Header(), Banner(), Board()
        self.alone, self.step_bar = PaneHost(compact=False), StepBar(self.player, self._go_to_step)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.alone)
        self._pages.addWidget(self.board)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        for part in (self.header, self.banner, self._pages, self.step_bar):
            layout.addWidget(part, int(part is self._pages))
        self._slow_timer.timeout.connect(self._note_slowness)
        self.player.toggled.connect(self._show_playing)
        self.player.muted.connect(
            lambda reason: shell.notice(f"The video plays without sound. {reason}", topic="sound")
        )

    @property
    def in_overview(self) -> bool:
        return self._pages.currentWidget() is self.board

    @property
    def hosts(self) -> list[PaneHost]:
        """Those on screen."""
        return [one.host for one in self.board.tiles.values()] if self.in_overview else [self.alone]

    @property
    def host(self) -> PaneHost:
        """That of the current feature, which the menu acts on."""
        tile = self.board.tiles.get(self._shown[0] or "") if self.in_overview else None
        return tile.host if tile else self.hosts[0]

    @property
    def answer(self) -> Answer | None:
        return self.host.answer

    @property
    def view(self) -> PaneView | None:
        return self.host.view

    @property
    def views(self) -> dict[str, PaneView]:
        return self.host.views

    @property
    def busy(self) -> bool:
        """Whether a view on screen says so: a plugin's work is not among the pending jobs."""
        return any(host.view is not None and host.view.busy for host in self.hosts)

    @property
    def page(self) -> Panes:
        """The panes of the overview: the user's, or else those suggested, if they make a page."""
        suggested = tuple(PaneState(name, "") for name in self._memory.suggested[1])
        own = self.session.view.panes if self.session else ()
        return own or (suggested if len(suggested) > 1 else ())

    @property
    def _shown(self) -> Shown:
        return (self.session.feature, self.session.whole) if self.session else (None, False)

    def hideEvent(self, event: QHideEvent) -> None:
        self.ahead.drop()
        self.player.stop()

    def _attach(self) -> None:
        cancel_lanes(self)
        self.session, self._memory = self.shell.session, PreviewMemory()
        self._say("")
        self.board.hold(())
        if self.session:
            self.session.focus_changed.connect(self._follow_focus)
            self.session.selection_changed.connect(self._show_early)
            self.session.classes_sought.connect(self.reread)
            self.session.grown.connect(self._follow_growth)
            self.session.findings_changed.connect(self._show_banner)
            self.session.watch(self.refresh, "overview", "panes")
            self.session.watch(self._follow_cursor, "cursor")
            self.session.watch(self._propose_proportions, "gallery")
            self.session.rows_grown.connect(self._propose_proportions)
        self.reread()

    def _follow_growth(self) -> None:
        shard = self.session.shard if self.session else None
        if shard and traits.has(shard.table.payload, traits.SUMMARIES):  # its curves span records
            self.refresh()

    def reread(self) -> None:
        """Recognise the values anew, as after a choice."""
        self._reading, self._memory.suggested = None, (-1, self._memory.suggested[1])
        self.refresh()

    def follow_choice(self) -> None:
        if self.session:
            self.session.choices_changed.emit()
            self.reread()

    def _show_early(self) -> None:
        session = self.session
        ready = self.ahead.take(session.key) if session else None
        pointing = self._memory.pointed or (session and session.spot)
        if session and ready and not pointing and ready.main.subject.feature == session.feature:
            self.ahead.drop()
            self._early = True
            self._take(ready)

    def _follow_focus(self) -> None:
        session, early, self._early = self.session, self._early, False
        if session is None:
            return
        record, asked = session.record, self.answers and self.answers.question
        if asked and asked.main.feature == session.feature and not session.spot:
            if session.whole and asked.record is None and asked.shard is session.shard:
                if not self._lane.busy:
                    return  # another row changes nothing, and the array may be long to read
            elif early and record and asked.record and asked.record.key == record.key:
                return
        if self._memory.pointed and (record is None or record.key != self._memory.pointed[0]):
            self._memory.pointed = None
        self.refresh()

    def _follow_cursor(self) -> None:
        self.ahead.drop()
        if self._memory.pointed and self._memory.pointed[1].step != self._step:
            self._memory.pointed = None
        if moving := {host for host in self.hosts if host.redraws_each_step}:
            self._refresh_soon(moving)
            self.step_bar.show_steps(*self._steps(), self._step)
        else:
            self._show_step(self._step)

    @property
    def _step(self) -> int:
        return self.session.view.cursor if self.session else 0

    def refresh(self) -> None:
        self._stale = None
        self._ask()

    def _refresh_soon(self, hosts: set[PaneHost]) -> None:
        """A drag asks faster than slices come; cancelling each would show none until it ends."""
        self._stale = None if self._stale is None else self._stale | hosts
        if self._lane.busy and self._slow_timer.isActive():
            self._again = True
        else:
            self._ask()

    def _ask(self) -> None:
        session, self._again, self._early = self.session, False, False
        self.ahead.drop()
        if session is None or session.shard is None or session.record is None:
            self._lane.cancel()
            self._say((session and session.failure) or "")
            return
        record, shard, interpreter = session.record, session.shard, session.interpreter
        features = shard.table.arrays if session.whole else record
        if self._reading and self._reading.source is not features:
            self._reading = None
        if self._lane.busy and self._stale is not None:  # what is cancelled is still owed
            self._stale = None if self._asked is None else self._stale | self._asked
        self._asked, self._stale = self._stale, set()
        self._slow_timer.start()
        reading = self._reading if not session.whole else None
        if (spot := session.spot) and spot.key == record.key:
            from viewer.content.annotations.locating import locate

            self._asked = None
            self._lane.submit(
                lambda: locate(reading or interpreter.reading(record), spot.feature, spot.item),
                partial(self._point_out, spot.key),
                self._fail,
            )
        elif self._memory.suggested[0] != shard.number and not record.error:

            def suggest() -> tuple[Reading, list[str]]:
                fresh = reading or interpreter.reading(record)
                return fresh, telling_features(fresh)

            self._lane.submit(suggest, partial(self._take_suggestion, shard.number), self._fail)
        else:
            self._lane.submit(partial(answer_all, self._question(session)), self._take, self._fail)

    def _question(self, session: Session) -> PaneQuestion:
        assert session.shard and session.record
        memory, step, shown = self._memory, self._step, self._shown
        overview = session.view.overview and not session.whole and not session.record.error
        page = self.page if overview else ()
        if page:
            self.board.hold(page)
        if bool(page) != self.in_overview or self.answers is None:
            self._asked = None
        tiles = tuple(
            Wish(name, memory.position((name, False), step), (pane.pane,), tile.host.views)
            for pane, (name, tile) in zip(page, self.board.tiles.items(), strict=False)
            if self._asked is None or tile.host in self._asked
        )
        views = None if page else self.alone.views
        return PaneQuestion(
            session.interpreter,
            session.shard,
            None if session.whole else session.record,
            self._reading,
            Wish(session.feature, memory.position(shown, step), memory.wanted(shown), views),
            tiles,
            frozenset(self.board.tiles) if page and self._asked is None else None,
        )

    def _take_suggestion(self, shard: int, found: tuple[Reading, list[str]]) -> None:
        self._reading = self._reading or found[0]
        self._memory.suggested = shard, found[1]
        self.refresh()

    def _point_out(self, key: int, place: "Location") -> None:
        if session := self.session:
            session.spot, self._memory.pointed = None, (key, place)
            self._memory.positions[place.feature, False] = Position(place.part, place.row or 0)
            step = self._step if place.step is None else place.step
            self.player.stop()
            session.change(feature=place.feature, whole=False, overview=False, cursor=step)
            self.refresh()

    def _note_slowness(self) -> None:
        if self._lane.busy:
            name = self._shown[0]
            self.header.title.setText(f"Reading {printable(name or 'the record')}…")
            # The pane's controls stay usable while it only redraws the same value.
            same = self.answers is not None and self.answers.main.subject.feature == name
            self._pages.setEnabled(self._reading is not None and same)

    def _fail(self, error: Exception) -> None:
        self._say(explain(error))

    def _say(self, text: str) -> None:
        self.answers = None
        self.alone.say(text or "Select a record to see its values here.")
        self._pages.setCurrentWidget(self.alone)
        self._pages.setEnabled(True)
        self.step_bar.show_steps("", 0, 0)
        self.header.hide()
        self.banner.hide()
        self.shown.emit()

    def _take(self, answers: Answers) -> None:
        main, overview = answers.main, answers.question.main.views is None
        self._reading = main.subject.focus.outer
        tiles = ((self.board.tiles[one.subject.feature or ""].host, one) for one in answers.tiles)
        pairs = list(tiles) if overview else [(self.alone, main)]
        if [host for host, answer in pairs if host.make_view(answer)]:
            self.refresh()
            return
        self.answers = answers
        for host, answer in pairs:
            host.show_answer(answer)
        self._pages.setCurrentWidget(self.board if overview else self.alone)
        self._pages.setEnabled(True)
        self.header.show_answer(main, bool(self.page), overview)
        self._propose_proportions()
        self._show_banner()
        self._show_step(answers.question.main.position.step or 0)
        if overview:
            if answers.facts is not None:
                self.board.show_facts(answers.facts)
            self.board.show_current(self._shown[0])
            self.board.lay_out()
        else:
            self._settle_pane(main)
        self.shown.emit()
        if self._again:
            self._ask()
        elif answers.question.main.position.step != self._step:
            self._follow_cursor()
        elif self.player.axis is not None:
            self.player.catch_up()
        elif self.session and (answers.facts is not None or not overview):
            self.ahead.follow(answers, self.session)

    def _propose_proportions(self) -> None:
        """Once for a dataset, unless it turns out to need more room than one row."""
        session, known = self.session, self._memory.proportions
        if session is None or known not in (None, Proportions.SINGLE):
            return
        if self.answers:
            self._memory.proportions = proportions_for(session, self.answers)
            self.proportioned.emit(self._memory.proportions)
        elif not len(session.rows) and known is None:
            self.proportioned.emit(Proportions.USUAL)

    def _settle_pane(self, answer: Answer) -> None:
        """Other records open in the same pane, unless this one was a special case."""
        pane, special = answer.winner, answer.failure or answer.faults or self._memory.pointed
        if pane and not special and not pane.whole_record and answer.bids[pane] >= _SETTLING_BID:
            self._memory.panes.setdefault(self._memory.pane_key(self._shown), pane.name)

    def _steps(self) -> tuple[str, int]:
        """What the cursor counts, and how many the longest value on screen has."""
        shown = [host.answer.subject.focus for host in self.hosts if host.answer]
        frames = not any(focus.content.stepped or focus.heading for focus in shown)
        return "Frame" if frames else "Step", max((focus.steps for focus in shown), default=0)

    def _video(self) -> "Clip | None":
        """The one whose own times the cursor can follow: the longest value on screen."""
        count = self._steps()[1]
        shown = (host.answer.subject.focus for host in (self.host, *self.hosts) if host.answer)
        whole = (one.content.clips for one in shown if one.steps == count)
        return next((clips[0] for clips in whole if len(clips) == 1), None)

    def _show_step(self, step: int) -> None:
        noun, count = self._steps()
        step = max(min(step, count - 1), 0)
        for host in self.hosts:
            host.show_step(step, count)
        for tile in self.board.tiles.values() if self.in_overview else ():
            tile.describe(step)
        self.step_bar.show_steps(noun, count, self._step)
        self.step_bar.show_time(self._video(), step)
        self._show_playing()

    def _show_playing(self) -> None:
        self.step_bar.show_playing(self.player.axis)
        for host in self.hosts:
            host.slice_bar.show_playing(self.player.axis if host is self.host else None)

    def _show_banner(self) -> None:
        if self.answers:
            main = self.answers.main
            self.banner.show_for(main.subject, [] if self.in_overview else main.faults)

    def _sliders(self) -> list[Slider]:
        own = self.host.slice_bar.sliders if self.answer else []
        return [one for one in (self.step_bar, *own) if not one.isHidden()]

    def _go_to_step(self, step: int) -> None:
        if self.session:
            self.session.change(cursor=step)
