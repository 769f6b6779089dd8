"""Exports the intact ones of the chosen records, in file order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from viewer.core.errors import ReadError, UsageError
from viewer.core.formatting import counted
from viewer.dataset.dataset import ShardSet
from viewer.dataset.record import StoredRecord
from viewer.dataset.row_set import Choice, Pick, numbered_records, picks
from viewer.table.chunks import Chunk, gathered, undecoded
from viewer.table.sql_columns import extra_columns, family
from viewer.tasks.export import targets
from viewer.tasks.export.json_lines import RowPrinter
from viewer.tasks.export.records import write_records
from viewer.tasks.export.tables import write_table
from viewer.tasks.output import compression_named, output_file
from viewer.tasks.query.errors import unknown_feature
from viewer.tasks.query.records_table import RecordsTable
from viewer.workers.events import Report, ignore


@dataclass(slots=True)
class Exported:
    target: str
    records: int = 0
    damaged: int = 0
    undecoded: int = 0
    images: int | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        what = counted(self.records, "record")
        if self.images is not None:
            what = f"{counted(self.images, 'image')} of {what}"
        sentences = [f"Wrote {what} to {self.target}."]
        if self.damaged:
            sentences.append(f"Left out {counted(self.damaged, 'damaged record')}.")
        if self.undecoded:
            sentences.append(f"{counted(self.undecoded, 'record')} did not decode.")
        return " ".join([*sentences, *self.notes])


class _Export:
    def __init__(
        self,
        dataset: ShardSet,
        target: str,
        choice: Choice,
        features: Sequence[str] | None,
        force: bool,
        report: Report,
    ) -> None:
        self.dataset, self.target, self.choice = dataset, target, choice
        self.features, self.force, self.report = features, force, report
        self.outcome = Exported(target)

    def intact(self) -> Iterator[Pick]:
        for block, rows in picks(self.dataset, self.choice, self.report):
            kept = rows[~np.isin(rows, block.damaged())]
            self.outcome.records += len(kept)
            self.outcome.damaged += len(rows) - len(kept)
            yield block, kept
        for shard in self.choice.shards_of(self.dataset):
            if shard.error:
                raise ReadError(f"Nothing was written, as a file could not be read. {shard.error}")

    def records(self) -> Iterator[tuple[int, StoredRecord]]:
        for pick in self.intact():
            yield from numbered_records(self.dataset, pick)

    def settled_table(self, features: Sequence[str] | None) -> RecordsTable:
        """A filter does not narrow the types, so that all exports of a dataset agree."""
        families = None if features is None else frozenset(map(family, features))
        table = RecordsTable(self.dataset, families, replace(self.choice, keys=None), self.report)
        table.settle()
        for name in self.features or ():
            if name not in table.schema.features:
                raise unknown_feature(name, "", table.feature_names)
        return table

    def source(self) -> None:
        if self.features is not None:
            raise UsageError(
                "The source's own format keeps whole records, so it takes no features."
            )
        compression = compression_named(self.target, self.dataset.shards[0].compression)
        write_records(self.dataset, self.intact(), self.target, self.force, compression)

    def json_lines(self) -> None:
        printer, compression = RowPrinter(self.features), compression_named(self.target)
        with output_file(self.target, self.dataset, self.force, compression) as out:
            out.writelines(printer.line(*numbered).encode() for numbered in self.records())
        self.outcome.undecoded = printer.undecoded
        for name in printer.never_seen:
            self.outcome.notes.append(f"None of them has a feature called {name!r}.")

    def table(self, form: str) -> None:
        table = self.settled_table(self.features)
        by_feature = {one.feature: one for one in table.columns if one.feature is not None}
        names = sorted(by_feature) if self.features is None else dict.fromkeys(self.features)
        columns = [extra_columns()[0], *(by_feature[name] for name in names)]

        def parts() -> Iterator[Chunk]:
            for pick in self.intact():
                yield (chunk := table.chunk(pick))
                self.outcome.undecoded += undecoded(pick, chunk)

        write_table(self.dataset, columns, lambda: gathered(parts()), form, self.target, self.force)
        if form == targets.PARQUET:
            self.outcome.notes += table.notes()

    def images(self) -> None:
        from viewer.tasks.export.images import write_images

        schema, outcome = self.settled_table(None).schema, self.outcome
        outcome.images, without, failed = write_images(
            self.dataset, self.records(), schema, self.features, self.target, self.force
        )
        outcome.records -= without
        if without:
            outcome.notes.append(f"{counted(without, 'other record')} had none.")
        if failed:
            outcome.notes.append(f"{counted(failed, 'image')} did not decode.")


def export(
    dataset: ShardSet,
    target: str,
    form: str,
    choice: Choice,
    features: Sequence[str] | None = None,
    force: bool = False,
    report: Report = ignore,
) -> Exported:
    job = _Export(dataset, target, choice, features, force, report)
    writers = {
        targets.SOURCE: job.source,
        targets.JSON_LINES: job.json_lines,
        targets.IMAGES: job.images,
    }
    writers.get(form, lambda: job.table(form))()
    return job.outcome
