"""Asks the samples of an archive what their own library would make of them."""

from collections.abc import Iterator
from typing import Protocol, cast, runtime_checkable

import numpy as np

from viewer.content.detect import junk
from viewer.core.findings import Finding
from viewer.tasks.check.block_rows import BlockRows
from viewer.tasks.check.notes import Fault, Notes, Trait
from viewer.tasks.check.tally import Odd, Tally

_REFUSED = "refused"


@runtime_checkable
class NamedSample(Protocol):
    """The fields of a frame whose container has a library with rules of its own."""

    key: str

    def __iter__(self) -> Iterator[str]: ...

    def faults(self) -> Iterator[Finding]:
        """Warnings on its members' names, and `payload` errors for values that it cannot decode."""


def samples_of(rows: BlockRows) -> Iterator[tuple[int, NamedSample]]:
    held = np.flatnonzero(rows.counts("__key__") > 0).tolist()
    if held and isinstance(rows.block.frame(held[0]).fields, NamedSample):  # a slow test
        for row in held:
            yield row, cast(NamedSample, rows.block.frame(row).fields)


def look(rows: BlockRows, notes: Notes) -> None:
    for row, sample in samples_of(rows):
        for one in sample.faults():
            if one.kind != "payload" or one.feature is None:
                notes.add(row, Fault(one.kind, one.severity, one.message, one.feature))
                continue
            value = rows.value(one.feature, row)
            what = junk.describe(value[0]) if isinstance(value, list) and value else None
            found = (
                f" It is {what}."
                if what and not what.startswith(("text", "JSON", "an NPY"))
                else ""
            )
            notes.trait(row, Trait(one.feature, _REFUSED, one.message + found))


def odd(tally: Tally) -> Odd:
    """Where most values are refused, their reader must have a decoder of its own."""
    for name, counts in tally.of(_REFUSED).items():
        if 2 * counts.total() <= tally.holders[name]:
            severity, advice = "error", "Write the sample again, or drop it."
        else:
            severity, advice = "warning", "Give the member another ending, or decode it yourself."
        for message in counts:
            fault = Fault("payload", severity, f"{message} {advice}", name)
            yield Trait(name, _REFUSED, message), fault
