"""One open dataset: the rows that its view gives, the selection and the current record."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, Signal

from viewer.content.annotations.wanted import wanted_by
from viewer.core.errors import explain
from viewer.dataset.dataset import Growth
from viewer.dataset.record import StoredRecord, split_key
from viewer.dataset.rows import Rows, within
from viewer.dataset.shard import Shard
from viewer.ui.jobs.lane import Lane
from viewer.ui.jobs.runner import Announce
from viewer.ui.session.badges import Badges
from viewer.ui.session.columns import Columns
from viewer.ui.session.dataset_state import DatasetState
from viewer.ui.session.loading import Loaded, Opened, load_record
from viewer.ui.session.problem_map import ProblemMap
from viewer.ui.session.query import RowFinder
from viewer.ui.session.selection import Selection, nearest_position, ranges_among
from viewer.ui.session.spot import Spot
from viewer.ui.session.view_state import ROW_FIELDS, Place, ViewState


class Session(DatasetState):
    """`position` and `key` move at once; `record` follows when it has been read.

    If it cannot be read, `record` is None and `failure` says why. `wanted` is a place that the
    scan has yet to reach. `kept` holds what controllers carry over a reload.
    """

    focus_changed = Signal()  # record, feature or whole
    selection_changed = Signal()  # position or selection
    rows_changed = Signal()  # other rows are shown
    rows_grown = Signal()
    set_aside = Signal(str)  # a jump left the filter; with its condition
    undecodable_seen = Signal()  # a view showed an intact record that does not decode
    profiled = Signal(object)  # the counts of each feature's distribution
    classes_sought = Signal()  # other boxes are dimmed
    missed = Signal(str)  # a place that was asked for does not exist

    def __init__(
        self, parent: QObject, opened: Opened, view: ViewState, announce: Announce, use_cache: bool
    ) -> None:
        super().__init__(parent, opened, view, announce, use_cache)
        self.rows: Rows = self.scope_rows
        self.selection = Selection()
        self.position: int | None = None
        self.key: int | None = None
        self.record: StoredRecord | None = None
        self.failure: str | None = None
        self.wanted: Place | None = None
        self.spot: Spot | None = None  # until the preview has taken it
        self.stepper: Callable[[], None] | None = None  # of a view whose order is not the rows'
        self.kept: dict[str, object] = {}
        self._insisting = False  # on the wanted place, even if the filter hides it
        self._sought: int | None = None  # the record to return to when the rows have come
        self._selected: Rows | None = None  # and the selection
        self._record_lane, self._selection_lane = Lane(self), Lane(self)
        self.progressed.connect(self._follow_scan)
        self.verdicts_changed.connect(self._load)
        self.columns, self.problems, self.badges = Columns(self), ProblemMap(self), Badges(self)
        self.finder = RowFinder(self, self.problems, self.columns)
        self.finder.found.connect(self._show_rows)
        self._seek_classes()

    @property
    def feature(self) -> str | None:
        return self.view.feature

    @property
    def column(self) -> str | None:
        """The one in focus: the feature, or a column that the file does not store."""
        return self.view.column if self.view.column in self.columns.computed else self.feature

    @property
    def whole(self) -> bool:
        return self.view.whole

    @property
    def shard(self) -> Shard | None:
        """That of the loaded record."""
        return self.dataset.shards[self.record.shard] if self.record else None

    @property
    def can_show_whole(self) -> bool:
        shard = self.shard
        return shard is not None and not shard.spec.whole and self.feature in shard.table.arrays

    def begin(self) -> None:
        """Start the scan. The first record stands in until the view's own is reached."""
        self.wanted = self.view.place
        self.scan.begin()
        if self.narrowed:
            self._enter_scope()
        self.finder.follow()
        self._note_progress()

    def take_in(self, growth: Growth) -> None:
        if self._selected is None and len(self.selection) > 1 and self.rows is self.scope_rows:
            self._selected = self.selected_rows()  # rows may come in before them
        shards = self.dataset.shards
        redone = any(
            new.number < len(shards) and first < shards[new.number].rows
            for new, first in growth.shards
        )
        super().take_in(growth)
        if redone:  # a row that was shown as cut
            self.verdicts_changed.emit()

    def selected_rows(self) -> Rows:
        return self.rows.take(self.selection.ranges)

    def move_to(self, position: int, extend: bool = False, toggle: bool = False) -> None:
        """The user moves among the rows."""
        if len(self.rows):
            self._forget_aims()
            self._move(min(max(position, 0), len(self.rows) - 1), extend, toggle)
            self._note(place=self.place_of(self.key or 0), whole=self._stays_whole())

    def move_on(self) -> None:
        """Past the selection, once it has been dealt with."""
        if self.stepper:
            self.stepper()
        elif self.selection.ranges:
            self.move_to(self.selection.ranges[-1].stop)

    def go_to(self, key: int, feature: str | None = None) -> None:
        """Jump to an indexed record, leaving the scope or the filter if they hide it."""
        self._count_rows()
        before = self.view
        view = replace(before, place=self.place_of(key), whole=self._stays_whole())
        if feature is not None:
            view = replace(view, feature=feature, column=None, whole=False, overview=False)
        if self.finder.outdated or _lacks(self.rows, key):
            view = replace(view, **self._way_to(key))
        self._forget_aims()
        self.show_view(view)
        self._aim_at(view.place)
        if view.differs(before, "condition", "only_problems", "sample"):
            self.set_aside.emit(before.condition)

    def reveal(self, spot: Spot) -> None:
        """Jump to a record, and have the preview point out a place in it."""
        self.go_to(spot.key)
        self.spot = spot

    def seek(self, place: Place) -> None:
        """Jump to a place, as soon as the scan has passed it."""
        self._aim_at(place, insisting=True)

    def select_all(self) -> None:
        self._selected = None
        self._selection_lane.cancel()
        self.selection.first(len(self.rows))
        self.selection_changed.emit()

    def choose_feature(self, name: str | None, whole: bool = False) -> None:
        """With `whole`, an array of an array file is shown in place of its current row."""
        if name in self.columns.computed:
            self.change(column=name)
            return
        shard = self.shard
        possible = shard is not None and not shard.spec.whole and name in shard.table.arrays
        self.change(feature=name, column=None, whole=whole and possible, overview=False)

    def _follow(self, before: ViewState) -> None:
        view = self.view
        super()._follow(before)
        if view.differs(before, "condition", "gallery", "objects", "box_class"):
            self._seek_classes()
        if view.place != before.place:
            self._forget_aims()
            self.wanted = view.place
        if view.differs(before, *ROW_FIELDS):
            self.finder.follow()
        if view.place != before.place:
            self._aim_at(view.place)
        if view.differs(before, "feature", "whole") and not self._record_lane.busy:
            self.focus_changed.emit()

    def _seek_classes(self) -> None:
        view = self.view
        wanted = wanted_by(
            view.condition, view.box_class if view.gallery and view.objects else None
        )
        if wanted != self.interpreter.wanted:
            self.interpreter.wanted = wanted
            self.classes_sought.emit()

    def _way_to(self, key: int) -> dict[str, Any]:
        """The least change to the view that shows a record."""
        changes: dict[str, Any] = {"sample": None}
        if self.scope_rows.position(key) is None:
            numbered = self.dataset.number_of(key) is not None
            changes["scope"] = self._scope_of(None if numbered else [split_key(key)[0]])
        if _lacks(self.finder.matches, key):
            changes["condition"] = ""
        if not within(np.array([key]), self.problems.marks.either)[0]:
            changes["only_problems"] = False
        return changes

    def _stays_whole(self) -> bool:
        """One row of a 1-D array is one number, which the table shows already."""
        array = self.shard.table.arrays.get(self.feature or "") if self.shard else None
        return self.whole and not (array is not None and array.ndim > 1)

    def _forget_aims(self) -> None:
        self.wanted = self._sought = self._selected = self.spot = None
        self._insisting = False
        self._selection_lane.cancel()

    def _aim_at(self, place: Place | None, insisting: bool = False) -> None:
        self.wanted, self._insisting = place, insisting
        if place is None:
            self.position = None
            self._take_position()
        self._reach_wanted()

    def _reach_wanted(self) -> None:
        place, count = self.wanted, self.dataset.rows
        key, settled = self._locate(place) if place else (None, False)
        if place is None or not settled:
            return
        self.wanted = None
        if key is not None and self._insisting:
            self.go_to(key)
        elif key is not None:
            self._sought = key
            self._count_rows()  # the scan may have gone on since they were counted
            self._show_rows(self.rows, True)
        elif place.number is not None:
            last = f"the last is {count - 1:,}" if count else "there are none"
            self.missed.emit(f"There is no record {place.number:,}: {last}.")

    def _follow_scan(self) -> None:
        if self.rows is self.scope_rows:
            self._show_rows(self.rows, True)
        self._reach_wanted()

    def _show_rows(self, rows: Rows, update: bool) -> None:
        """An `update` that leaves the current row where it is keeps the scrolling too."""
        at = self.position
        if update and (at is None or (at < len(rows) and rows.key(at) == self.key)):
            self.rows = rows
        else:
            if self._sought is None and self.view.place and not self.wanted:
                self._sought = self.key
            if self._selected is None and len(self.selection) > 1:
                self._selected = self.selected_rows()
            self.rows, self.position = rows, None
            self.selection.first(0)
            self.rows_changed.emit()
        self._take_position()
        self.rows_grown.emit()

    def _take_position(self) -> None:
        rows, key, outdated = self.rows, self._sought, self.finder.outdated
        if not len(rows):
            if not rows.growing and (self.record or self._record_lane.busy or self.key is None):
                self._clear_focus()
            return
        position = None if key is None else rows.position(key)
        if key is not None and position is None and not outdated:
            scanned = self.scan.running and split_key(key)[0] in self.scope
            coming = rows.growing and (scanned or rows is not self.scope_rows)
            if coming and rows.key(len(rows) - 1) < key:
                return  # it may yet come
            position = nearest_position(rows, key, self.dataset)
        if position is not None and not outdated:
            self._sought = None
            self._move(position)
            self._note(place=self.place_of(rows.key(position)))
        elif self.position is None:
            self._move(position or 0)
        if self._selected is not None and not (outdated or self._selection_lane.busy):
            work = partial(ranges_among, self._selected, rows)
            self._selection_lane.submit(work, partial(self._reselect, rows, rows.growing))

    def _reselect(self, rows: Rows, growing: bool, ranges: Sequence[range]) -> None:
        if rows is self.rows and ranges:
            self.selection.ranges = list(ranges)
            self.selection_changed.emit()
        if rows is self.rows and not growing:
            self._selected = None
        elif rows is not self.rows or not rows.growing:
            self._take_position()

    def _move(self, position: int, extend: bool = False, toggle: bool = False) -> None:
        if toggle:
            self.selection.toggle(position)
        elif extend:
            self.selection.extend_to(position)
        else:
            self.selection.only(position)
        self.position, self.key = position, self.rows.key(position)
        self._load()
        self.selection_changed.emit()

    def _load(self) -> None:
        if self.key is not None and self.position is not None:
            work = partial(load_record, self._opened, self.key, self.feature, self.schema)
            self._record_lane.submit(work, self._take, self._clear_focus)

    def _take(self, loaded: Loaded) -> None:
        before, feature, whole = self.shard, self.feature, self.whole
        self.record, self.failure = loaded.record, None
        shard = self.dataset.shards[loaded.record.shard]
        # A feature that is merely absent from one record stays chosen; one of another file's not.
        known = (shard.schema or loaded.news or self.schema).features
        elsewhere = before is not None and before is not shard and feature not in known
        elsewhere = elsewhere and feature not in self.fields.features
        if loaded.record.error and self.telling:
            feature = feature or self.telling  # its stand-in `payload` must not stick
        elif (feature is None or elsewhere) and loaded.telling:
            feature = loaded.telling
            self.telling = loaded.telling if elsewhere or not self.telling else self.telling
            if loaded.plain_array and not loaded.record.row:
                feature, whole = loaded.plain_array, True
        whole = whole and not shard.spec.whole and feature in shard.table.arrays
        self._note(feature=feature, whole=whole)
        if loaded.news:
            self._learn_features(shard.number, loaded.news)
        self.focus_changed.emit()

    def _clear_focus(self, error: Exception | None = None) -> None:
        self._record_lane.cancel()
        self.record, self.failure = None, explain(error) if error else None
        self._note(whole=False)
        self.focus_changed.emit()


def _lacks(rows: Rows | None, key: int) -> bool:
    return not rows or rows.position(key) is None
