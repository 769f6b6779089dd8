"""Groups the members of a tar archive into samples, as the webdataset library does."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator, Mapping
from functools import partial

import numpy as np

from viewer import DecodeError, Finding, Frame, Value
from viewer.core.limits import MAX_INFLATED_BYTES, MAX_RECORD_BYTES
from viewer.formats.webdataset.library import INTEGER_ENDINGS, METADATA, field_faults, stray_faults
from viewer.formats.webdataset.tar import Member, Read, members

KEY = "__key__"
_FOLDER = b"5"
_MOST_STRAYS = 64  # remembered between two files of samples
INTEGER = re.compile(rb"(?:\xef\xbb\xbf)?\s*([-+]?[0-9]{1,18})\s*")


def split_name(name: str) -> tuple[str, str] | None:
    """The key of a member's sample, and its field. None for a name that belongs to no sample."""
    folder, slash, base = name.rpartition("/")
    stem, dot, field = base.partition(".")
    if not (stem and dot) or METADATA.match(name):
        return None
    return folder + slash + stem, field.lower()


def key_of(member: Member) -> str | None:
    parts = split_name(member.name) if member.is_file or member.finding else None
    return parts[0] if parts else None


class Fields(Mapping[str, Value]):
    """A sample's members, each decoded when asked for. Pickles stay bytes.

    `strays` are the members among and before them that are part of no sample.
    """

    def __init__(
        self, key: str, payload: bytes, places: dict[str, slice], strays: list[Member]
    ) -> None:
        self.key, self._payload, self._strays = key, payload, strays
        self._places = {KEY: slice(0), **places}

    def __getitem__(self, name: str) -> Value:
        data = self._plain(name)
        if name == KEY:
            return [self.key.encode(errors="surrogateescape")]
        ending = name.removesuffix(".gz").rpartition(".")[2]
        if ending in INTEGER_ENDINGS and (number := INTEGER.fullmatch(data)):
            return np.array([int(number[1])], np.int64)
        return [data]

    def faults(self) -> Iterator[Finding]:
        """Where the webdataset library would yield another sample than this one, or raise."""
        for member in self._strays:
            yield from stray_faults(member, self.key)
        for name, place in self._places.items():
            if name != KEY or place != slice(0):
                yield from field_faults(name, partial(self._plain, name))

    def _plain(self, name: str) -> bytes:
        data = self._payload[self._places[name]]
        return _gunzipped(data, name) if name.rpartition(".")[2] == "gz" else data

    def __contains__(self, name: object) -> bool:
        return name in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


def _gunzipped(data: bytes, name: str) -> bytes:
    try:
        inflated = gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_INFLATED_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise DecodeError(f"the member {name} does not decompress: {error}") from error
    if len(inflated) > MAX_INFLATED_BYTES:
        raise DecodeError(f"the member {name} is past the limit of {MAX_INFLATED_BYTES:,} bytes")
    return inflated


class _Sample:
    """A row in the making. Its payload is its members as stored, headers included."""

    def __init__(self, key: str | None, start: int) -> None:
        self.key, self._start, self._end = key, start, start
        self._parts: list[bytes] = []
        self._held = 0
        self._places: dict[str, slice] = {}
        self.finding: Finding | None = None
        self.strays: list[Member] = []

    def add_stretch(self, stretch: Member) -> None:
        # After a member that was cut, the archive's missing end lies beyond the file.
        if not (self.finding and self.finding.kind == "truncated"):
            self._end = stretch.end
        self.finding = self.finding or stretch.finding

    def add_file(self, member: Member, field: str, read: Read) -> None:
        stored = member.end - member.start
        if self._held + stored > MAX_RECORD_BYTES and read(member.end - 1, 1):
            self._end = member.end
            self._fault(
                "unsupported",
                f"This sample is past the limit of {MAX_RECORD_BYTES:,} bytes, so some of its "
                "members are not shown.",
            )
            return
        data = read(member.start, min(stored, MAX_RECORD_BYTES - self._held))
        self._end = member.start + len(data)
        if len(data) < stored:
            self._fault(
                "truncated",
                f"The file ends inside the member {member.name!r}, which has {member.size:,} "
                "bytes: an unfinished download, or a writer that was not closed. Fetch it again, "
                "or repair it to keep the whole samples.",
            )
        if field in self._places:
            self._fault(
                "framing",
                f"Two members of this sample give the field {field!r}: a key was used twice in a "
                "row. The webdataset library stops at it with an error. Repair drops the sample.",
            )
            return
        first = self._held + member.data_start - member.start
        self._places[field] = slice(first, first + member.size)
        self._parts.append(data)
        self._held += len(data)

    def _fault(self, kind: str, message: str) -> None:
        self.finding = self.finding or Finding(kind, message)

    def frame(self) -> Frame:
        payload = b"".join(self._parts)
        fields = (
            Fields(self.key, payload, self._places, self.strays)
            if self.key and self._places
            else {}
        )
        return Frame(self._start, self._end - self._start, payload, fields, self.finding)


def samples(read: Read, position: int) -> Iterator[Frame]:
    """A frame for each sample. Damage joins the sample that it cuts into, or else stands alone."""
    sample: _Sample | None = None
    strays: list[Member] = []
    for key, member in _keyed(members(read, position), strays):
        if sample and (key is None or key != sample.key):
            sample.strays += [one for one in strays if one.name == sample.key]
            yield sample.frame()
            sample = None
        sample = sample or _Sample(key, member.start)
        sample.strays += strays
        strays.clear()
        if member.finding:
            sample.add_stretch(member)
        elif parts := split_name(member.name):
            sample.add_file(member, parts[1], read)
    if sample:
        sample.strays += strays
        yield sample.frame()


def _keyed(walk: Iterator[Member], strays: list[Member]) -> Iterator[tuple[str | None, Member]]:
    """The files of samples, and the damaged stretches, each with the key that it belongs to.

    Other members but folders are added to `strays`.
    """
    before: str | None = None
    stretches: list[Member] = []
    for member in walk:
        if member.finding:
            stretches.append(member)
        elif key := key_of(member):
            yield from _placed(stretches, before, key)
            yield key, member
            before, stretches = key, []
        elif member.kind != _FOLDER and len(strays) < _MOST_STRAYS:
            strays.append(member)
    yield from _placed(stretches, before, None)


def _placed(
    stretches: list[Member], before: str | None, after: str | None
) -> Iterator[tuple[str | None, Member]]:
    for stretch in stretches:
        named = key_of(stretch)  # a damaged header often still holds its name
        is_cut = stretch.finding is not None and stretch.finding.kind == "truncated"
        if before and (before in (after, named) or (is_cut and not named)):
            yield before, stretch
        else:
            before = None
            yield named if named == after else None, stretch
