"""Ties the Problems panel and its actions to the open dataset."""

from functools import partial

from viewer.core.causes import CAUSES
from viewer.core.formatting import printable
from viewer.tasks.check.catalogue import Catalogue, Problem, gather
from viewer.tasks.check.standing import guarantees
from viewer.ui.jobs.lane import Lane
from viewer.ui.jobs.pending import Delay
from viewer.ui.problems.deep_check import DeepRun
from viewer.ui.problems.panel import ProblemsPanel
from viewer.ui.problems.repair import Repairer
from viewer.ui.problems.save_report import ReportSaver
from viewer.ui.problems.verdict import verdict
from viewer.ui.session.session import Session
from viewer.ui.session.spot import Spot
from viewer.ui.shell.controller import Controller
from viewer.ui.shell.protocol import Shell
from viewer.ui.widgets.labels import tooltip

_PAUSE_MS = 250  # between gatherings, while findings pour in
_UNDECODABLE = (
    "A record is stored whole, yet does not decode as the others do. "
    "Only the deep check looks inside every record."
)
_ACTIONS = {
    "panel": "problems",
    "only": "only problems",
    "next": "next problem",
    "previous": "previous problem",
    "file": "repair file",
    "again": "check again",
    **{name: name for name in ("deep", "repair", "bytes", "report")},
}
_HINTS = {
    "panel": ("Problems", "Show or hide the problems"),
    "only": ("Only these", "Show only the rows with problems"),
    "next": ("Next", "Next problem"),
    "previous": ("Previous", "Previous problem"),
    "deep": ("Deep check", "Decode every record, and check images, boxes, NaN and rare features"),
    "repair": ("Repair…", "Save the intact records as a new file; the original is not changed"),
    "bytes": ("Show bytes…", "Show the file's bytes where this problem lies"),
}


class Problems(Controller):
    def __init__(self, session: Session, shell: Shell) -> None:
        super().__init__(session, shell)
        self.actions = {part: shell.action(name) for part, name in _ACTIONS.items()}
        for name, (title, hint) in _HINTS.items():
            action = self.actions[name]
            keys = action.shortcut().toString()
            action.setIconText(title)
            action.setToolTip(tooltip(f"{hint} ({keys})" if keys else hint))
        self.deep, self._repairer = shell.controller(DeepRun), shell.controller(Repairer)
        self._lane, self._pause = Lane(self), Delay(self, self._catch_up, _PAUSE_MS)
        self._stale = self._appeared = self._offered = self._offered_deep = False
        self._errors_seen = 0
        self.panel = ProblemsPanel(self.actions)
        self.panel.setAccessibleName("Problems")
        listing = self.panel.list
        listing.problems.dataset = session.dataset
        listing.chosen.connect(self._go_to)
        listing.current_moved.connect(self._show_state)
        shell.add_panel(self.panel, "bottom")
        self.panel.set_open(False)
        for signal in (session.problems.changed, self.deep.changed, self._repairer.runner.ended):
            signal.connect(self._show_state)
        for signal in (session.findings_changed, session.indexed):
            signal.connect(self._gather)
        session.watch(self._show_state, "only_problems")
        session.undecodable_seen.connect(self._offer_deep_check)
        session.progressed.connect(self._note_progress)
        session.selection_changed.connect(lambda: listing.follow(session.key))
        self._show_state()
        self._gather()

    @property
    def catalogue(self) -> Catalogue:
        return self.panel.list.problems.catalogue

    def open_panel(self, opened: bool) -> None:
        """It then stays so, whatever is found."""
        self._appeared = True
        self.panel.set_open(opened)

    def toggle_panel(self) -> None:
        self.open_panel(not self.panel.is_open)
        if self.panel.is_open and self.catalogue.groups:
            self.panel.list.setFocus()
        else:
            self.shell.focus_rows()

    def toggle_only(self) -> None:
        self.session.change(only_problems=not self.session.view.only_problems)

    def save_report(self) -> None:
        self.shell.controller(ReportSaver).ask(self.deep.finished)

    def step(self, forwards: bool) -> None:
        session, neighbour = self.session, self._neighbour
        near = neighbour(-1 if session.key is None else session.key, forwards)
        key = neighbour(-1 if forwards else 1 << 62, forwards) if near is None else near
        if key is None:
            self.shell.say("No problem is about one record")
            return
        if near is None:
            self.shell.say(f"Back at the {'first' if forwards else 'last'} problem")
        self.panel.list.follow(key)
        problem = self.panel.list.current
        if problem and problem.key == key:
            self._go_to(problem)
        else:
            session.go_to(key)

    def _neighbour(self, key: int, forwards: bool) -> int | None:
        if self.catalogue.neighbour(-1, True) is not None:
            return self.catalogue.neighbour(key, forwards)
        starts = self.session.problems.marks.either[0]  # one cause stands for these rows' findings
        beyond = starts[starts > key][:1] if forwards else starts[starts < key][-1:]
        return int(beyond[0]) if len(beyond) else None

    def show_bytes(self) -> None:
        from viewer.ui.panes.hex.page import show_file_bytes

        if problem := self.panel.list.current:
            show_file_bytes(self.shell.widget, problem)

    def _go_to(self, problem: Problem) -> None:
        key, finding = problem.shown_key, problem.finding
        if key is not None and finding.feature is not None:
            self.session.reveal(Spot(key, finding.feature, finding.item))
        elif key is not None:
            self.session.go_to(key)

    def _offer_deep_check(self) -> None:
        if not (self._offered_deep or self.deep.finished) and self.deep.progress is None:
            self._offered_deep = True
            self.shell.notice(_UNDECODABLE, [("Deep check", self.deep.run)], "warning")

    def _note_progress(self) -> None:
        errors = len(self.session.dataset.errors)
        if errors != self._errors_seen:
            self._errors_seen = errors
            self._gather()
        self._show_state()
        self.panel.list.viewport().update()  # records get their numbers as shards are counted

    def _gather(self) -> None:
        self._stale = self._lane.busy or self._pause.busy
        if not self._stale:
            self._lane.submit(partial(gather, self.session.dataset), self._take)

    def _catch_up(self) -> None:
        if self._stale:
            self._gather()

    def _take(self, catalogue: Catalogue) -> None:
        session = self.session
        self.panel.list.show_catalogue(catalogue)
        if catalogue.groups and not self._appeared:
            self._appeared = True  # once: a panel that was closed stays closed
            self.panel.set_open(True)
            self.panel.list.follow(session.key)
        if not self._offered and any(one.every_checksum_fails for one in session.dataset.shards):
            self._offered = True
            self.shell.notice(
                "Every checksum fails, yet the records are well framed: the writer stored wrong "
                "checksums or none. The data may be fine.",
                [("Ignore checksums", partial(self.shell.reopen, verify=False))],
                "warning",
            )
        logs = (shard.table.findings for shard in session.dataset.shards)
        cause = next((one for log in logs if log.errors for one in CAUSES if log.holds(one)), None)
        if cause and not self._offered:
            self._offered = True
            self.shell.notice(cause.message, [("Repair…", self._repairer.ask)], "warning")
        if self._stale and (session.scan.running or self.deep.working):
            self._pause.start()
        else:
            self._catch_up()

    def _show_state(self) -> None:
        session, deep, catalogue = self.session, self.deep, self.catalogue
        dataset, problem, only = (
            session.dataset,
            self.panel.list.current,
            session.view.only_problems,
        )
        if deep.progress is not None or deep.finished:
            self.shell.dismiss(_UNDECODABLE)
        has_rows = bool(len(session.problems.marks.either[0]))
        repairable = bool(catalogue.count("error")) or not dataset.options.verify
        repairable &= any(one.spec.whole or not one.spec.listing for one in dataset.shards)
        can_repair = repairable and not self._repairer.working
        enabled = {
            "only": has_rows or only,
            "next": has_rows,
            "previous": has_rows,
            "deep": not deep.working and (dataset.rows > 0 or not dataset.done),
            "repair": can_repair,
            "file": can_repair and len(dataset.shards) > 1 and session.shard is not None,
            "bytes": bool(
                problem
                and problem.source.shard
                and problem.source.shard.size
                and not problem.source.shard.spec.listing
            ),
        }
        for name, on in enabled.items():
            self.actions[name].setEnabled(on)
        buttons = self.panel.buttons
        buttons["bytes"].setVisible(enabled["bytes"] and bool(problem and problem.key is None))
        buttons["repair"].setVisible(repairable)
        self.panel.only.setChecked(only)
        sign, title = verdict(dataset, catalogue, deep)
        self.panel.show_verdict(sign, title, bool(catalogue.groups), enabled["only"])
        said = (
            problem and f"{self.panel.list.problems.place_of(problem)}: {problem.finding.message}"
        )
        self.panel.explain(
            printable(said) if said else None, " ".join(guarantees(dataset, deep.finished))
        )
