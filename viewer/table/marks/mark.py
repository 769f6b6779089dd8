"""What is said of one record, and a change to that."""

import json
import threading
from dataclasses import dataclass

from viewer.core.errors import UsageError

REJECTED, KEPT = "rejected", "kept"
_OPPOSITE = {REJECTED: KEPT, KEPT: REJECTED}


@dataclass(frozen=True, slots=True)
class RecordMark:
    """`edits` pair a feature with the JSON of its new value. Both tuples are sorted."""

    tags: tuple[str, ...] = ()
    note: str = ""
    edits: tuple[tuple[str, str], ...] = ()

    def __bool__(self) -> bool:
        return bool(self.tags or self.note or self.edits)

    def plain(self) -> dict[str, object]:
        edits = {feature: json.loads(value) for feature, value in self.edits}
        return {"tags": list(self.tags), "note": self.note or None, "edits": edits}

    def to_json(self) -> str:
        return json_text({name: part for name, part in self.plain().items() if part})

    @classmethod
    def from_json(cls, text: bytes) -> "RecordMark":
        """Raises ValueError for anything that would not be written back whole."""
        parts = json.loads(text)
        tags, note, edits = parts.pop("tags", []), parts.pop("note", ""), parts.pop("edits", {})
        typed = isinstance(tags, list) and isinstance(note, str) and isinstance(edits, dict)
        if parts or not typed or not all(isinstance(tag, str) for tag in tags):
            raise ValueError(text)
        pairs = ((feature, json_text(value)) for feature, value in edits.items())
        return cls(tuple(sorted(set(tags))), note, tuple(sorted(pairs)))


def json_text(value: object) -> str:
    """Readable in any script. Only a lone surrogate, which UTF-8 cannot hold, is escaped."""
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()


@dataclass(frozen=True, slots=True)
class Change:
    """An empty `note` removes it, and so does an edit of None. `clear` comes before the rest."""

    tag: tuple[str, ...] = ()
    untag: tuple[str, ...] = ()
    note: str | None = None
    edits: tuple[tuple[str, str | None], ...] = ()
    clear: bool = False

    def check(self) -> None:
        if not all(tag.strip() and tag.isprintable() for tag in self.tag):
            raise UsageError("A tag needs a name, in printable characters on one line.")
        if both := set(self.tag) & set(self.untag):
            raise UsageError(f"The tag {min(both)!r} cannot be both given and taken away.")
        if {REJECTED, KEPT} <= set(self.tag):
            raise UsageError(f"A record is either {REJECTED} or {KEPT}, not both.")

    def of(self, mark: RecordMark) -> RecordMark:
        mark = RecordMark() if self.clear else mark
        tags = set(mark.tags) - set(self.untag) - set(map(_OPPOSITE.get, self.tag))
        edits = dict(mark.edits) | dict(self.edits)
        return RecordMark(
            tuple(sorted(tags.union(self.tag))),
            mark.note if self.note is None else self.note,
            tuple(sorted((name, value) for name, value in edits.items() if value is not None)),
        )

    @classmethod
    def between(cls, old: RecordMark, new: RecordMark) -> "Change":
        """No more than what differs, so that undoing leaves alone what others did since."""
        had, has = dict(old.edits), dict(new.edits)
        return cls(
            tuple(set(new.tags) - set(old.tags)),
            tuple(set(old.tags) - set(new.tags)),
            None if old.note == new.note else new.note,
            tuple((name, has.get(name)) for name in had | has if had.get(name) != has.get(name)),
        )


REJECT, KEEP = Change(tag=(REJECTED,)), Change(tag=(KEPT,))

# A million records share a few marks, so arrays hold a mark's number. 0 is no mark.
_marks, _numbers, _lock = [RecordMark()], {RecordMark(): 0}, threading.Lock()


def number_of(mark: RecordMark) -> int:
    with _lock:
        if mark not in _numbers:
            _numbers[mark] = len(_marks)
            _marks.append(mark)
        return _numbers[mark]


def mark_numbered(number: int) -> RecordMark:
    return _marks[number]
