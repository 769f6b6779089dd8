"""Ties the Problems panel and its actions to whichever dataset is open."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer

from viewer.core.formatting import printable
from viewer.tasks.check.catalogue import Catalogue, Problem, gather
from viewer.tasks.check.report import guarantees
from viewer.ui.jobs.lane import Lane
from viewer.ui.problems.deep_check import DeepRun
from viewer.ui.problems.panel import ProblemsPanel
from viewer.ui.problems.repair import Repairer
from viewer.ui.problems.row_filter import OnlyProblems
from viewer.ui.problems.save_report import ReportSaver
from viewer.ui.problems.verdict import verdict
from viewer.ui.session.session import Session
from viewer.ui.widgets.labels import tooltip

if TYPE_CHECKING:
    from viewer.ui.app.window import Window

_PAUSE_MS = 250  # between gatherings, while findings pour in
_UNDECODABLE = (
    "A record is stored whole, yet does not decode as the others do. "
    "Only the deep check looks inside every record."
)
_HINTS = {
    "panel": ("Problems", "Show or hide the problems"),
    "only": ("Only these", "Show only the rows with problems"),
    "next": ("Next", "Next problem"),
    "previous": ("Previous", "Previous problem"),
    "deep": ("Deep check", "Decode every record, and check images, boxes, NaN and rare features"),
    "repair": ("Repair…", "Save the intact records as a new file; the original is not changed"),
    "bytes": ("Show bytes…", "Show the file's bytes where this problem lies"),
}


@dataclass(slots=True)
class _Open:
    """What belongs to one session, and goes with it."""

    session: Session
    lane: Lane
    only: OnlyProblems
    deep: DeepRun
    repairer: Repairer
    saver: ReportSaver
    stale: bool = False
    errors_seen: int = 0
    appeared: bool = False
    offered: bool = False
    offered_deep: bool = False


class Problems(QObject):
    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        self._window = window
        self._deeply_checked: list[str] | None = None
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._pause.timeout.connect(self._catch_up)
        self._add_actions()
        self.panel = ProblemsPanel(self.actions)
        self.panel.list.chosen.connect(self._go_to)
        self.panel.list.current_moved.connect(self._show_state)
        window.add_bottom_panel(self.panel, "Problems")
        window.busy_checks.append(self._is_busy)
        window.session_changed.connect(self._attach)
        self._attach()

    def _add_actions(self) -> None:
        entries: dict[str, tuple[str, str, Callable[[], object], str | None]] = {
            "panel": ("View", "&Problems", self._toggle_panel, "Ctrl+5"),
            "only": ("View", "&Only Rows with Problems", self._toggle_only, "Shift+P"),
            "next": ("Go", "Next Pro&blem", partial(self._step, True), "N"),
            "previous": ("Go", "Previous Proble&m", partial(self._step, False), "P"),
            "deep": ("Tools", "&Deep Check", lambda: self._open.deep.run(), "Ctrl+D"),
            "repair": ("Tools", "Re&pair…", lambda: self._open.repairer.ask(), "Ctrl+R"),
            "file": ("Tools", "Repair &This File…", lambda: self._open.repairer.ask(True), None),
            "bytes": ("Tools", "Show &Bytes of Problem…", self._show_bytes, None),
            "report": ("File", "Save R&eport…", self._save_report, None),
        }
        self.actions = {name: self._window.add_action(*entry) for name, entry in entries.items()}
        self.actions["only"].setCheckable(True)
        for name, (title, hint) in _HINTS.items():
            action = self.actions[name]
            keys = action.shortcut().toString()
            action.setIconText(title)
            action.setToolTip(tooltip(f"{hint} ({keys})" if keys else hint))

    @property
    def catalogue(self) -> Catalogue:
        return self.panel.list.problems.catalogue

    def _is_busy(self) -> bool:
        now = self._open
        parts = (now.lane, now.only, now.deep, now.deep.recalling, now.repairer, now.saver)
        return now.stale or any(part.busy for part in parts)

    def _attach(self) -> None:
        window, session = self._window, self._window.session
        assert session and window.browser
        deep, marked = DeepRun(window, session), window.browser.problems
        chores = (deep, Repairer(window, session), ReportSaver(window, session))
        only = OnlyProblems(session, marked, lambda: session.scan.running or deep.busy)
        self._open = _Open(session, Lane(session), only, *chores)
        if self._deeply_checked == session.dataset.paths:  # else a reload would turn it green
            QTimer.singleShot(0, session, deep.run)
        self._deeply_checked = None
        session.undecodable_seen.connect(self._offer_deep_check)
        listing = self.panel.list
        listing.problems.dataset, listing.problems.opened = session.dataset, {}
        listing.show_catalogue(Catalogue())
        self.panel.set_open(False)
        for signal in (only.switched, marked.changed, *(chore.ticked for chore in chores)):
            signal.connect(self._show_state)
        for signal in (session.findings_changed, session.indexed):
            signal.connect(self._gather)
        session.progressed.connect(self._note_progress)
        session.selection_changed.connect(lambda: listing.follow(session.key))
        self._pause.stop()
        self._gather()

    def _offer_deep_check(self) -> None:
        now = self._open
        if not (now.offered_deep or now.deep.finished) and now.deep.progress is None:
            now.offered_deep = True
            self._window.notice(_UNDECODABLE, [("Deep check", now.deep.run)], "warning")

    def _note_progress(self) -> None:
        errors = len(self._open.session.dataset.errors)
        if errors != self._open.errors_seen:
            self._open.errors_seen = errors
            self._gather()
        self._show_state()
        self.panel.list.viewport().update()  # records get their numbers as shards are counted

    def _gather(self) -> None:
        now = self._open
        now.stale = now.lane.busy or self._pause.isActive()
        if not now.stale:
            now.lane.submit(partial(gather, now.session.dataset), self._take)

    def _catch_up(self) -> None:
        if self._open.stale:
            self._gather()

    def _take(self, catalogue: Catalogue) -> None:
        now = self._open
        session, growing = now.session, now.session.scan.running or now.deep.busy
        self.panel.list.show_catalogue(catalogue)
        if catalogue.groups and not now.appeared:
            now.appeared = True  # once: a panel that was closed stays closed
            self.panel.set_open(True)
            self.panel.list.follow(session.key)
        if not now.offered and any(one.every_checksum_fails for one in session.dataset.shards):
            now.offered = True
            self._window.notice(
                "Every checksum fails, yet the records are well framed: the writer stored wrong "
                "checksums or none. The data may be fine.",
                [("Ignore checksums", partial(self._window.reopen, verify=False))],
                "warning",
            )
        self._pause.start(_PAUSE_MS if growing else 0)

    def _show_state(self) -> None:
        now, catalogue, actions = self._open, self.catalogue, self.actions
        dataset, problem = now.session.dataset, self.panel.list.current
        if now.deep.progress is not None or now.deep.finished:
            self._deeply_checked = dataset.paths
            self._window.notices.remove(_UNDECODABLE)
        has_rows, grave = now.only.possible, bool(catalogue.count("error"))
        can_repair = (grave or not dataset.options.verify) and not now.repairer.busy
        enabled = {
            "only": has_rows or now.only.on,
            "next": has_rows,
            "previous": has_rows,
            "deep": not now.deep.busy and (dataset.rows > 0 or not dataset.done),
            "repair": can_repair,
            "file": can_repair and len(dataset.shards) > 1 and now.session.shard is not None,
            "bytes": bool(problem and problem.source.shard and problem.source.shard.size),
            "report": not now.saver.busy,
        }
        for name, on in enabled.items():
            actions[name].setEnabled(on)
        self.panel.buttons["bytes"].setVisible(
            enabled["bytes"] and bool(problem and problem.key is None)
        )
        self.panel.buttons["repair"].setVisible(grave or not dataset.options.verify)
        for switch in (actions["only"], self.panel.only):
            switch.setChecked(now.only.on)
        sign, title = verdict(dataset, catalogue, now.deep)
        self.panel.show_verdict(sign, title, bool(catalogue.groups), enabled["only"])
        said = (
            problem and f"{self.panel.list.problems.place_of(problem)}: {problem.finding.message}"
        )
        self.panel.explain(
            printable(said) if said else None, " ".join(guarantees(dataset, now.deep.finished))
        )

    def _toggle_panel(self) -> None:
        self._open.appeared = True
        self.panel.set_open(not self.panel.is_open)
        if self.panel.is_open and self.catalogue.groups:
            self.panel.list.setFocus()
        else:
            self._window.focus_rows()

    def _toggle_only(self) -> None:
        self._open.only.switch(not self._open.only.on)

    def _save_report(self) -> None:
        self._open.saver.ask(self._open.deep.finished)

    def _go_to(self, problem: Problem) -> None:
        session, feature = self._open.session, problem.finding.feature
        if (key := problem.shown_key) is not None:
            session.go_to(key, feature if feature in session.schema.features else None)

    def _step(self, forwards: bool) -> None:
        session = self._open.session
        near = self.catalogue.neighbour(-1 if session.key is None else session.key, forwards)
        key = (
            self.catalogue.neighbour(-1 if forwards else 1 << 62, forwards)
            if near is None
            else near
        )
        if key is None:
            self._window.say("No problem is about one record")
            return
        if near is None:
            self._window.say(f"Back at the {'first' if forwards else 'last'} problem")
        self.panel.list.follow(key)
        problem = self.panel.list.current
        if problem and problem.key == key:
            self._go_to(problem)
        else:
            session.go_to(key)

    def _show_bytes(self) -> None:
        from viewer.ui.panes.hex.page import show_file_bytes

        if problem := self.panel.list.current:
            show_file_bytes(self._window, problem)
