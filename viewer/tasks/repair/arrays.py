"""What can be kept of a damaged file of arrays."""

from collections.abc import Callable, Iterable

import numpy as np

from viewer.core.findings import Finding, kind_title
from viewer.core.formatting import counted
from viewer.core.values import Array, NumpyArray
from viewer.dataset.record import key_of
from viewer.dataset.tables.arrays.array_parts import ArrayPart
from viewer.tasks.export.arrays import PickedRows
from viewer.tasks.export.listed import listed_notes, write_listed
from viewer.tasks.output import output_file
from viewer.tasks.repair.files import Repair
from viewer.tasks.repair.outcome import LISTED, Outcome, Repaired, cautions_of, nothing_intact


def repair_list(repair: Repair) -> Outcome:
    """Keeps the whole records, such as tensors or episodes."""
    dataset, file, path, shard = repair.dataset, repair.file, repair.path, repair.file.shard
    faults = [one for one in file.findings if one.severity == "error"]
    rows = np.setdiff1d(np.arange(shard.rows), [one.row for one in faults if one.row is not None])
    if not len(rows):
        return nothing_intact(file)
    keys = rows.astype(np.int64) + key_of(shard.number, 0)
    index = write_listed(dataset, keys, shard, path, repair.force, shard.compression)
    losses, kept = [one.message for one in faults], counted(len(rows), "record")
    return Repaired(
        file.path,
        path,
        kept,
        losses[:LISTED],
        len(losses),
        index,
        listed_notes(dataset, keys, shard),
    )


def repair_arrays(repair: Repair) -> Outcome:
    """Keeps the whole rows of each array."""
    file, path = repair.file, repair.path
    part = file.shard.table.parts[file.part]
    arrays, losses = _salvage(part, file.findings, repair.progress)
    if not arrays:
        return nothing_intact(file)
    with output_file(path, repair.dataset, repair.force, part.identity.compression) as out:
        part.format.write(arrays, out, part.identity.source)
    only = next(iter(arrays.values()))
    one_table = len(arrays) == 1 and only.ndim
    kept = counted(only.shape[0], "row") if one_table else counted(len(arrays), "array")
    return Repaired(file.path, path, kept, losses[:LISTED], len(losses), None, cautions_of(file))


class _CompleteRows(Array):
    """The rows before a cut. It tells how many elements each read takes."""

    def __init__(self, whole: Array, on_read: Callable[[int], None]) -> None:
        super().__init__((whole.readable_rows, *whole.shape[1:]), whole.dtype)
        self._whole, self._on_read = whole, on_read

    def read(self, ranges: tuple[range, ...]) -> NumpyArray:
        values = self._whole.read(ranges)
        self._on_read(values.size)
        return values


def _salvage(
    part: ArrayPart, findings: Iterable[Finding], progress: Callable[[float], None]
) -> tuple[dict[str, Array], list[str]]:
    """The arrays to write, which report progress as they are read, and a line for each loss."""
    arrays: dict[str, Array] = {}
    read = 0

    def on_read(elements: int) -> None:
        nonlocal read
        read += elements
        progress(read / max(total, 1))

    # The rows of a bad chunk leave every array, so that the others still line up.
    chunks = [run for one in part.members.values() for run in one.bad_runs()[:-1]]
    for name, member in part.members.items():
        array = member.array
        if not member.corrupt and (array.readable_rows or not member.fault):
            if chunks and array.ndim:
                kept = np.ones(array.readable_rows, bool)
                for start, stop in chunks:
                    kept[start:stop] = False
                array = PickedRows([(member, np.flatnonzero(kept))], array.dtype)
            arrays[name] = _CompleteRows(array, on_read) if array.ndim else array
    total = sum(array.size for array in arrays.values())
    losses = (_loss(part, arrays, finding) for finding in findings)
    return arrays, list(dict.fromkeys(filter(None, losses)))


def _loss(part: ArrayPart, kept: dict[str, Array], finding: Finding) -> str | None:
    name, why = finding.feature, kind_title(finding.kind).lower()
    if finding.kind == "unsupported":
        return f"what cannot be read, though it may be healthy: {finding.message}"
    if name is None:
        return f"{counted(finding.length, 'byte')} of no array: {why}" if finding.length else None
    if name not in kept:
        return f"all of {name}: {why}"
    if finding.row in (member := part.members[name]).bad_chunks:
        last = min(finding.row + member.array.chunk_rows, member.declared_rows) - 1
        return f"rows {finding.row:,} to {last:,} of every array: {why} in {name}"
    declared = part.members[name].array.shape[0]
    return f"the last {counted(declared - kept[name].shape[0], 'row')} of {name}: {why}"
