"""ArrayRecord, through its own library, which opens a file by path and reads it by row."""

import os
import re
import shutil
import tempfile
import threading
from collections.abc import Iterable, Iterator
from functools import lru_cache
from types import ModuleType
from typing import BinaryIO

from viewer import Batch, ByteSource, Container, Finding, Frame, ReadError, UnsupportedError
from viewer.core.extras import ARRAYRECORD

_MAGIC = bytes.fromhex("83af70d10d884a3f")
_BLOCK_BYTES = 64 << 10  # a closed file is a whole number of these
_STEP_BYTES = 256 << 10
_MAX_STEP_ROWS = 1024
_DAMAGED = (
    "The chunk that holds this record fails its checksum: bits changed in storage or transfer. "
    "Fetch the file again, or repair it to drop the chunk's records."
)


class ArrayRecord(Container):
    name = "arrayrecord"
    title = "ArrayRecord"
    extensions = (".array_record", ".arrayrecord", ".array-record")
    guarantee = "ArrayRecord: the checksums of the file's index and of every chunk were verified."
    by_row = True

    def score(self, head: bytes) -> float:
        return float(head.startswith(_MAGIC))

    def scan(self, source: ByteSource, position: int, verify: bool) -> Iterator[Batch]:
        for batch in Batch.gather(_file_of(source).frames(position)):
            for finding in batch.findings:
                finding.offset = finding.length = None  # they would be taken for bytes
            yield batch

    def end_position(self, source: ByteSource) -> int:
        return _file_of(source).rows

    def write(self, frames: Iterable[Frame], out: BinaryIO) -> None:
        with tempfile.TemporaryDirectory() as folder:
            path = os.path.join(folder, "records")
            try:
                writer = _library().ArrayRecordWriter(os.fsencode(path), "group_size:1")
                for frame in frames:
                    writer.write(frame.payload)
                writer.close()
            except RuntimeError as error:
                raise OSError(str(error)) from error
            with open(path, "rb") as written:
                shutil.copyfileobj(written, out)


def _library() -> ModuleType:
    try:
        from array_record.python import array_record_module
    except ImportError as error:
        raise UnsupportedError(ARRAYRECORD.needed_for("An ArrayRecord file")) from error
    module: ModuleType = array_record_module
    return module


class _File:
    def __init__(self, source: ByteSource) -> None:
        library = _library()
        _require_plain_file(source.path)
        self._source = source
        self._lock = threading.Lock()
        self._reader = library.ArrayRecordReader(
            os.fsencode(source.path), "readahead_buffer_size:0,max_parallelism:0"
        )
        self._sound = bool(self._reader.ok())
        source.read(0, 1)  # it raises if the library has opened another version of the file
        self.rows = int(self._reader.num_records()) if self._sound else 1
        options = self._reader.writer_options_string() if self._sound else None
        group = re.search(r"group_size:([0-9]+)", options or "")
        self._chunk_rows = max(int(group[1]), 1) if group else 1

    def frames(self, row: int) -> Iterator[Frame]:
        if not self._sound:
            yield from [Frame(0, 1, finding=self._without_index())][row:]
            return
        chunks = 1
        while row < self.rows:
            stop = min((row // self._chunk_rows + chunks) * self._chunk_rows, self.rows)
            payloads = self._read(row, stop)
            if payloads is None and chunks > 1:
                chunks = 1
                continue
            for number in range(row, stop):
                if payloads is None:
                    yield Frame(number, 1, finding=Finding("checksum", _DAMAGED))
                else:
                    yield Frame(number, 1, payloads[number - row])
            # The file's size says little of its records' sizes, so feel the way to longer steps.
            held = _STEP_BYTES if payloads is None else sum(map(len, payloads))
            small = held < _STEP_BYTES and stop - row < _MAX_STEP_ROWS
            chunks = chunks * 2 if small else max(chunks // 2, 1)
            row = stop

    def _read(self, start: int, stop: int) -> list[bytes] | None:
        """None if a chunk is damaged."""
        try:
            with self._lock:
                payloads: list[bytes] | None = self._reader.read(start, stop)
        except RuntimeError as error:
            if re.match(r"p?read\(\) failed", str(error)):
                raise ReadError(f"{self._source.path} cannot be read: {error}") from error
            payloads = None
        # The library bypasses the source, which is what notices Cancel or a file that changed.
        self._source.read(self._source.size - 1, 1)
        return payloads

    def _without_index(self) -> Finding:
        if self._source.size % _BLOCK_BYTES:
            kind, found = "truncated", "The file ends without its index"
        else:
            kind, found = "framing", "The index at the end of the file is missing or damaged"
        return Finding(
            kind,
            f"{found}, so none of its records can be read: an unfinished download, a writer that "
            "was not closed, or a Riegeli file of another kind. Fetch or write it again.",
        )


def _require_plain_file(path: str) -> None:
    if not os.path.isfile(path):
        raise UnsupportedError("ArrayRecord is read from a local disk only. Download it first.")
    with open(path, "rb") as file:
        if file.read(len(_MAGIC)) != _MAGIC:
            raise UnsupportedError("This ArrayRecord file is compressed whole. Unpack it first.")


# Opening one loads its index, which is too slow to repeat for every batch.
_file_of = lru_cache(maxsize=8)(_File)
