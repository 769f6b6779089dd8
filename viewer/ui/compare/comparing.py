"""Compares the open dataset with another."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from viewer.content.interpreter import Interpreter
from viewer.core.errors import explain
from viewer.core.formatting import printable
from viewer.core.values import Integers
from viewer.dataset.roles import Role
from viewer.tasks.compare.run import Difference, compare_with, open_other
from viewer.ui.compare.diff_window import DiffWindow, LineModel
from viewer.ui.compare.side_panel import fill
from viewer.ui.compare.sides import Sides, array_sides, feature_sides, record_sides
from viewer.ui.jobs.lane import Lane
from viewer.ui.jobs.runner import Job
from viewer.ui.session.session import Session
from viewer.ui.shell.controller import Controller
from viewer.ui.shell.protocol import Shell
from viewer.ui.widgets.dialogs import ask_for_folder, ask_to_open, beside
from viewer.workers.events import Report

Readers = tuple[Interpreter, Interpreter]
Kind = tuple[str, int, Callable[[int], str], Callable[[int], Sides]]  # title, count, line, detail
_ARRAYS = "Arrays"


def _kinds(found: Difference, readers: Readers) -> list[Kind]:
    def changed_line(row: int) -> str:
        a, b = found.changed[row].tolist()
        return printable(f"{a:,} → {b:,}: {', '.join(found.features_of(row)[:8])}")

    def changed(row: int) -> Sides:
        return record_sides(readers, tuple(found.changed[row].tolist()), found.features_of(row))

    def one_sided(title: str, side: int, numbers: Integers) -> Kind:
        def sides(row: int) -> Sides:
            return record_sides(readers, (int(numbers[row]), None)[:: -1 if side else 1], [])

        return title, len(numbers), lambda row: f"Record {numbers[row]:,} of {'AB'[side]}", sides

    arrays, features = found.arrays, found.features
    kinds: list[Kind] = [
        (
            _ARRAYS,
            len(arrays),
            lambda row: printable(f"{arrays[row].name}: {arrays[row].text}"),
            lambda row: array_sides(readers, arrays[row], 0),
        ),
        ("Changed", len(found.changed), changed_line, changed),
        one_sided("Removed", 0, found.removed),
        one_sided("Added", 1, found.added),
        (
            "Features",
            len(features),
            lambda row: printable(f"{features[row].name}: {features[row].change}"),
            lambda row: feature_sides(features[row]),
        ),
        one_sided("Unreadable in A", 0, found.unread[0]),
        one_sided("Unreadable in B", 1, found.unread[1]),
    ]
    return [kind for kind in kinds if kind[1]]


class Comparing(Controller):
    def __init__(self, session: Session, shell: Shell) -> None:
        super().__init__(session, shell)
        self.window, self._lane = DiffWindow(shell.widget), Lane(self)
        self.destroyed.connect(self.window.deleteLater)
        self._path, self._kinds = "", list[Kind]()
        self._result: tuple[Difference, Readers] | None = None
        self._lines = LineModel(0, str)
        self.window.key.activated.connect(self._start)
        self.window.kinds.currentChanged.connect(self._list)
        self.window.table.currentCellChanged.connect(self._show_element)
        self.window.finished.connect(lambda _: self.runner.stop())

    def ask(self, folder: bool) -> None:
        parent, here = self.shell.widget, self.session.dataset.paths[0]
        if folder:
            ask_for_folder(parent, "Compare with Folder", beside(here, ""), self.compare)
        else:
            ask_to_open(parent, "Compare with File", here, self.compare)

    def compare(self, path: str) -> None:
        session, window, self._path = self.session, self.window, path
        for label, side, name in zip(
            window.names, "AB", (session.dataset.paths[0], path), strict=True
        ):
            label.setText(f"{side}: {printable('/'.join(Path(name).parts[-2:]))}")
        kinds = session.schema.features
        keys = [
            n
            for n in kinds
            if kinds[n].max_count == 1 and not kinds[n].binary and n not in session.joined
        ]
        arrays = any(shard.table.arrays for shard in session.dataset.shards[:1])
        named = [
            n for n in keys if n.rpartition("/")[2].lower() in ("id", "name", "key", "source_id")
        ]
        wishes = [*session.schema.with_role(Role.FILE_NAME), *named, "_record" if arrays else ""]
        choices = [
            ("their content", ""),
            ("their position", "_record"),
            *((n, n) for n in sorted(keys)),
        ]
        fill(window.key, choices, wishes)
        window.show()
        self._start()

    def _start(self) -> None:
        session, paths, summary = self.session, [self._path], self.window.summary
        task = partial(compare_with, paths=paths, key=self.window.key.currentData() or None)
        comparing = session.pass_of(lambda: task)

        def work(report: Report) -> tuple[Difference, Readers]:
            found, other = comparing(report), open_other(session.dataset, paths)
            return found, (session.interpreter, Interpreter(other))

        self._take(None)
        job = Job("Comparing", work, self._take, None, lambda e: summary.setText(explain(e)))
        job.on_cancel = partial(summary.setText, "Cancelled.")
        self.runner.start(job)

    def _take(self, result: tuple[Difference, Readers] | None) -> None:
        tabs, self._result, self._kinds = self.window.kinds, result, []
        while tabs.count():
            tabs.removeTab(0)
        self._kinds = _kinds(*result) if result else []
        for title, count, _, _ in self._kinds:
            tabs.addTab(f"{title} ({count:,})")
        text = " ".join([result[0].summary, *result[0].notes]) if result else "Comparing…"
        self.window.summary.setText(printable(text))
        self._list()

    def _kind(self) -> Kind | None:
        place = self.window.kinds.currentIndex()
        return self._kinds[place] if 0 <= place < len(self._kinds) else None

    def _list(self) -> None:
        kind, view = self._kind(), self.window.list
        self._lane.cancel()
        self.window.show_sides(Sides(()))
        lines = LineModel(*kind[1:3]) if kind else LineModel(0, str)
        view.setModel(lines)
        self._lines = lines
        view.selectionModel().currentRowChanged.connect(lambda index, _: self._show(index.row()))
        view.setCurrentIndex(lines.index(0))
        view.setFocus()

    def _show(self, row: int) -> None:
        if row >= 0 and (kind := self._kind()):
            self._lane.submit(partial(kind[3], row), self.window.show_sides, self._fail)

    def _show_element(self, row: int) -> None:
        if row >= 0 and self._result and (kind := self._kind()) and kind[0] == _ARRAYS:
            found, readers = self._result
            change = found.arrays[self.window.list.currentIndex().row()]
            if row < len(change.largest):
                work = partial(array_sides, readers, change, row)
                self._lane.submit(work, self.window.show_pictures, self._fail)

    def _fail(self, error: Exception) -> None:
        self.window.show_sides(Sides((), note=explain(error)))
