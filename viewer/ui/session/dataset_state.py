"""An open dataset and the view of it: what is known so far of the files in scope."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from PySide6.QtCore import QObject, Signal

from viewer.dataset.dataset import Growth
from viewer.dataset.record import key_of, split_key
from viewer.dataset.rows import RunRows
from viewer.dataset.schema import Schema
from viewer.storage.paths import lasting_paths
from viewer.ui.jobs.lane import Lane
from viewer.ui.jobs.runner import Announce, Runner, Work, dataset_pass, stop_jobs
from viewer.ui.session.indexing import Scan
from viewer.ui.session.loading import Opened, schema_in_scope
from viewer.ui.session.view_state import ROW_FIELDS, History, Place, ViewState


class DatasetState(QObject):
    """Lives on the UI thread, and never reads a file there. `Session` adds the rows."""

    view_changed = Signal(object)  # with the view as it was before
    scope_changed = Signal()
    schema_changed = Signal()
    fields_changed = Signal()
    choices_changed = Signal()  # the interpreter reads some values otherwise
    findings_changed = Signal()
    verdicts_changed = Signal()  # rows that were shown may read otherwise
    progressed = Signal()
    indexed = Signal()
    grown = Signal(object)  # with the rows that Follow took in

    def __init__(
        self, parent: QObject, opened: Opened, view: ViewState, announce: Announce, use_cache: bool
    ) -> None:
        super().__init__(parent)
        self.dataset, self.interpreter = opened.dataset, opened.interpreter
        self.records, self._opened, self._announce = opened.records, opened, announce
        self.joined = opened.joined.features  # they pass for features
        self.schema, self.telling = self._with_joined(opened.sample), opened.telling
        self.fields = Schema()  # the inner ones, which `schema` has too
        self.view, self.history = view, History()
        self.scope, self.scope_rows = self._shards_in(view), RunRows()
        self.scan = Scan(self, self.dataset, use_cache)
        first = next((shard.number for shard in self.dataset.shards if shard.rows), 0)
        self._samples, self._schema_lane = {first: opened.sample}, Lane(self)
        self._finding_count = self._array_faults = 0
        self.scan.progressed.connect(self._note_progress)
        self.scan.finished.connect(self.indexed)
        self.scan.surveyed.connect(self._refresh_schema)
        self._count_rows()

    @property
    def narrowed(self) -> bool:
        return len(self.scope) < len(self.dataset.shards)

    @cached_property
    def shard_paths(self) -> list[str]:
        """As a view names them: the same from any working folder, and without credentials."""
        return lasting_paths([shard.path for shard in self.dataset.shards])

    def change(self, **fields: Any) -> None:
        """Change some fields of the view. A change of the rows is a step that Back undoes."""
        view = replace(self.view, **fields)
        self.show_view(view, step=view.differs(self.view, *ROW_FIELDS))

    def show_view(self, view: ViewState, step: bool = True) -> None:
        if view != self.view:
            if step:
                self.history.leave(self.view)
            before, self.view = self.view, view
            self._follow(before)
            self.view_changed.emit(before)

    def retrace(self, forwards: bool = False) -> None:
        """Back, or Forward."""
        self.show_view(self.history.step(self.view, forwards), step=False)

    def watch(self, slot: Callable[[], object], *fields: str) -> None:
        """Call whenever one of these fields of the view changes."""
        self.view_changed.connect(lambda before: self.view.differs(before, *fields) and slot())

    def narrow(self, shards: Sequence[int] | None) -> None:
        """Show only these shards, or with None all."""
        self.change(scope=self._scope_of(shards))

    def place_of(self, key: int) -> Place:
        shard, row = split_key(key)
        return Place(path=self.shard_paths[shard], row=row)

    def read_on(self) -> None:
        """Read one batch past the last row in scope."""
        shards = (self.dataset.shards[number] for number in self.scope)
        shard = next((one for one in shards if one.error or not one.counted), None)
        # With the network down, going on would fail each later shard in turn.
        if shard and not shard.error:
            self.scan.read_on(shard)

    @property
    def passing(self) -> bool:
        """Whether a pass over the dataset is under way."""
        return any(runner.job for runner in self.findChildren(Runner))

    def take_in(self, growth: Growth) -> None:
        added = self.dataset.take_in(growth)
        vars(self).pop("shard_paths", None)
        self.scope = self._shards_in(self.view)
        self._count_rows()
        self.grown.emit(added)
        self._note_progress()
        self.findings_changed.emit()
        self._refresh_schema()

    def set_fields(self, fields: Schema) -> None:
        if fields != self.fields:
            self.fields = fields
            self._refresh_schema()
            self.fields_changed.emit()

    def new_runner(self) -> Runner:
        """Its job stops when the dataset is closed."""
        runner = Runner(self, self._announce)
        runner.ended.connect(self._note_pass)
        return runner

    def pass_of(
        self,
        prepare: Callable[[], Callable[..., Any]],
        light: bool = False,
        skips: bool = False,
        spreads: bool = False,
    ) -> Work:
        """The work of a job that runs a task over this dataset; see `dataset_pass`.

        One that `spreads` goes to the cluster, if the window has one.
        """
        scheduler = self.scan.scheduler if spreads else None
        return dataset_pass(self.dataset, self.schema, prepare, light, skips, scheduler)

    def close(self) -> None:
        self.blockSignals(True)
        self.scan.blockSignals(True)
        self.scan.cancel()
        stop_jobs(self)
        self.records.clear()
        self.dataset.close()

    def _note(self, **fields: Any) -> None:
        """Record in the view what has already been done."""
        before, self.view = self.view, replace(self.view, **fields)
        if self.view != before:
            self.view_changed.emit(before)

    def _follow(self, before: ViewState) -> None:
        if self.view.scope != before.scope:
            self.scope, self.scope_rows = self._shards_in(self.view), RunRows()
            self._enter_scope()

    def _enter_scope(self) -> None:
        self.scan.prefer(self.scope)
        self._count_rows()
        self._refresh_schema()
        if not len(self.scope_rows):
            self.read_on()
        self.scope_changed.emit()

    def _scope_of(self, shards: Sequence[int] | None) -> tuple[str, ...]:
        everything = shards is None or len(shards) == len(self.dataset.shards)
        return () if everything else tuple(self.shard_paths[number] for number in shards or ())

    def _shards_in(self, view: ViewState) -> list[int]:
        paths = set(view.scope)
        named = [n for n, path in enumerate(self.shard_paths if paths else ()) if path in paths]
        return named or list(range(len(self.dataset.shards)))

    def _locate(self, place: Place) -> tuple[int | None, bool]:
        """Its key if it is indexed, and whether that is the last word. If not, the scan goes on."""
        dataset, shard, key = self.dataset, None, None
        if place.number is not None:
            settled = all(one.counted for one in dataset.shards)  # first, as the scan goes on
            key = dataset.key_at(place.number)
        elif place.path in self.shard_paths:
            shard = dataset.shards[self.shard_paths.index(place.path or "")]
            settled = shard.counted
            if shard.rows and (settled or place.row < shard.rows):
                key = key_of(shard.number, min(place.row, shard.rows - 1))
        else:
            return None, True
        if key is not None or settled:
            return key, True
        if shard:
            self.scan.prefer([shard.number])
        if not self.scan.running and not (dataset.remote and dataset.errors):
            self.scan.read_on(shard or next(one for one in dataset.shards if not one.counted))
        return None, False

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

    def _note_pass(self) -> None:
        if not self.scan.running:
            self._note_progress()  # the pass may have indexed what the scan had not

    def _note_progress(self) -> None:
        self._count_rows()
        self.progressed.emit()
        tables = [shard.table for shard in self.dataset.shards]
        count = sum(len(table.findings) for table in tables)
        if count != self._finding_count:
            self._finding_count = count
            self.findings_changed.emit()
            # An array's rows are shown before its checksum is known.
            faults = sum(len(table.findings) for table in tables if table.arrays or table.columnar)
            if faults != self._array_faults:
                self._array_faults = faults
                self.verdicts_changed.emit()

    def _learn_features(self, shard: int, news: Schema) -> None:
        merged = Schema()
        for part in (self._samples.get(shard, Schema()), news):
            merged.merge(part)
        self._samples[shard] = merged
        self._refresh_schema()

    def _refresh_schema(self) -> None:
        arguments = (self.dataset, self.scope, dict(self._samples), self.fields)
        self._schema_lane.submit(lambda: schema_in_scope(*arguments), self._take_schema)

    def _with_joined(self, schema: Schema) -> Schema:
        return replace(schema, features=schema.features | self.joined) if self.joined else schema

    def _take_schema(self, schema: Schema) -> None:
        schema = self._with_joined(schema)
        if schema != self.schema:
            self.schema = schema
            self.schema_changed.emit()
