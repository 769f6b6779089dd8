"""The boxes of the rows in view, of one class and in some order."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, Signal

from viewer.content.annotations.wanted import wanted_by
from viewer.core.errors import explain
from viewer.core.formatting import counted
from viewer.core.values import NumpyArray
from viewer.dataset.row_set import Choice
from viewer.dataset.rows import ListedRows, Rows
from viewer.tasks.objects import BOX, FoundBoxes, list_boxes
from viewer.ui.jobs.lane import Lane
from viewer.ui.jobs.pending import Delay
from viewer.ui.jobs.runner import Job
from viewer.ui.session.session import Session

ORDERS = {"": "As the records", "smallest": "Smallest first", "largest": "Largest first"}


class BoxListing(QObject):
    """`boxes` are those to show, and `counts` those of each class. It rests unless `active`."""

    changed = Signal(bool)  # whether these are other boxes, and not only more

    def __init__(self, parent: QObject, session: Session) -> None:
        super().__init__(parent)
        self._session, self.runner, self._lane = session, session.new_runner(), Lane(self)
        self.boxes: NumpyArray = np.empty(0, BOX)
        self.classes: list[tuple[str, str]] = []
        self.counts: Counter[str] = Counter()
        self.feature: str | None = None
        self._active, self._afresh, self._remark = False, False, ""
        self._parts: list[NumpyArray] = []
        self._last = FoundBoxes()
        self._listed: tuple[object, ...] = ()  # what the parts are of
        self._soon = Delay(self, self._list)
        session.finder.found.connect(self._soon.start)
        session.choices_changed.connect(self._soon.start)
        session.indexed.connect(self._soon.start)
        session.watch(self._rearrange, "box_class", "box_order")

    @property
    def status(self) -> str:
        total = self.counts.total()
        among = f"{len(self.boxes):,} of " * (len(self.boxes) != total)
        words = [f"{among}{total:,} {'box' if total == 1 else 'boxes'}"]
        words += ["so far"] * (self.runner.job is not None)
        words += ["in the first records only: filter to see others"] * self._last.cut_short
        if total and (skipped := self._last.skipped):
            words.append(f"(not all, in {counted(skipped, 'faulty record')})")
        return " ".join([*words, self._remark]).strip()

    def follow(self, feature: str | None, active: bool) -> None:
        self.feature, self._active = feature, active
        if not active and self.runner.job:
            self.runner.stop()
            self._listed = ()
        self._soon.start()

    def _list(self) -> None:
        session, feature, rows = self._session, self.feature, self._session.rows
        if not self._active or feature is None or session.finder.outdated:
            return
        everything = rows is session.scope_rows
        if rows.growing and not everything:
            return
        wanted, chosen = wanted_by(session.view.condition, None), session.interpreter.choices.now
        if self._listed == (listed := (feature, rows, wanted, chosen)):
            return
        self._listed, self._parts, self.classes, self._remark = listed, [], [], ""
        self.boxes, self.counts, self._last = np.empty(0, BOX), Counter(), FoundBoxes()
        self._lane.cancel()
        over = Choice(None if everything else rows, list(session.scope))

        def prepare() -> Callable[..., Any]:
            return partial(list_boxes, feature=feature, over=over, wanted=wanted)

        work = session.pass_of(prepare, skips=not everything)
        job = Job("Listing boxes", work, self._take, self._take, brief=True)
        job.on_error = lambda error: self._stop_short(f"– {explain(error)}")
        job.on_cancel = partial(self._stop_short, "in the part that was read")
        self.runner.start(job)
        self.changed.emit(True)

    def _stop_short(self, remark: str) -> None:
        self._remark = remark
        self.changed.emit(False)

    def _take(self, found: Any) -> None:
        if isinstance(found, FoundBoxes):
            self._parts.append(found.boxes)
            self.classes, self._last = self.classes + found.classes, found
            self._arrange()

    def _rearrange(self) -> None:
        self._afresh = True
        self._arrange()

    def _arrange(self) -> None:
        view, names = self._session.view, [name for name, _ in self.classes]
        how = (names, view.box_class, view.box_order, self._session.rows)
        self._lane.submit(partial(_arranged, list(self._parts), *how), self._show)

    def _show(self, result: tuple[NumpyArray, Counter[str]]) -> None:
        (self.boxes, self.counts), afresh, self._afresh = result, self._afresh, False
        self.changed.emit(afresh)


def _arranged(
    parts: list[NumpyArray], names: list[str], only: str | None, order: str, rows: Rows
) -> tuple[NumpyArray, Counter[str]]:
    boxes, counts = np.concatenate([np.empty(0, BOX), *parts]), Counter[str]()
    for name, count in zip(names, np.bincount(boxes["kind"]).tolist(), strict=False):
        counts[name] += count
    if only is not None:
        boxes = boxes[np.array([name == only for name in names], bool)[boxes["kind"]]]
    if order in ("smallest", "largest"):
        areas = boxes["width"] * boxes["height"]
        boxes = boxes[np.argsort(areas if order == "smallest" else -areas, kind="stable")]
    elif isinstance(rows, ListedRows) and len(rows):
        keys = rows.keys(0, len(rows))
        ranked = np.argsort(keys)
        places = keys[ranked].searchsorted(boxes["key"]).clip(0, len(keys) - 1)
        boxes = boxes[np.argsort(ranked[places], kind="stable")]
    return boxes, counts
