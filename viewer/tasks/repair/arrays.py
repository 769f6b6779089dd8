"""What can be kept of a damaged file of arrays."""

from collections.abc import Callable, Iterable

import numpy as np

from viewer.core.findings import Finding, kind_title
from viewer.core.formatting import counted
from viewer.core.values import Array, NumpyArray
from viewer.dataset.tables.arrays.array_parts import ArrayPart
from viewer.tasks.export.arrays import PickedRows


class _CompleteRows(Array):
    """The rows before a cut. It tells how many elements each read takes."""

    def __init__(self, whole: Array, on_read: Callable[[int], None]) -> None:
        super().__init__((whole.readable_rows, *whole.shape[1:]), whole.dtype)
        self._whole, self._on_read = whole, on_read

    def read(self, ranges: tuple[range, ...]) -> NumpyArray:
        values = self._whole.read(ranges)
        self._on_read(values.size)
        return values


def salvage(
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
