"""One open dataset: the rows in view, the current record and the chosen feature."""

from collections.abc import Sequence
from dataclasses import dataclass

from PySide6.QtCore import QObject, Signal

from viewer.core.errors import explain
from viewer.dataset.record import StoredRecord, key_of, split_key
from viewer.dataset.rows import Rows, RunRows
from viewer.dataset.schema import Schema
from viewer.dataset.shard import Shard
from viewer.ui.jobs.lane import Lane, cancel_lanes
from viewer.ui.session.indexing import Scan
from viewer.ui.session.loading import Loaded, Opened, load_record, schema_in_scope
from viewer.ui.session.selection import Selection


@dataclass(frozen=True, slots=True)
class Place:
    """Where to be once indexing has come so far: at a record's number, or a row of a file."""

    number: int | None = None
    path: str | None = None
    row: int = 0


class Session(QObject):
    """Lives on the UI thread, and never reads a file there.

    `position` and `key` move at once; `record` follows when it has been read, with
    `focus_changed`. If it cannot be read, `record` is None and `failure` says why.
    """

    focus_changed = Signal()  # record, feature or whole
    selection_changed = Signal()  # position or selection
    rows_changed = Signal()  # other rows are shown
    rows_grown = Signal()
    rows_released = Signal()  # what had taken the view has let go of it
    scope_changed = Signal()
    schema_changed = Signal()
    choices_changed = Signal()  # the interpreter reads some values otherwise now
    findings_changed = Signal()
    verdicts_changed = Signal()  # rows that were shown may read otherwise now
    undecodable_seen = Signal()  # a view showed an intact record that does not decode
    progressed = Signal()
    indexed = Signal()
    missed = Signal(str)  # a place that was asked for does not exist

    def __init__(self, parent: QObject, opened: Opened, use_cache: bool = True) -> None:
        super().__init__(parent)
        self.dataset, self.interpreter = opened.dataset, opened.interpreter
        self.records, self._opened = opened.records, opened
        self.schema, self.telling = opened.sample, opened.telling
        self.scope = list(range(len(self.dataset.shards)))
        self.scope_rows = RunRows()
        self.rows: Rows = self.scope_rows
        self.selection = Selection()
        self.position: int | None = None
        self.key: int | None = None
        self.record: StoredRecord | None = None
        self.failure: str | None = None
        self.feature: str | None = None
        self.whole = False
        self.wanted: Place | None = None
        self.scan = Scan(self, self.dataset, use_cache)
        first = next((shard.number for shard in self.dataset.shards if shard.rows), 0)
        self._samples = {first: opened.sample}
        self._finding_count = self._array_faults = 0
        self._record_lane, self._schema_lane = Lane(self), Lane(self)
        self.scan.progressed.connect(self._note_progress)
        self.scan.finished.connect(self.indexed)
        self.scan.surveyed.connect(self._refresh_schema)
        self._count_rows()

    @property
    def shard(self) -> Shard | None:
        """That of the loaded record."""
        return self.dataset.shards[self.record.shard] if self.record else None

    @property
    def narrowed(self) -> bool:
        return len(self.scope) < len(self.dataset.shards)

    @property
    def busy(self) -> bool:
        return self._record_lane.busy or self._schema_lane.busy or self.wanted is not None

    @property
    def can_show_whole(self) -> bool:
        shard = self.shard
        return shard is not None and not shard.spec.whole and self.feature in shard.table.arrays

    def begin(self, place: Place | None, launching: bool) -> None:
        """Start the scan, and select the first record until the place is reached."""
        self.wanted = place
        self.scan.begin(launching and place is None)
        self._note_progress()

    def selected_rows(self) -> Rows:
        return self.rows.take(self.selection.ranges)

    def show_rows(self, rows: Rows | None) -> None:
        """Show these rows, or with None all in scope. The current record stays if it is there."""
        self.rows = self.scope_rows if rows is None else rows
        self.position = None
        self.selection.first(0)
        kept = self.rows.position(self.key) if self.key is not None and len(self.rows) else None
        self.rows_changed.emit()
        if len(self.rows):
            self._move(kept or 0)
        elif not self.rows.growing:
            self._clear_focus()

    def release_rows(self) -> None:
        """Show all in scope. A filter that had to make way applies itself again on the signal."""
        self.show_rows(None)
        self.rows_released.emit()

    def claim_place(self) -> int | None:
        """The key of the record in hand, or of the row still awaited, which is now the caller's."""
        place, shards = self.wanted, self.dataset.shards
        shard = next((one for one in shards if place and one.path == place.path), None)
        if place is None or shard is None:
            return self.key
        self.wanted = None
        return key_of(shard.number, place.row)

    def rows_grew(self) -> None:
        """The rows in view have more at their end, were set anew, or have stopped growing."""
        rows, position = self.rows, self.position
        if position is not None and (position >= len(rows) or rows.key(position) != self.key):
            self.show_rows(rows)
        elif position is None and len(rows):
            self._move(0)
        elif position is None and not rows.growing:
            self._clear_focus()
        self.rows_grown.emit()

    def narrow(self, shards: Sequence[int] | None) -> None:
        """Show only these shards, or with None all. A filter applies itself again on the signal."""
        self._set_scope(shards)
        self.scope_changed.emit()

    def _set_scope(self, shards: Sequence[int] | None) -> None:
        self.scope = list(range(len(self.dataset.shards)) if shards is None else shards)
        self.scan.prefer(self.scope)
        self._count_rows()
        self.show_rows(None)
        self._refresh_schema()
        if not len(self.rows):
            self.read_on()

    def read_on(self) -> None:
        """Read one batch past the last row in scope."""
        shards = (self.dataset.shards[number] for number in self.scope)
        shard = next((one for one in shards if one.error or not one.counted), None)
        # With the network down, going on would fail each later shard in turn.
        if shard and not shard.error:
            self.scan.read_on(shard)

    def move_to(self, position: int, extend: bool = False, toggle: bool = False) -> None:
        """The user moves in the view."""
        if len(self.rows):
            self.wanted = None
            shard = self.shard
            # One row of a 1-D array is one number, which the table shows already.
            if self.whole and shard and shard.table.arrays[self.feature or ""].ndim > 1:
                self.whole = False
            self._move(min(max(position, 0), len(self.rows) - 1), extend, toggle)

    def go_to(self, key: int, feature: str | None = None) -> None:
        """Select an indexed record, leaving the filter or the scope if they hide it."""
        self._count_rows()
        if self.scope_rows.position(key) is None:
            numbered = self.dataset.number_of(key) is not None
            self.narrow(None if numbered else [split_key(key)[0]])
        if not len(self.rows) or self.rows.position(key) is None:
            self.show_rows(None)
        if (position := self.rows.position(key)) is not None:
            self.move_to(position)
            if feature is not None:
                self.feature, self.whole = feature, False

    def seek(self, place: Place) -> None:
        """Go to a place now, or as soon as the scan has passed it."""
        self.wanted = place
        self._reach_wanted()

    def select_all(self) -> None:
        self.selection.first(len(self.rows))
        self.selection_changed.emit()

    def choose_feature(self, name: str | None, whole: bool = False) -> None:
        """With `whole`, an array of an array file is shown in place of its current row."""
        before = (self.feature, self.whole)
        self.feature = name
        self.whole = whole and self.can_show_whole
        if before != (self.feature, self.whole) and not self._record_lane.busy:
            self.focus_changed.emit()

    def close(self) -> None:
        self.blockSignals(True)
        self.scan.cancel()
        cancel_lanes(self)
        self.records.clear()
        self.dataset.close()

    def _move(self, position: int, extend: bool = False, toggle: bool = False) -> None:
        if toggle:
            self.selection.toggle(position)
        elif extend:
            self.selection.extend_to(position)
        else:
            self.selection.only(position)
        key = self.rows.key(position)
        self.position, self.key = position, key
        self._load(key)
        self.selection_changed.emit()

    def _load(self, key: int) -> None:
        arguments = (self._opened, key, self.feature, self.schema)
        self._record_lane.submit(lambda: load_record(*arguments), self._take, self._clear_focus)

    def _take(self, loaded: Loaded) -> None:
        before = self.shard
        self.record, self.failure = loaded.record, None
        shard = self.dataset.shards[loaded.record.shard]
        # A feature that is merely absent from one record stays chosen; one of another file's not.
        known = (shard.schema or loaded.news or self.schema).features
        elsewhere = before is not None and before is not shard and self.feature not in known
        if loaded.record.error and self.telling:
            self.feature = self.feature or self.telling  # its stand-in `payload` must not stick
        elif (self.feature is None or elsewhere) and loaded.telling:
            self.feature = loaded.telling
            self.telling = loaded.telling if elsewhere or not self.telling else self.telling
            if loaded.plain_array and not loaded.record.row:
                self.feature, self.whole = loaded.plain_array, True
        self.whole = self.whole and self.can_show_whole
        if loaded.news:
            merged = Schema()
            for part in (self._samples.get(shard.number, Schema()), loaded.news):
                merged.merge(part)
            self._samples[shard.number] = merged
            self._refresh_schema()
        self.focus_changed.emit()

    def _clear_focus(self, error: Exception | None = None) -> None:
        self._record_lane.cancel()
        self.record, self.whole = None, False
        self.failure = explain(error) if error else None
        self.focus_changed.emit()

    def _count_rows(self) -> None:
        """Shards after one that is still being counted are left out: their rows would shift."""
        starts, stops, growing = [], [], False
        for number in self.scope:
            shard = self.dataset.shards[number]
            growing = not shard.counted
            starts.append(key_of(number, 0))
            stops.append(key_of(number, shard.rows))
            if growing:
                break
        self.scope_rows.set(starts, stops)
        self.scope_rows.growing = growing

    def _note_progress(self) -> None:
        self._count_rows()
        if self.rows is self.scope_rows:
            self.rows_grew()
        self._reach_wanted()
        count = sum(len(shard.table.findings) for shard in self.dataset.shards)
        if count != self._finding_count:
            self._finding_count = count
            self.findings_changed.emit()
            self._note_array_faults()
        self.progressed.emit()

    def _note_array_faults(self) -> None:
        """An array's rows are shown before its checksum is known."""
        tables = (shard.table for shard in self.dataset.shards)
        count = sum(len(table.findings) for table in tables if table.arrays)
        if count != self._array_faults:
            self._array_faults = count
            self.read_again()

    def read_again(self) -> None:
        self.verdicts_changed.emit()
        if self.key is not None and self.position is not None:
            self._load(self.key)

    def _reach_wanted(self) -> None:
        place, dataset = self.wanted, self.dataset
        if place is None:
            return
        shard = None
        if place.number is not None:
            key, settled = dataset.key_at(place.number), all(one.counted for one in dataset.shards)
        else:
            shard = next((one for one in dataset.shards if one.path == place.path), None)
            settled = shard is None or shard.counted
            key = None
            if shard and shard.rows and (settled or place.row < shard.rows):
                key = key_of(shard.number, min(place.row, shard.rows - 1))
            if shard and not settled:
                self.scan.prefer([shard.number])
        if key is not None:
            self.wanted, whole = None, self.whole
            self.go_to(key)
            self.whole = whole and place.number is None
        elif settled:
            self.wanted = None
            if place.number is not None:
                last = f"the last is {dataset.rows - 1:,}" if dataset.rows else "there are none"
                self.missed.emit(f"There is no record {place.number:,}: {last}.")
        elif not self.scan.running and not (dataset.remote and dataset.errors):
            self.scan.read_on(shard or next(one for one in dataset.shards if not one.counted))

    def _refresh_schema(self) -> None:
        arguments = (self.dataset, self.scope, dict(self._samples))
        self._schema_lane.submit(lambda: schema_in_scope(*arguments), self._take_schema)

    def _take_schema(self, schema: Schema) -> None:
        if schema != self.schema:
            self.schema = schema
            self.schema_changed.emit()
