"""Looks over a scanned file's damaged rows for one cause of them all."""

from itertools import islice

import numpy as np

from viewer.core.batch import Restorer
from viewer.core.causes import RETURNS_DROPPED, TWO_WRITERS
from viewer.core.findings import Finding
from viewer.core.limits import MAX_RESTORED_BYTES
from viewer.core.plugins.contracts import Container
from viewer.core.source import ByteSource
from viewer.dataset.finding_log import FindingLog

_LEAST_SEAMS = 6
_MOST = 0.8
_TRIED_ROWS = 16


def common_cause(container: Container, source: ByteSource, log: FindingLog) -> Finding | None:
    if len(log) < 2:
        return None
    cells = log.table()
    cells = cells[cells[:, 0] >= 0]
    if len(cells) < 2:
        return None
    kinds = np.array([wording[0] for wording in log.wordings])
    short, altered, stray = (
        (kinds == kind)[cells[:, 3]] for kind in ("truncated", "checksum", "framing")
    )
    if short.mean() >= _MOST and lost_returns(container, source, log):
        return RETURNS_DROPPED
    # Where writers take turns, the rest of the other's record is too short or too long for the
    # one that it breaks into. Lost bytes give only the first, and bytes mixed in only the second.
    overlong = int((altered[:-1] & stray[1:] & (np.diff(cells[:, 0]) == 1)).sum())
    overlaid = int(short[:-1].sum())
    explains_most = overlaid + 2 * overlong >= _MOST * len(cells)
    both = overlaid and overlong and overlaid + overlong >= _LEAST_SEAMS
    return TWO_WRITERS if both and explains_most else None


def lost_returns(container: Container, source: ByteSource, log: FindingLog) -> bool:
    """Whether a checksum proves that one of the first damaged rows only lacks some CRs."""
    if not isinstance(container, Restorer):
        return False
    for finding in islice(log, _TRIED_ROWS):
        if finding.offset is not None and 0 < (finding.length or 0) <= MAX_RESTORED_BYTES:
            restored = container.restore(source.read(finding.offset, finding.length or 0))
            if restored and restored.payload is not None and restored.bit is None:
                return True
    return False
