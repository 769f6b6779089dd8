"""A marks file: JSON Lines, with a line for each shard and below it one for each marked record.

A later line about a record replaces an earlier one, so that a large file takes a small change by
an append. docs/curate.md describes the format.
"""

import codecs
import json
import os
import re
import shutil
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np

from viewer.core.atomic import replacing
from viewer.core.errors import UsageError
from viewer.core.limits import MIB
from viewer.core.values import NumpyArray
from viewer.storage.changes import version_of
from viewer.storage.paths import is_url
from viewer.table.marks.mark import RecordMark, json_text, mark_numbered, number_of

VERSION = 1
APPEND_BYTES = 1 * MIB  # a smaller file is written anew each time, in order

# `before` and `after` are short digests of the neighbours, 0 for none. `copies` counts the
# identical records of the dataset, this one included, and is 0 where they were not counted.
_NAME = [("digest", ">u8"), ("before", ">u4"), ("after", ">u4")]
ENTRY = np.dtype(
    [("row", "i8"), ("digest", "u8"), ("before", "u4"), ("after", "u4"), ("copies", "i8"),
     ("mark", "i8")]
)  # fmt: skip
_RECORD = re.compile(rb'\[ *(\d{1,12}), *"([0-9a-f]{32})", *(\d{1,15}), *(\{.*\}) *\]\s*')
_SHARD = re.compile(rb'\n(\{ *"file".*)')
_CONFLICT = (b"<<<<<<<", b"=======", b">>>>>>>", b"|||||||")
_PAGE = 1 << 16


@dataclass(frozen=True, slots=True, order=True)
class Origin:
    """A shard as it was when marked. No file of its folder had changed later than `since`."""

    path: str
    size: int
    since: int = field(default=0, compare=False)


Sections = dict[Origin, NumpyArray]


def _latest(parts: list[NumpyArray]) -> NumpyArray:
    """In order of rows, the last word on each record."""
    entries = np.concatenate(parts)
    if not (np.diff(entries["row"]) > 0).all():
        entries = entries[np.lexsort((entries["digest"], entries["row"]))]
        other = (np.diff(entries["row"]) != 0) | (np.diff(entries["digest"]) != 0)
        entries = entries[np.r_[other, True]]
    return entries


def _merged(parts: Iterable[tuple[Origin, NumpyArray]], marked: bool = True) -> Sections:
    """The records that end up with a mark, or else those that end up with none."""
    grouped: dict[Origin, list[NumpyArray]] = {}
    for origin, entries in parts:
        grouped.setdefault(origin, []).append(entries)
    latest = {origin: _latest(grouped[origin]) for origin in sorted(grouped)}
    chosen = {origin: one[(one["mark"] != 0) == marked] for origin, one in latest.items()}
    return {origin: entries for origin, entries in chosen.items() if len(entries)}


class MarksFile:
    """With `relative`, shards are named from the file's folder, so that both can move together."""

    def __init__(self, path: Path, relative: bool) -> None:
        self.path, self._relative = path, relative
        self._sections: Sections = {}
        self._read_at: str | None = None
        self._origins: tuple[str | None, list[Origin]] = (None, [])
        self._ends_whole = True
        self._refused: tuple[str | None, str] | None = None

    def version(self) -> str | None:
        try:
            return version_of(self.path.stat())
        except FileNotFoundError:
            return None

    def sections(self) -> Sections:
        """As the file stands. Raises UsageError if any of it cannot be understood."""
        if (version := self.version()) != self._read_at:
            if self._refused and self._refused[0] == version:  # a window asks again and again
                raise UsageError(self._refused[1])
            try:
                self._sections = _merged(self._parse()) if version else {}
            except UsageError as error:
                self._refused = version, str(error)
                raise
            self._read_at = version
        return self._sections

    def origins(self) -> list[Origin]:
        """A quick look at which shards it names, in a file that may be another dataset's."""
        if (version := self.version()) != self._origins[0]:
            try:
                found = list(map(self._origin, _SHARD.findall(self.path.read_bytes())))
            except (ValueError, OSError):
                found = []  # whoever opens its own dataset is told
            self._origins = version, found
        return self._origins[1]

    def _parse(self) -> Iterator[tuple[Origin, NumpyArray]]:
        numbered = cache(lambda text: number_of(RecordMark.from_json(text)))
        origin, begun, self._ends_whole = None, False, True
        numbers, names = array("q"), bytearray()
        with self.path.open("rb") as file:
            for place, line in enumerate(file, 1):
                try:
                    if origin and (record := _RECORD.fullmatch(line)):
                        row, name, copies, mark = record.groups()
                        numbers.extend((int(row), int(copies), numbered(mark)))
                        names += name
                    elif not (line := line.removeprefix(codecs.BOM_UTF8)).strip():
                        continue
                    elif begun:
                        following = self._origin(line)
                        if origin:
                            yield origin, _entries(numbers, names)
                        origin, numbers, names = following, array("q"), bytearray()
                    else:
                        begun = self._check_heading(line)
                except (ValueError, RecursionError):
                    # Only an append, and so only a large file, can be cut short by a kill.
                    if line.endswith(b"\n") or not begun or file.tell() < APPEND_BYTES:
                        raise self._refusal(place, line, begun) from None
                if not line.endswith(b"\n"):
                    self._ends_whole = False
        if origin:
            yield origin, _entries(numbers, names)

    def _check_heading(self, line: bytes) -> bool:
        match json.loads(line):
            case {"recordscope": "marks", "version": int(version)} if version > VERSION:
                raise UsageError(
                    f"{self.path} holds marks of a later Recordscope (format {version}). "
                    "Upgrade to use them."
                )
            case {"recordscope": "marks", "version": int()}:
                return True
        raise ValueError(line)

    def _origin(self, line: bytes) -> Origin:
        match json.loads(line):
            case {"file": str(path), "size": int(size), "since": int(since)} if "\0" not in path:
                if not is_url(path):
                    path = os.path.normpath(self.path.parent / path)
                return Origin(path, size, since)
        raise ValueError(line)

    def _refusal(self, place: int, line: bytes, begun: bool) -> UsageError:
        if line.startswith(_CONFLICT):
            what = f"has a merge conflict at line {place:,}. Keep the lines that you want, and "
            what += "delete the conflict's marker lines"
        elif begun:
            what = f"is damaged at line {place:,}. Mend or delete that line"
        else:
            what = "does not begin as a marks file does. Name another file, or restore this one"
        return UsageError(f"{self.path} {what}. Until then it is neither used nor changed.")

    def add(self, changes: list[tuple[Origin, NumpyArray]]) -> None:
        """Save entries, of which one without a mark removes its record. The caller has the lock."""
        sections = self.sections()
        touched = {origin for origin, _ in changes}
        changed = _merged([*(one for one in sections.items() if one[0] in touched), *changes])
        rest = {origin: sections[origin] for origin in sections if origin not in touched}
        after = dict(sorted((rest | changed).items(), key=lambda one: one[0]))
        size = self.path.stat().st_size if self._read_at else 0
        small = 100 * sum(len(entries) for _, entries in changes) < sum(map(len, after.values()))
        if size > APPEND_BYTES and small and self._ends_whole:
            # Removals go last, so that an append that is cut short loses no mark.
            ordered = [*_merged(changes).items(), *_merged(changes, marked=False).items()]
            with self.path.open("ab") as file:
                file.write(b"".join(self._lines(ordered)))
                file.flush()
                os.fsync(file.fileno())
        else:
            with replacing(self.path) as partial:
                with partial.open("wb") as file:
                    file.write(b'{"recordscope": "marks", "version": %d}\n' % VERSION)
                    file.writelines(self._lines(after.items()))
                if self._read_at:
                    shutil.copymode(self.path, partial)
        self._sections, self._read_at, self._ends_whole = after, self.version(), True

    def _lines(self, sections: Iterable[tuple[Origin, NumpyArray]]) -> Iterator[bytes]:
        text = cache(lambda number: mark_numbered(number).to_json().encode())
        for origin, entries in sections:
            heading = {"file": self._named(origin.path), "size": origin.size, "since": origin.since}
            yield json_text(heading).encode() + b"\n"
            for start in range(0, len(entries), _PAGE):
                page = entries[start : start + _PAGE]
                digits = page[[name for name, _ in _NAME]].astype(_NAME).tobytes().hex(" ", 16)
                marks = map(text, page["mark"].tolist())
                columns = page["row"].tolist(), digits.encode().split(), page["copies"].tolist()
                yield b"".join(
                    map(b'[%d, "%b", %d, %b]\n'.__mod__, zip(*columns, marks, strict=True))
                )

    def _named(self, path: str) -> str:
        if not self._relative or is_url(path) or Path(path).drive != self.path.drive:
            return path
        return Path(os.path.relpath(path, self.path.parent)).as_posix()


def _entries(numbers: "array[int]", names: bytearray) -> NumpyArray:
    named = np.frombuffer(bytes.fromhex(names.decode()), _NAME)
    entries = np.empty(len(named), ENTRY)
    entries["row"], entries["copies"], entries["mark"] = np.reshape(numbers, (-1, 3)).T
    for name, _ in _NAME:
        entries[name] = named[name]
    return entries
