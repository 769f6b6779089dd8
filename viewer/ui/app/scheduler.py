"""The Dask scheduler that the window works on, and its place in the status bar."""

from functools import partial

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QInputDialog, QToolButton

from viewer.core.errors import RecordscopeError, explain
from viewer.core.formatting import counted
from viewer.ui.jobs.lane import courier
from viewer.ui.jobs.runner import Job, Runner
from viewer.ui.shell.protocol import Shell
from viewer.ui.widgets import theme
from viewer.ui.widgets.labels import tooltip
from viewer.ui.widgets.notices import Buttons
from viewer.workers.events import Report

_TOPIC, _LAST = "scheduler", "last_scheduler"
_SHOWN_CHARACTERS = 28
_ASKING = (
    "The address of a Dask scheduler, such as tcp://scheduler:8786.\n"
    "Its workers must see the files at the same paths or URLs.\n"
    "Leave it empty to work on this machine."
)


class Scheduling(QObject):
    """`address` is None while the work is done on this machine. It outlasts a dataset."""

    def __init__(self, shell: Shell, button: QToolButton) -> None:
        super().__init__(shell.widget)
        self.address: str | None = None
        self._shell, self._button = shell, button
        self._runner = Runner(self, shell.activity.begin)
        self._failure: str | None = None
        button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        button.clicked.connect(self.ask)
        courier().cluster_said.connect(self._pass_on)
        shell.session_changed.connect(self._attach)

    def ask(self) -> None:
        dialog = QInputDialog(self._shell.widget)
        dialog.setWindowTitle("Work on a cluster")
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setLabelText(_ASKING)
        dialog.setTextValue(self.address or self._shell.settings.get(_LAST, ""))
        dialog.textValueSelected.connect(lambda text: self.use(text.strip() or None))
        dialog.open()

    def use(self, typed: str | None) -> None:
        from viewer.workers.cluster import scheduler_address

        try:
            self.address = None if typed is None else scheduler_address(typed, kept=True)
        except RecordscopeError as error:
            self._failure = explain(error)
            self._tell_of_failure()
            return
        self._runner.stop()
        self._shell.dismiss(_TOPIC)
        failed, self._failure = self._failure, None
        self._show("connecting…")
        if self.address:
            self._shell.settings.set(_LAST, self.address)
            work = partial(_count_workers, self.address)
            self._runner.start(Job(None, work, self._greet, on_error=self._fail))
        if session := self._shell.session:
            scan = session.scan
            scan.scheduler = self.address
            if scan.running or (failed and not (session.dataset.done or scan.withheld)):
                scan.start()

    def _attach(self) -> None:
        assert self._shell.session
        scan = self._shell.session.scan
        scan.scheduler = self.address
        if self._failure:  # opening took its notice away
            self._tell_of_failure()

    def _greet(self, workers: int) -> None:
        if not self._failure:
            self._shell.dismiss(_TOPIC)
            self._show(counted(workers, "worker"), "good")

    def _pass_on(self, text: str, failed: bool) -> None:
        if self.address and failed:
            self._fail(RecordscopeError(text))
        elif self.address:
            self._shell.notice(text, topic=_TOPIC)

    def _fail(self, error: Exception) -> None:
        self._failure = explain(error)
        self._show("not working", "error")
        self._tell_of_failure()

    def _tell_of_failure(self) -> None:
        buttons: Buttons = [("Change…", self.ask)]
        if self.address:
            again, leave = partial(self.use, self.address), partial(self.use, None)
            buttons = [("Try again", again), *buttons, ("Work on This Machine", leave)]
        self._shell.notice(self._failure or "", buttons, "error", _TOPIC)

    def _show(self, state: str, sign: str = "info") -> None:
        self._button.setVisible(self.address is not None)
        if self.address:
            place = self.address.rpartition("://")[2]
            if len(place) > _SHOWN_CHARACTERS:
                place = f"{place[: _SHOWN_CHARACTERS - 1]}…"
            self._button.setText(f"Cluster {place} · {state}")
            self._button.setIcon(theme.icon(sign))
            self._button.setToolTip(tooltip(f"{self.address}\nClick to change it, or to leave it."))


def _count_workers(address: str, report: Report) -> int:
    from viewer.tasks.on_cluster import count_workers

    return count_workers(address, report)
