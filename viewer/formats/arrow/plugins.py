"""Recognises Parquet and Arrow files. pyarrow is imported only once one is opened."""

import re

from viewer.core.errors import UnsupportedError
from viewer.core.extras import PARQUET
from viewer.core.plugins.table_contract import TableFile, TableFormat
from viewer.core.source import ByteSource

# A marker, a length, and a flatbuffer whose root lies a few bytes in.
_STREAM = re.compile(rb"\xff{4}...\0[\x04-\x20]\0\0\0", re.S)


class Parquet(TableFormat):
    name = "parquet"
    title = "Parquet"
    extensions = (".parquet", ".parq", ".pq")
    guarantee = (
        "Parquet: every page was decoded, and its checksum verified if it has one. Most writers "
        "store none, and then a changed value that still decodes cannot be noticed."
    )
    may_crash = gives_way = True

    def score(self, head: bytes) -> float:
        return 0.9 if head.startswith((b"PAR1", b"PARE")) else 0

    def open(self, source: ByteSource, verify: bool) -> TableFile:
        if not PARQUET.installed:
            raise UnsupportedError(PARQUET.needed_for("A Parquet file"))
        from viewer.formats.arrow.parquet import open_parquet

        return open_parquet(source, verify)


class Arrow(TableFormat):
    name = "arrow"
    title = "Arrow"
    extensions = (".arrow", ".arrows", ".feather", ".ipc")
    guarantee = (
        "Arrow: every batch is whole, its offsets are consistent and its text is UTF-8. The format "
        "has no checksums, so a changed value cannot be noticed."
    )
    may_crash = gives_way = True

    def score(self, head: bytes) -> float:
        if head.startswith(b"ARROW1"):
            return 0.9
        return 0.6 if _STREAM.match(head) and head[4] % 8 == 0 and any(head[4:7]) else 0

    def open(self, source: ByteSource, verify: bool) -> TableFile:
        if not PARQUET.installed:
            raise UnsupportedError(PARQUET.needed_for("An Arrow file"))
        from viewer.formats.arrow.ipc import IpcFile

        return IpcFile(source)
