"""Says why a view has no rows, and what to do next."""

from itertools import islice

from viewer.core.formatting import printable
from viewer.ui.session.session import Session

_TOLD = 3


def why_empty(session: Session) -> str:
    rows = session.rows
    if rows is not session.scope_rows:
        return "Searching…" if rows.growing else "No records match.\nChange or clear the filter."
    shards = [session.dataset.shards[number] for number in session.scope]
    if rows.growing:
        return "Reading…" if session.scan.running else "Not read yet.\nClick “Scan the rest” below."
    reasons = (
        reason
        for shard in shards
        for reason in (
            [shard.error]
            if shard.error
            else (f"{shard.name}: {finding.message}" for _, finding in shard.findings())
        )
    )
    told = "\n\n".join(map(printable, islice(reasons, _TOLD)))
    return f"No records to show.\n\n{told}".rstrip()
