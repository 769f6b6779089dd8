"""The status bar: format, counts, verdict, and the scan's progress."""

from collections.abc import Callable

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QLabel, QStatusBar, QToolButton

from viewer.core.formatting import byte_size, counted, printable
from viewer.core.limits import ROW_BITS
from viewer.core.plugins import registry
from viewer.core.plugins.contracts import title_of
from viewer.dataset.dataset import ShardSet
from viewer.tasks.check.standing import describe_format, error_count, finding_count, guarantees
from viewer.ui.session.session import Session
from viewer.ui.widgets import theme
from viewer.ui.widgets.activity import Activity, Task
from viewer.ui.widgets.labels import ElidedLabel, tooltip

_MESSAGE_MS = 6000


def _formats(session: Session) -> str:
    shards = session.dataset.shards
    kinds = {(one.format, one.compression, one.table.payload): one for one in shards if one.rows}
    if len(kinds) > 1:
        titles = (title_of(shard.format) for shard in kinds.values() if shard.format)
        return " + ".join(dict.fromkeys(titles))
    return next((describe_format(shard, " · ") for shard in kinds.values()), "")


def _verdict(dataset: ShardSet, running: bool) -> tuple[str | None, str]:
    """An icon's name, and the words beside it."""
    damaged, problems = dataset.rows - dataset.intact, finding_count(dataset)
    words = [f"{damaged:,} damaged"] if damaged > 0 else []
    if problems and problems != damaged:
        words.append(counted(problems, "problem"))
    if dataset.errors:
        words.append(f"{counted(len(dataset.errors), 'file')} unreadable")
    grave = error_count(dataset) or dataset.errors
    sign = "error" if grave else "warning" if problems else "good" if dataset.done else None
    if not dataset.done and not running:
        words.append(f"only {dataset.progress:.0%} verified")
    elif dataset.done and not words:
        words.append("no damage found")
    if not dataset.options.verify:
        sign = "warning" if sign == "good" else sign
        words.append("checksums ignored")
    if any(shard.from_cache for shard in dataset.shards):
        words.append("as of an earlier scan")
    return sign, " · ".join(words)


def _following(dataset: ShardSet) -> str:
    begun = [shard for shard in dataset.shards if shard.being_written]
    plain = all(shard.table.container and not shard.compression for shard in begun)
    what = counted(len(begun), "record" if plain else "file")
    return ", ".join(["following"] * dataset.followed + [f"{what} being written"] * bool(begun))


def _record_name(session: Session) -> str:
    """The file's own name for the current record, such as an episode's, if no feature shows it."""
    listed = session.shard.table.listed if session.shard else None
    if listed is None or listed.key or session.record is None:
        return ""
    return listed.name_of(session.record.key & ((1 << ROW_BITS) - 1))


def _in_view(session: Session) -> str:
    rows, selected, words = session.rows, len(session.selection), []
    if session.narrowed:
        first = session.dataset.shards[session.scope[0]]
        where = first.name if len(session.scope) == 1 else first.spec.split
        words.append(f"{len(session.scope_rows):,} in {printable(where)}")
    if rows is not session.scope_rows:
        words.append(f"{len(rows):,} {rows.description or 'shown'}{' so far' * rows.growing}")
    if selected > 1:
        words.append(f"{selected:,} selected")
    elif name := _record_name(session):
        words.append(printable(name))
    return " · ".join(words)


class StatusBar(QStatusBar):
    def __init__(self, rescan: Callable[[], object]) -> None:
        super().__init__(sizeGripEnabled=False)
        self._session: Session | None = None
        self._task: Task | None = None
        self._rescan = rescan
        self.sign, self.summary, self.view = QLabel(), ElidedLabel(), ElidedLabel()
        self.again, self.cluster = QToolButton(), QToolButton()
        self.activity = Activity()
        self.setContentsMargins(6, 0, 4, 0)
        self.setMinimumHeight(self.again.sizeHint().height() + 6)
        for widget in (self.sign, self.summary, self.again):
            self.addWidget(widget)
        self.again.hide()
        self.addPermanentWidget(self.view)
        self.addPermanentWidget(self.activity)
        self.addPermanentWidget(self.cluster)
        self.cluster.hide()
        self._message_timer = QTimer(self, singleShot=True, interval=_MESSAGE_MS)
        self._message_timer.timeout.connect(self._show_view)
        self.again.clicked.connect(self._scan_again)

    def say(self, text: str) -> None:
        """For a moment, and without hiding the verdict as `showMessage` would."""
        self.view.setText(printable(text))
        self._message_timer.start()

    def attach(self, session: Session) -> None:
        self._session = session
        self._message_timer.stop()
        for signal in (session.progressed, session.findings_changed, session.scope_changed):
            signal.connect(self._show_summary)
        for signal in (session.rows_changed, session.rows_grown, session.selection_changed):
            signal.connect(self._show_view)
        session.focus_changed.connect(self._show_view)
        self._show_summary()
        self._show_view()

    def _show_view(self) -> None:
        if self._session and not self._message_timer.isActive():
            self.view.setText(_in_view(self._session))

    def _show_summary(self) -> None:
        session = self._session
        if session is None:
            return
        dataset, running = session.dataset, session.scan.running
        sign, verdict = _verdict(dataset, running)
        counting = not all(shard.counted for shard in dataset.shards)
        files = sum(shard.file_count for shard in dataset.shards)
        words = [
            _formats(session),
            counted(files, "file") if files > 1 else "",
            byte_size(dataset.size),
            counted(dataset.rows, "record") + " so far" * counting,
            verdict,
            _following(dataset),
            "" if registry.kernels_compiled() else "kernels interpreted, so indexing is slow",
        ]
        self.summary.setText(" · ".join(filter(None, words)))
        self.summary.setToolTip(tooltip("\n".join([self.summary.text(), *guarantees(dataset)])))
        self.sign.setVisible(sign is not None)
        self.sign.setPixmap(theme.icon(sign or "info").pixmap(14, 14))
        cached = any(shard.from_cache for shard in dataset.shards)
        self.again.setText("Scan again" if dataset.done else "Scan the rest")
        self.again.setVisible(not running and (cached or not dataset.done))
        self._show_progress(session)

    def _show_progress(self, session: Session) -> None:
        if self._task and not (session.scan.running and self._task in self.activity.tasks):
            self._task.end()
            self._task = None
        if session.scan.running:
            self._task = self._task or self.activity.begin("Verifying", session.scan.cancel)
            self._task.update(session.dataset.progress)

    def _scan_again(self) -> None:
        if self._session and not self._session.dataset.done:
            self._session.scan.start()
        else:
            self._rescan()
