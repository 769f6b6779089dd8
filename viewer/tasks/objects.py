"""Lists the boxes of many records, without decoding their pictures."""

import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from viewer.content.annotations.wanted import WantedClasses
from viewer.content.images.crops import boxes_on
from viewer.content.interpreter import Interpreter
from viewer.core.cancel import check_cancelled
from viewer.core.errors import DecodeError, UnsupportedError
from viewer.core.limits import MAX_LISTED_BOXES
from viewer.core.values import NumpyArray
from viewer.dataset.dataset import ShardSet
from viewer.dataset.record import StoredRecord
from viewer.dataset.row_set import Choice, picks
from viewer.workers.events import Event, Report, ignore

# `place` counts the boxes drawn on a frame, and `item` those stored for all frames. `kind` is a
# place in a list of classes.
BOX = np.dtype(
    [
        ("key", "i8"),
        ("frame", "i4"),
        ("place", "i4"),
        ("item", "i4"),
        ("kind", "i4"),
        ("width", "f4"),
        ("height", "f4"),
    ]
)
_FIRST_SECONDS, _MOST_SECONDS = 0.1, 2


@dataclass(slots=True)
class FoundBoxes(Event):
    """The next boxes, and the next classes: each a name, and a feature of its boxes' corners.

    `skipped` counts the records so far whose boxes are not all listed.
    """

    boxes: NumpyArray = field(default_factory=lambda: np.empty(0, BOX))
    classes: list[tuple[str, str]] = field(default_factory=list)
    skipped: int = 0
    cut_short: bool = False


class _Lister:
    def __init__(self, dataset: ShardSet, feature: str, wanted: WantedClasses) -> None:
        self._interpreter, self._feature = Interpreter(dataset), feature
        self._interpreter.wanted = wanted
        self._classes: dict[tuple[str, str], int] = {}
        self._rows: list[tuple[Any, ...]] = []
        self._told = self._skipped = self.count = 0

    def add(self, record: StoredRecord) -> None:
        if not record.intact or record.error:
            self._skipped += 1
            return
        before, lacking = 0, False
        try:
            frames = list(boxes_on(self._interpreter.reading(record), self._feature))
        except (DecodeError, UnsupportedError):
            frames, lacking = [], True
        lacking |= not frames and self._feature in record  # its picture is none
        for frame, boxes, incomplete in frames:
            lacking |= incomplete
            for place, box in enumerate(boxes):
                if not box.dimmed:
                    left, top, right, bottom = box.place
                    kind = self._classes.setdefault((box.text, box.features[0]), len(self._classes))
                    sides = abs(right - left), abs(bottom - top)
                    self._rows.append((record.key, frame, place, before + box.number, kind, *sides))
                    self.count += 1
            before += boxes[-1].number + 1 if boxes else 0
        self._skipped += lacking

    def news(self, cut_short: bool = False) -> FoundBoxes:
        classes = list(self._classes)[self._told :]
        rows, self._rows, self._told = self._rows, [], len(self._classes)
        return FoundBoxes(np.array(rows, BOX), classes, self._skipped, cut_short)


def list_boxes(
    dataset: ShardSet, feature: str, over: Choice, wanted: WantedClasses, report: Report = ignore
) -> FoundBoxes:
    """Those on the picture `feature`, in file order. All but the last part are reported."""
    lister, pause = _Lister(dataset, feature, wanted), _FIRST_SECONDS
    due = time.monotonic() + pause
    for block, rows in picks(dataset, over, report):
        for row in rows.tolist():
            check_cancelled()
            if lister.count >= MAX_LISTED_BOXES:
                return lister.news(cut_short=True)
            lister.add(block.record(row))
            if time.monotonic() > due:
                report(lister.news())
                pause = min(2 * pause, _MOST_SECONDS)
                due = time.monotonic() + pause
    return lister.news()
