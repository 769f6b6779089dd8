"""Finds the records that are well framed and do not decode, and marks them as not sound."""

import numpy as np

from viewer.content.detect import junk
from viewer.core.plugins.contracts import title_of
from viewer.tasks.check.block_rows import BlockRows
from viewer.tasks.check.notes import Fault, Notes


def look(rows: BlockRows, notes: Notes) -> None:
    """Columns leave out what does not decode, so a row that is in all of them needs no more."""
    held = np.zeros(rows.block.count, np.int64)
    for columns in rows.columns.values():
        for column in columns:
            held[column.rows] += 1
    for row in np.flatnonzero(rows.sound & (held < max(len(rows.columns), 1))).tolist():
        record = rows.block.record(row)
        cause = "it was spoiled before it was written, or is of another kind"
        if record.error:
            feature, what, reason = None, "it", record.error
            if found := junk.describe(record.payload or b""):
                cause = f"it looks like {found}"
        elif reasons := record.readable([n for n in record if not rows.has(n, row)])[1]:
            feature, reason = next(iter(reasons.items()))
            what = f"its feature {feature}"
        else:
            continue
        rows.sound[row] = False
        kind = f" as {title_of(record.decoder)}" if record.decoder else ""
        message = (
            f"This record is well framed, but {what} does not decode{kind} like its neighbours "
            f"({reason}): {cause}. Write it again, or drop it."
        )
        notes.add(row, Fault("payload", "error", message, feature))
