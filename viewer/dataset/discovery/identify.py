"""Tells a file's format and compression from its content."""

from dataclasses import dataclass, field

from viewer.core import registry
from viewer.core.contracts import SURE, FileFormat
from viewer.core.findings import Finding
from viewer.core.limits import KIB, MAX_LOST_START_BYTES, MIB
from viewer.core.source import ByteSource, is_zero, read_window
from viewer.dataset.discovery.other_formats import describe_unknown, known_foreign
from viewer.storage.inflated_source import InflatedSource
from viewer.storage.paths import Entry, open_entry

_HEAD_BYTES = 64 * KIB


@dataclass(slots=True)
class Identity:
    """`source` is decompressed. Without a format, `findings` say what the file is instead."""

    source: ByteSource
    format: FileFormat | None = None
    compression: str | None = None
    findings: list[Finding] = field(default_factory=list)

    def stream_findings(self) -> list[Finding]:
        return self.source.findings if isinstance(self.source, InflatedSource) else []


def empty_finding() -> Finding:
    return Finding("empty", "This file holds no records: its writer had none, or wrote none.")


def identify(entry: Entry, thorough: bool = True) -> Identity:
    """`thorough` also looks past a damaged start, which costs more for foreign files."""
    identity = Identity(open_entry(entry))
    head = identity.source.read(0, _HEAD_BYTES)
    # A record's length can imitate a compression magic, so the plain reading goes first.
    guess, score = _best_format(head)
    if score < SURE and (codec := _codec_of(head)):
        inflated = InflatedSource(identity.source, codec)
        inner_head = inflated.read(0, _HEAD_BYTES)
        inner_guess, inner_score = _best_format(inner_head)
        if inner_score >= SURE or not inflated.findings or codec == "gzip":
            identity = Identity(inflated, compression=codec)
            head, guess, score = inner_head, inner_guess, inner_score
    if score >= SURE:
        identity.format = guess
    elif not head:
        identity.findings = identity.stream_findings() or [empty_finding()]
    elif foreign := known_foreign(head):
        identity.findings = [foreign]
    else:
        if not guess and thorough and len(head) == _HEAD_BYTES:
            guess, head = _look_further(identity.source)
        identity.format = guess
        if not guess:
            identity.findings = identity.stream_findings() or [describe_unknown(head)]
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


def _best_format(head: bytes) -> tuple[FileFormat | None, float]:
    return registry.best(registry.file_formats(), lambda plugin: plugin.score(head))


def _codec_of(head: bytes) -> str | None:
    if head.startswith(b"\x1f\x8b\x08"):
        return "gzip"
    if len(head) >= 2 and head[0] & 0x8F == 8 and int.from_bytes(head[:2], "big") % 31 == 0:
        return "zlib"
    return None
