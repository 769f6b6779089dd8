"""Finds the damaged records that can be given back as they were written."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from viewer.core.batch import Frame, Restored, Restorer, batch_of
from viewer.core.errors import ReadError, RecordscopeError
from viewer.core.formatting import counted
from viewer.core.limits import MAX_RESTORED_BYTES
from viewer.dataset.shard import Shard
from viewer.dataset.tables.record_block import RecordBlock

_FALSE_SHARE = 0.01  # of the records restored, the most that chance may be expected to explain
_CERTAIN = 1e-6
_SAMPLED_ROWS, _SAMPLED_SHARDS = 50, 20


@dataclass(slots=True)
class Restorable:
    """`rows` holds each record's offset, size and flipped bit; payloads are made again on writing.

    `chance` is how many of them would be expected by coincidence. `doubted` counts matches that
    were not taken, because coincidence is too likely.
    """

    shard: Shard
    rows: dict[int, tuple[int, int, int | None]] = field(default_factory=dict)
    chance: float = 0.0
    doubted: int = 0

    def block(self, row: int) -> RecordBlock:
        offset, size, _ = self.rows[row]
        restored = _restore(self.shard, offset, size)
        if restored is None or restored.payload is None:
            raise ReadError(f"{self.shard.path} read differently the second time.")
        batch = batch_of([Frame(offset, size, restored.payload)])
        return RecordBlock(self.shard.number, row, batch, self.shard.table.payload)

    def lines(self, first_number: int) -> Iterator[str]:
        for row, (offset, _, bit) in self.rows.items():
            what = "carriage returns put back"
            if bit is not None:
                what = f"bit {bit % 8} of byte {offset + bit // 8} flipped back"
            yield f"record {first_number + row}: {what}"

    def odds(self) -> Iterator[str]:
        if self.rows:
            yield f"The odds that one of these matched by chance are 1 in {1 / self.chance:,.0f}."
        if self.doubted:
            yield (
                f"Not restored: {counted(self.doubted, 'record')} whose checksum would match "
                "with one bit flipped. Among so many damaged bytes, such a match may be chance."
            )


def find_restorable(shard: Shard, most_tried: int | None = None) -> Restorable:
    found = Restorable(shard)
    if not isinstance(shard.table.container, Restorer):
        return found
    cells, chances = shard.table.findings.table(), {}
    for row, offset, size, _ in cells[cells[:, 0] >= 0][:most_tried].tolist():
        if restored := _restore(shard, offset, size):
            found.chance += restored.chance
            if restored.payload is not None and _decodes(shard, restored.payload):
                found.rows[row], chances[row] = (offset, size, restored.bit), restored.chance
    if found.chance > _FALSE_SHARE * len(found.rows):
        found.rows = {row: one for row, one in found.rows.items() if chances[row] < _CERTAIN}
        found.doubted = len(chances) - len(found.rows)
        found.chance = sum(chances[row] for row in found.rows)
    return found


def _restore(shard: Shard, offset: int, size: int) -> Restored | None:
    container = shard.table.container
    if not isinstance(container, Restorer) or size > MAX_RESTORED_BYTES:
        return None
    return container.restore(shard.identities[0].source.read(offset, size))


def _decodes(shard: Shard, payload: bytes) -> bool:
    try:
        if shard.table.payload:
            dict(shard.table.payload.decode(payload))
    except RecordscopeError:
        return False
    return True


def restore_would_help(shards: Iterable[Shard]) -> bool:
    """Judged on the first damaged records of the first damaged files, so that it is quick."""
    damaged = [one for one in shards if one.table.findings.errors and not one.error]
    if any(identity.text_mode for shard in damaged for identity in shard.identities):
        return True
    try:
        return any(find_restorable(one, _SAMPLED_ROWS).rows for one in damaged[:_SAMPLED_SHARDS])
    except ReadError:
        return False
