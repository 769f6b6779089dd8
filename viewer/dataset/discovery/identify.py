"""Tells a file's format and compression from its content."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice
from typing import Self

import numpy as np

from viewer.core.batch import damaged_rows
from viewer.core.causes import DECODED_AS_TEXT
from viewer.core.errors import ReadError, UnsupportedError
from viewer.core.findings import Finding
from viewer.core.limits import KIB, MAX_LOST_START_BYTES, MIB
from viewer.core.plugins import registry
from viewer.core.plugins.contracts import SURE, ArrayFile, ArrayFormat, Container, FileFormat
from viewer.core.source import ByteSource, is_zero, read_window
from viewer.dataset.discovery.other_formats import Foreign, describe_unknown, known_foreign
from viewer.dataset.finding_log import FindingLog
from viewer.dataset.index.diagnosis import lost_returns
from viewer.storage.backends import open_entry
from viewer.storage.compression.codecs import codecs_of
from viewer.storage.inflated_source import InflatedSource
from viewer.storage.paths import Entry, name_of
from viewer.storage.text_mode import WithoutReturns, has_only_crlf, is_decoded_binary

_HEAD_BYTES = 64 * KIB


@dataclass(slots=True)
class Identity:
    """`source` is decompressed. Without a format, `findings` say what the file is instead."""

    source: ByteSource
    format: FileFormat | None = None
    compression: str | None = None
    findings: list[Finding] = field(default_factory=list)
    what: str = "empty, or cut before its first record"  # in a few words
    text_mode: bool = False  # its line feeds have become CR LF
    foreign_data: bool = False  # it is made to hold data, which cannot be read
    may_be_raw: bool = False  # it may be an array without a header
    sure: bool = False  # the format is no guess
    opener: Callable[[ByteSource], ArrayFile] | None = None  # in place of the format's `open`
    fetched: Callable[[], int] | None = None  # the bytes that the opener's library has read

    def named(self, foreign: Foreign) -> Self:
        self.findings, self.what = [foreign.finding], foreign.what
        self.foreign_data, self.may_be_raw = foreign.is_data, foreign.may_be_raw
        return self

    def stream_findings(self) -> list[Finding]:
        return self.source.findings if isinstance(self.source, InflatedSource) else []


def empty_finding() -> Finding:
    return Finding("empty", "This file holds no records: its writer had none, or wrote none.")


def identify(entry: Entry, thorough: bool = True, stored: ByteSource | None = None) -> Identity:
    """`thorough` also looks past a damaged start, which costs more for foreign files.

    `stored` stands in for the file's own bytes.
    """
    stored = stored or open_entry(entry)
    head = stored.read(0, _HEAD_BYTES)
    identity = _identify(entry, stored, head, thorough)
    if is_decoded_binary(head) and (trial := _trial(identity))[1] and not trial[0]:
        what = "binary data that was saved as text"
        return Identity(stored, findings=[DECODED_AS_TEXT], what=what, foreign_data=True)
    if has_only_crlf(head) and (as_stored := _trial(identity))[1]:
        source = WithoutReturns(stored)
        undone = _identify(entry, source, source.read(0, _HEAD_BYTES), thorough=False)
        sound, errors = _trial(undone)
        if sound > as_stored[0] or (sound == as_stored[0] > 0 and errors < as_stored[1]):
            identity.format, identity.text_mode, identity.findings = undone.format, True, []
    return identity


def _trial(identity: Identity) -> tuple[int, int]:
    """How many records or arrays are sound at a file's start, and how many errors there are."""
    plugin, sound, findings = identity.format, 0, list[Finding]()
    try:
        if isinstance(plugin, Container):
            for batch in islice(plugin.scan(identity.source, 0, True), 2):
                sound += len(batch) - len(damaged_rows(batch.findings))
                findings += batch.findings
            sound += lost_returns(plugin, identity.source, FindingLog(findings))
        elif isinstance(plugin, ArrayFormat):
            file = plugin.open(identity.source)
            sound, findings = len(file.arrays), file.findings
    except ReadError:
        raise
    except Exception:  # the scan itself will report the plugin's failure
        return 0, 0
    findings += identity.stream_findings()
    return sound, sum(one.severity == "error" for one in findings) + (plugin is None)


def _identify(entry: Entry, stored: ByteSource, head: bytes, thorough: bool) -> Identity:
    identity = Identity(stored)
    # A record's length can imitate a compression magic, so the plain reading goes first.
    guess, score = _best_format(head)
    for codec in codecs_of(head) if score < SURE else ():
        try:
            inflated = InflatedSource(identity.source, codec.name)
            inner_head = inflated.read(0, _HEAD_BYTES)
        except UnsupportedError as error:
            if codec.magic or _best_format(codec.peek(head))[1] >= SURE:
                what = f"compressed with {codec.title}"
                return identity.named(Foreign("unsupported", what, str(error), True))
            continue
        inner_guess, inner_score = _best_format(inner_head)
        if inner_score >= SURE or not inflated.findings or codec.magic:
            identity = Identity(inflated, compression=codec.name)
            head, guess, score = inner_head, inner_guess, inner_score
            break
    if score >= SURE:
        identity.format, identity.sure = guess, True
    elif not head:
        identity.findings = identity.stream_findings() or [empty_finding()]
    elif foreign := known_foreign(head):
        identity.named(foreign)
    else:
        if not guess and thorough and len(head) == _HEAD_BYTES:
            guess, head = _look_further(identity.source)
        identity.format = None if _is_small_integers(head) else guess
        if not identity.format:
            identity.named(describe_unknown(head, name_of(entry.path)))
            identity.findings = identity.stream_findings() or identity.findings
    return identity


def _look_further(source: ByteSource) -> tuple[FileFormat | None, bytes]:
    """Score a longer head. Zeros, as where a download has not got to yet, count for nothing."""
    start = 0
    while len(window := read_window(source, start, MIB)) == MIB and is_zero(window):
        start += MIB
    start = max(start - _HEAD_BYTES, 0)  # a head that starts with zeros passes for no intact file
    for length in (2 * MIB, MAX_LOST_START_BYTES):
        head = source.read(start, length)
        if (guess := _best_format(head)[0]) or len(head) < length:
            break
    return guess, head


def _is_small_integers(head: bytes) -> bool:
    """Raw int64 values pass for the lengths of records that have no checksums."""
    upper_halves = np.frombuffer(head, "<i4", len(head) // 8 * 2)[1::2]
    return len(upper_halves) >= 8 and upper_halves.min() >= -1 and upper_halves.max() <= 0


def _best_format(head: bytes) -> tuple[FileFormat | None, float]:
    return registry.best(registry.file_formats(), lambda plugin: plugin.score(head))
