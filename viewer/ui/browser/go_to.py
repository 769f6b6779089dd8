"""Goes to a record by its number, by a byte offset, or by a pasted TensorFlow error."""

import re
from dataclasses import dataclass

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QLineEdit

from viewer.core.errors import UsageError, explain
from viewer.dataset.dataset import ShardSet
from viewer.dataset.record import key_of
from viewer.dataset.shard import Shard
from viewer.ui.jobs.lane import Lane
from viewer.ui.session.session import Session
from viewer.ui.session.view_state import Place
from viewer.ui.widgets.labels import tooltip

HINT = (
    "Go to takes a record number (1234), a byte offset (@81723, byte 81723 or 0x13f3b), "
    "or a pasted error (corrupted record at 81723)."
)
_NUMBER = r"(0x[0-9a-f]{1,16}|[0-9]{1,3}(?:[,_ ][0-9]{3}){1,6}(?![0-9])|[0-9]{1,19})(?![0-9])"


@dataclass(frozen=True, slots=True)
class Target:
    number: int
    is_offset: bool = False
    is_fault: bool = False  # the text is an error, so a finding should lie there


def parse_target(text: str) -> Target | None:
    def value(found: re.Match[str]) -> int:
        digits = re.sub("[,_ ]", "", found[1])
        return int(digits, 16 if digits.startswith("0x") else 10)

    text = text.strip().lower()
    if found := re.search(rf"record at (?:offset )?{_NUMBER}", text):
        return Target(value(found), is_offset=True, is_fault=True)
    if found := re.fullmatch(rf"(?:#|record|row)?\s*{_NUMBER}", text):
        return Target(value(found), is_offset=found[1].startswith("0x"))
    found = re.search(rf"(?:@|\bbyte|\boffset)[\s:=]*{_NUMBER}", text)
    found = found or re.fullmatch(rf"{_NUMBER}\s*(?:b|bytes?)", text)
    return Target(value(found), is_offset=True) if found else None


def _has_fault_at(shard: Shard, offset: int) -> bool:
    _, starts, lengths, _ = shard.table.findings.table().T
    return bool(((starts >= 0) & (starts <= offset) & (offset - starts < lengths)).any())


def find_offset(dataset: ShardSet, current: int, text: str, target: Target) -> tuple[int, str]:
    """In the file that the text names, else one damaged there, else the current one."""
    here = dataset.shards[current]
    named = sorted(
        (one for one in dataset.shards if one.name in text), key=lambda one: len(one.name)
    )
    offset, faulty = target.number, []
    if target.is_fault and not named:
        faulty = [one for one in dataset.shards if _has_fault_at(one, offset)]
    shard = named[-1] if named else faulty[0] if faulty and here not in faulty else here
    table = shard.open()
    if not table.has_offsets:
        raise UsageError(f"The rows of {shard.name} have no byte offsets. Give a record number.")
    last, first = None, max(min(table.block_at(offset), table.block_count - 1), 0)
    for following, block in enumerate(table.blocks(first), first + 1):
        if block.count and (places := block.places()):
            row = max(int(places[0].searchsorted(offset, "right")) - 1, 0)
            last = key_of(shard.number, block.first_row + row)
        if offset < table.start_of(following)[0] and last is not None:
            others = f" {len(faulty)} files are damaged at that offset." if len(faulty) > 1 else ""
            return last, f"Byte {offset:,} of {shard.name} is in this record.{others}"
    raise UsageError(f"{shard.name} ends before byte {offset:,}.")


class GoToField(QLineEdit):
    said = Signal(str)
    failed = Signal(str)
    arrived = Signal()

    def __init__(self) -> None:
        super().__init__(placeholderText="Go to record or @byte")
        self.setAccessibleName("Go to")
        self.setToolTip(tooltip(HINT))
        self.setFixedWidth(self.fontMetrics().horizontalAdvance(self.placeholderText()) + 24)
        self._session: Session | None = None
        self._lane = Lane(self)
        self.returnPressed.connect(self._go)

    def attach(self, session: Session) -> None:
        self._session = session
        self._lane.cancel()
        self.clear()
        session.missed.connect(self.failed)

    def begin_typing(self) -> None:
        self.setFocus()
        self.selectAll()

    def _go(self) -> None:
        session, text = self._session, self.text()
        target = parse_target(text)
        if session is None or not text.strip():
            return
        if target is None:
            self.failed.emit(HINT)
        elif target.is_offset:
            current = session.shard.number if session.shard else session.scope[0]
            self._lane.submit(
                lambda: find_offset(session.dataset, current, text, target),
                self._arrive,
                lambda error: self.failed.emit(explain(error)),
            )
        else:
            self._lane.cancel()
            self.arrived.emit()
            session.seek(Place(target.number))
            if session.wanted:
                self.said.emit(f"Going to record {target.number:,} once it is indexed…")

    def _arrive(self, found: tuple[int, str]) -> None:
        if self._session:
            self._session.go_to(found[0])
            self.arrived.emit()
            self.said.emit(found[1])
