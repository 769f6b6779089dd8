"""Exports the intact ones of the chosen records."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path

import numpy as np

from viewer.core.errors import UsageError
from viewer.core.formatting import counted, some_of
from viewer.core.values import Integers
from viewer.dataset.dataset import ShardSet
from viewer.dataset.row_set import Choice, Pick, numbered_records
from viewer.storage.paths import is_url, name_of
from viewer.table.marks.store import read_marks
from viewer.tasks.export import targets
from viewer.tasks.export.arrays import ChosenArrays
from viewer.tasks.export.bucket import Upload, check_url, uploading
from viewer.tasks.export.json_lines import RowPrinter
from viewer.tasks.export.listed import listed_keys, listed_notes, write_listed
from viewer.tasks.export.outgoing import Exported, Outgoing, keys_of, unread_files
from viewer.tasks.export.records import of_one_format, write_records
from viewer.tasks.export.reorder import Spool, reordered, reordered_frames
from viewer.tasks.export.shards import ShardWriter
from viewer.tasks.export.tabular.cells import TableCells, settled_table
from viewer.tasks.export.tabular.sparse import write_sparse_table
from viewer.tasks.export.tabular.tables import write_table
from viewer.tasks.output import check_target, compression_named, naming_failures, output_file
from viewer.tasks.query.search import search
from viewer.tasks.query.updates import Matches, Restart
from viewer.workers.events import Event, Progress, Report, ignore


class _Export:
    def __init__(
        self,
        outgoing: Outgoing,
        choice: Choice,
        order: Integers | None,
        features: Sequence[str] | None,
        force: bool,
        report: Report,
    ) -> None:
        self.outgoing, self.dataset, self.outcome = outgoing, outgoing.dataset, outgoing.outcome
        self.choice, self.order, self.features = choice, order, features
        self.force, self.report = force, report
        self.target = Path(self.outcome.target)
        self.compression = compression_named(self.target)

    def picks(self) -> Iterator[Pick]:
        return self.outgoing.picks(self.choice, self.report)

    def write(self, form: str, shards: int, upload: Upload | None) -> None:
        with naming_failures(upload.root if upload else self.target):
            if form == targets.SHARDS:
                writer = ShardWriter(self.outgoing, shards, self.order, self.features, upload)
                writer.write(self.choice, self.force, self.report)
            elif form == targets.SOURCE:
                self.source()
            elif form == targets.JSON_LINES:
                self.json_lines()
            elif form == targets.IMAGES:
                self.images()
            else:
                self.table(form)

    def source(self) -> None:
        dataset, folder = self.dataset, self.target.parent
        like, chosen = of_one_format(dataset, self.picks())
        self.compression = compression_named(self.target, like.compression)
        if like.table.listed:
            targets.refuse_features(self.features)
            keys = listed_keys(chosen, self.order)
            write_listed(dataset, keys, like, self.target, self.force, self.compression)
            self.outcome.notes += listed_notes(dataset, keys, like)
            return
        if like.table.parts or like.spec.whole:
            arrays = ChosenArrays(dataset, chosen, like, self.features)
            with Spool(folder) as spool:
                if self.order is not None:
                    arrays.reorder(self.order, spool)
                arrays.write(self.target, self.force, self.compression)
            self.outcome.notes += arrays.notes
            self.outcome.remarks += arrays.remarks
            return
        targets.refuse_features(self.features)
        mixed = False
        if self.order is not None:
            chosen = reordered_frames(chosen, self.order, folder, like.number)
            mixed = len(self.choice.shards_of(dataset)) > 1
        write_records(dataset, chosen, self.target, self.force, self.compression, like, mixed)

    def json_lines(self) -> None:
        printer = RowPrinter(self.features)

        def lines(pick: Pick) -> list[bytes]:
            return b"".join(printer.lines(self.dataset, pick)).splitlines(keepends=True)

        with output_file(self.target, self.dataset, self.force, self.compression) as out:
            if self.order is None:
                for pick in self.picks():
                    out.writelines(printer.lines(self.dataset, pick))
            else:
                parts = ((keys_of(pick), lines(pick)) for pick in self.picks())
                out.writelines(reordered(parts, self.order, self.target.parent))
        self.outcome.undecoded = printer.undecoded
        for name in printer.never_seen:
            self.outcome.notes.append(f"None of them has a feature called {name!r}.")

    def table(self, form: str) -> None:
        parquet = form == targets.PARQUET
        edited = self.outgoing.edited_schema()
        cells = TableCells(self.dataset, self.choice, self.features, parquet, self.report, edited)
        write = write_sparse_table if cells.sparse else write_table
        write(self.dataset, cells, self.picks(), self.order, form, self.target, self.force)
        self.outcome.undecoded = cells.undecoded
        self.outcome.notes += cells.notes
        self.outcome.remarks += cells.remarks

    def images(self) -> None:
        from viewer.tasks.export.images import write_images
        from viewer.tasks.export.loose import copy_files

        if self.features is None and targets.are_loose(self.choice.shards_of(self.dataset)):
            copy_files(self.dataset, self.picks(), self.outcome, self.force)
            return
        schema = settled_table(self.dataset, self.choice, None, self.report).schema
        records = (one for pick in self.picks() for one in numbered_records(self.dataset, pick))
        write_images(self.dataset, records, schema, self.features, self.outcome, self.force)


def check_output(target: str, form: str, dataset: ShardSet, force: bool) -> None:
    """Refuse what can be refused before any work is done."""
    if is_url(target):
        check_url(target, dataset, force, form in targets.FOLDERS)
    elif form not in targets.FOLDERS:
        check_target(target, dataset, force)


def export(
    dataset: ShardSet,
    target: str,
    form: str,
    choice: Choice,
    features: Sequence[str] | None = None,
    force: bool = False,
    report: Report = ignore,
    order: str | Integers | None = None,
    shards: int = 1,
    faulty: Integers | None = None,
    edits: bool = True,
    drop_rejected: bool = False,
) -> Exported:
    """`order` is SQL, or the chosen keys in their order. `shards` are those of each split.

    The records with the ascending keys `faulty` are left out, as damaged ones always are.
    Without `edits`, edited records are written as they are stored.
    """
    loose = targets.are_loose(choice.shards_of(dataset))
    if loose and form in (targets.SHARDS, targets.SOURCE):
        raise UsageError(
            "Loose files form no shards. Copy them to a folder, or end the name in .parquet."
        )
    check_output(target, form, dataset, force)
    if order is not None and form == targets.IMAGES:
        raise UsageError("A folder of images has no order. Sort its manifest instead.")
    marked = read_marks(dataset)
    outgoing = Outgoing(
        dataset,
        outcome := Exported(target),
        faulty,
        marked if edits else None,
        marked.rejected,
        drop_rejected,
    )
    outcome.remarks += marked.notes
    if isinstance(order, str):
        order = _sorted_keys(outgoing, choice, order, report)
    if form == targets.PARQUET and features is None and targets.is_own_ending(target, dataset):
        form = targets.SOURCE  # which keeps the stored types and what the file says of them
    if dataset.cluster and form != targets.SHARDS:
        dataset.cluster.say("A cluster writes only shards, so this machine writes the output.")
    is_folder = form in targets.FOLDERS
    with (
        uploading(target, dataset, force, is_folder) if is_url(target) else nullcontext() as upload
    ):
        if upload and form != targets.SHARDS:
            outcome.target = str(upload.root if is_folder else upload.root / name_of(target))
        job = _Export(outgoing, choice, order, features, force, report)
        job.write(form, shards, upload)
    outcome.target = target
    outcome.remarks += upload.remarks if upload else []
    if count := outgoing.rejected_written:
        outcome.remarks.append(f"The output holds {counted(count, 'rejected record')}.")
    if unread := unread_files(choice.shards_of(dataset)):
        outcome.notes.append(unread)
    apart = form == targets.SHARDS or (loose and form == targets.IMAGES)
    if not apart and len(splits := list(outgoing.splits)) > 1:
        outcome.remarks.append(f"The splits {some_of(splits)} were merged; shards keep them apart.")
    return outcome


def _sorted_keys(outgoing: Outgoing, choice: Choice, order_by: str, report: Report) -> Integers:
    found = [np.empty(0, np.int64)]

    def take(event: Event) -> None:
        if isinstance(event, Restart):
            del found[1:]
        elif isinstance(event, Matches):
            found.append(event.keys)
        elif isinstance(event, Progress):
            report(event)

    outgoing.outcome.remarks += search(outgoing.dataset, None, order_by, choice, take)
    return np.concatenate(found)
