"""Copies the intact and the restored records of one file."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from viewer.core.findings import Finding, kind_title
from viewer.core.formatting import counted
from viewer.core.values import Integers
from viewer.dataset.shard import Shard
from viewer.dataset.tables.base import Block, Table
from viewer.tasks.export.records import Pick, index_target, write_records
from viewer.tasks.repair.files import Repair
from viewer.tasks.repair.outcome import LISTED, Outcome, Repaired, cautions_of, nothing_intact
from viewer.tasks.repair.restore import Restorable, find_restorable


def repair_records(repair: Repair) -> Outcome:
    file, path, deep = repair.file, repair.path, repair.deep
    shard, table = file.shard, file.shard.table
    logs = [table.findings, shard.content_findings] if deep else [table.findings]
    bad_content = _rows_with_content_errors(shard) if deep else np.empty(0, np.int64)
    mended = find_restorable(shard) if repair.restore else Restorable(shard)
    if table.intact + len(mended.rows) <= len(bad_content):
        return nothing_intact(file)
    mended_rows = np.array(list(mended.rows), np.int64)

    def picks() -> Iterator[Pick]:
        for block in table.blocks():
            repair.progress(block.first_row / table.rows)
            rows = np.delete(np.arange(block.count), _within(bad_content, block))
            places = _within(mended_rows, block)
            first, *later = np.split(rows, np.searchsorted(rows, places))
            yield block, first
            for place, following in zip(places.tolist(), later, strict=True):
                yield mended.block(block.first_row + place), np.zeros(1, np.int64)
                yield block, following

    kept = write_records(
        repair.dataset, picks(), path, repair.force, shard.compression, shard, as_stored=True
    )
    lost = (
        finding
        for log in logs
        for finding in log
        if finding.row is not None and finding.row not in mended.rows
        if log is table.findings or finding.severity == "error"
    )
    first_by_row = {finding.row: finding for finding in islice(lost, LISTED)}
    first, dropped = file.first_number, table.rows - kept
    losses = [_describe_loss(finding, first) for finding in first_by_row.values()]
    if table.columnar:
        losses, dropped = _lost_groups(table, first_by_row, first, dropped)
    return Repaired(
        file.path,
        path,
        counted(kept, "record"),
        losses,
        dropped,
        index_target(shard, path),
        [*cautions_of(file), *mended.odds()],
        list(mended.lines(first)),
    )


def _lost_groups(
    table: Table, listed: dict[int | None, Finding], first: int, rows: int
) -> tuple[list[str], int]:
    """A line for each row group or stretch of no rows, and what they count as with the unlisted."""
    stops = dict(zip(*(ends.tolist() for ends in table.problem_runs()), strict=True))
    lines = [
        f"{counted(one.length, 'byte')} at byte {one.offset}: {kind_title(one.kind).lower()}"
        for one in table.findings
        if one.row is None and one.length
    ]
    for row, finding in listed.items():
        count = stops[row] - row if row in stops else 1
        last, why = first + (row or 0) + count - 1, kind_title(finding.kind).lower()
        several = f"records {last - count + 1} to {last}: {why}"
        lines.append(several if count > 1 else _describe_loss(finding, first))
        rows -= count
    return lines, len(lines) + max(rows, 0)


def _within(rows: Integers, block: Block) -> Integers:
    """Those of some ascending rows that lie in a block, counted from its start."""
    ends = np.searchsorted(rows, [block.first_row, block.first_row + block.count])
    return rows[slice(*ends)] - block.first_row


def _rows_with_content_errors(shard: Shard) -> Integers:
    log = shard.content_findings
    cells = log.table()
    is_error = np.array([wording[1] == "error" for wording in log.wordings], bool)
    rows = cells[is_error[cells[:, 3]], 0]
    return np.unique(rows[rows >= 0])


def _describe_loss(finding: Finding, first_number: int) -> str:
    where = (
        f" ({counted(finding.length, 'byte')} at byte {finding.offset})" if finding.length else ""
    )
    return f"record {first_number + (finding.row or 0)}{where}: {kind_title(finding.kind).lower()}"
