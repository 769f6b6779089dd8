"""The contracts of the plugins that read data. A plugin never sees a thread or a cache.

A score runs from 0 (not mine) to 1 (certain); the highest wins. A file format that scores
under 0.5 is a guess, taken only if the file is neither compressed nor a known foreign format.
Plugins are made once, without arguments, and are called from several threads.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import BinaryIO

from viewer.core.batch import Batch, Frame
from viewer.core.errors import UnsupportedError, UsageError
from viewer.core.findings import Finding
from viewer.core.plugins.record_list import RecordList
from viewer.core.source import ByteSource
from viewer.core.values import Array, Column, Integers, Value

SURE = 0.5


@dataclass(frozen=True, slots=True)
class Span:
    """Bytes that the hex pane colours.

    `role` is one of magic, length, checksum, payload, padding, key, value and damage.
    """

    start: int
    end: int
    role: str
    label: str
    feature: str | None = None


@dataclass(slots=True)
class SidecarIndex:
    """The records that an index file lists, in the order of its lines."""

    offsets: Integers
    sizes: Integers | None = None
    keys: Integers | None = None


@dataclass(slots=True)
class ArrayFile:
    """The arrays of a file, by name. A finding with a `feature` is about that array.

    `attributes` are texts to show, by the path that they describe, with "" for the file.
    With `records`, those are the file's rows, and not the rows of its arrays. `as_record` is the
    file as one record, and `is_sample` says that it is meant as one where there are several.
    """

    arrays: dict[str, Array] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    attributes: dict[str, dict[str, str]] = field(default_factory=dict)
    records: RecordList | None = None
    as_record: RecordList | None = None
    is_sample: bool = False


class Plugin:
    name: str = ""
    """The name in reports and settings, in lower case."""
    title: str = ""
    """The name in the window; `name` if empty."""


class FileFormat(Plugin, ABC):
    extensions: tuple[str, ...] = ()
    """In lower case, with the dot. They mark a file as meant to be a shard; content decides."""
    guarantee: str = "This format does not say what its check proves."
    """A sentence on what a clean check proves, and what it cannot know."""
    may_crash: bool = False
    """True if a native library parses it. The window and `check` then read in a child process."""
    gives_way: bool = False
    """True if its files often lie beside other shards as metadata, and are then left out."""

    @abstractmethod
    def score(self, head: bytes) -> float:
        """Score the first bytes of a file, decompressed."""


class Container(FileFormat):
    """A file of records, one after another."""

    releases_gil: bool = False
    """True if `scan` runs mostly outside Python. Otherwise large files scan in a child process."""
    index_extensions: tuple[str, ...] = ()
    """Endings of the sidecars that `parse_index` reads."""
    by_row: bool = False
    """True if positions are row numbers, as for a library that hides where a record's bytes lie."""
    traits: Collection[str] = ()
    """Words that ask the host for special treatment. The manual on plugins lists them."""

    @abstractmethod
    def scan(self, source: ByteSource, position: int, verify: bool) -> Iterator[Batch]:
        """Yield batches from a position: 0, or the `end` of a batch yielded before.

        The same position must give the same batch. Damage is reported in findings, never
        raised. Without `verify`, every well-framed record counts as intact.
        """

    def end_position(self, source: ByteSource) -> int:
        """The position after the last row. A container that goes `by_row` says so, for progress."""
        return source.size

    def write(self, frames: Iterable[Frame], out: BinaryIO) -> None:
        """Write a whole file of intact frames. Repair and export need it."""
        raise UnsupportedError(f"The {self.name} plugin cannot write files.")

    def parse_index(self, data: bytes) -> SidecarIndex:
        """Read a sidecar index, or raise DecodeError."""
        raise UnsupportedError(f"The {self.name} plugin reads no index files.")

    def format_index(self, index: SidecarIndex) -> bytes:
        """The inverse of `parse_index`. Offsets, sizes and keys are all given."""
        raise UnsupportedError(f"The {self.name} plugin writes no index files.")

    def spans(self, source: ByteSource, offset: int, size: int) -> list[Span]:
        """Label the framing of one row, at offsets in the source."""
        return []


class ArrayFormat(FileFormat):
    """A file of arrays. The host derives its rows."""

    single: bool = False
    """True if a file is one nameless array, so that several such files belong together."""

    @abstractmethod
    def open(self, source: ByteSource) -> ArrayFile:
        """List the arrays, reading no more than their headers."""

    def verify(self, source: ByteSource, file: ArrayFile) -> Iterator[Finding]:
        """Make the checks that need a pass over the data."""
        return iter(())

    def write(self, arrays: Mapping[str, Array], out: BinaryIO, like: ByteSource) -> None:
        """Write a whole file, stored in the manner of the file `like`."""
        raise UnsupportedError(f"The {self.name} plugin cannot write files.")


class Payload(Plugin, ABC):
    """The meaning of a record's bytes, in any container."""

    traits: Collection[str] = ()
    """Words that ask the host for special treatment. The manual on plugins lists them."""

    @abstractmethod
    def score(self, samples: Sequence[bytes]) -> float:
        """Score the first records of a file, of which a few may be odd."""

    @abstractmethod
    def decode(self, payload: bytes) -> Mapping[str, Value]:
        """Decode a record, or raise DecodeError. A lazy mapping may raise it for one feature."""

    def columns(self, batch: Batch) -> Mapping[str, Sequence[Column]] | None:
        """Give what `decode` would for a whole batch, faster: for each feature, a column a type.

        A row or feature that does not decode is left out. None means: decode each record.
        """
        return None

    def configured(self, settings: Mapping[str, str | bytes]) -> "Payload":
        """A new plugin that decodes with these settings, such as a schema. Or raise UsageError."""
        raise UsageError(f"The {self.name} plugin takes no settings.")

    def spans(self, payload: bytes) -> list[Span]:
        """Label the parts of a payload, at offsets in it."""
        return []


def title_of(plugin: Plugin) -> str:
    return plugin.title or plugin.name
