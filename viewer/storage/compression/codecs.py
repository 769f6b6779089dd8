"""Every compression that a whole file may have. A library is imported when a file needs it."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

from zlib_ng import zlib_ng

from viewer.core.errors import UnsupportedError
from viewer.core.extras import COMPRESSION
from viewer.core.findings import Finding
from viewer.core.limits import KIB, MAX_WINDOW_BYTES, MIB
from viewer.core.source import ByteSource
from viewer.storage.compression import snappy
from viewer.storage.compression.inflate import GZIP_MAGIC, WINDOW_BITS, Inflater
from viewer.storage.compression.stream import StreamReader

_ZSTD_MAGIC, _XZ_MAGIC = b"\x28\xb5\x2f\xfd", b"\xfd7zXZ\0"
_WRITTEN_FRAME_BYTES = 16 * MIB


class Packer(Protocol):
    def compress(self, data: bytes, /) -> bytes: ...
    def flush(self) -> bytes: ...


@dataclass(frozen=True, slots=True)
class Codec:
    """Without a `magic`, what `starts` accepts counts only if it also decompresses.

    `peek` gives the start of what a file holds, for when the library is not installed.
    """

    name: str
    title: str
    endings: tuple[str, ...]
    starts: Callable[[bytes], object]
    new_reader: Callable[[ByteSource, str, dict[int, Finding]], StreamReader]
    new_packer: Callable[[], Packer]
    magic: bool = True
    peek: Callable[[bytes], bytes] = lambda head: b""

    def reader(self, packed: ByteSource, faults: dict[int, Finding]) -> StreamReader:
        with self._library():
            return self.new_reader(packed, self.title, faults)

    def packer(self) -> Packer:
        with self._library():
            return self.new_packer()

    @contextmanager
    def _library(self) -> Iterator[None]:
        try:
            yield
        except ImportError as error:
            if self.name in ("xz", "bzip2"):
                raise UnsupportedError(f"This Python was built without {self.title}.") from error
            raise UnsupportedError(COMPRESSION.needed_for(self.title)) from error


class _FramePacker:
    """Starts a new frame now and then, since a reader can start only where one does."""

    def __init__(self, start: Callable[[], Packer]) -> None:
        self._start, self._frame, self._taken = start, start(), 0

    def compress(self, data: bytes) -> bytes:
        ended = b""
        if self._taken >= _WRITTEN_FRAME_BYTES:
            ended, self._frame, self._taken = self._frame.flush(), self._start(), 0
        self._taken += len(data)
        return ended + self._frame.compress(data)

    def flush(self) -> bytes:
        return self._frame.flush()


def zstd_module() -> Any:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd


def _zstd_reader(packed: ByteSource, title: str, faults: dict[int, Finding]) -> StreamReader:
    from viewer.storage.compression.frames import FrameFormat, FrameReader

    zstd = zstd_module()
    options = {zstd.DecompressionParameter.window_log_max: MAX_WINDOW_BYTES.bit_length() - 1}
    start = partial(zstd.ZstdDecompressor, options=options)
    return FrameReader(packed, title, faults, FrameFormat(_ZSTD_MAGIC, start, zstd.ZstdError))


def _zstd_packer() -> Packer:
    zstd = zstd_module()
    options = {zstd.CompressionParameter.checksum_flag: 1}
    return _FramePacker(partial(zstd.ZstdCompressor, options=options))


def _xz_reader(packed: ByteSource, title: str, faults: dict[int, Finding]) -> StreamReader:
    import lzma

    from viewer.storage.compression.frames import FrameFormat, FrameReader

    start = partial(lzma.LZMADecompressor, lzma.FORMAT_XZ, MAX_WINDOW_BYTES + MIB)
    return FrameReader(packed, title, faults, FrameFormat(_XZ_MAGIC, start, lzma.LZMAError, True))


def _xz_packer() -> Packer:
    import lzma

    return lzma.LZMACompressor()  # one frame: not every tool reads a second


def _bzip2_reader(packed: ByteSource, title: str, faults: dict[int, Finding]) -> StreamReader:
    import bz2

    from viewer.storage.compression.frames import FrameFormat, FrameReader

    return FrameReader(packed, title, faults, FrameFormat(b"BZh", bz2.BZ2Decompressor, OSError))


def _bzip2_packer() -> Packer:
    import bz2

    return bz2.BZ2Compressor()


def _starts_zlib(head: bytes) -> bool:
    return len(head) >= 2 and head[0] & 0x8F == 8 and int.from_bytes(head[:2]) % 31 == 0


def _deflate(name: str, endings: tuple[str, ...], starts: Callable[[bytes], object]) -> Codec:
    packer = partial(zlib_ng.compressobj, wbits=WINDOW_BITS[name])
    return Codec(name, name, endings, starts, Inflater, packer, magic=name == "gzip")


def _snappy(name: str, starts: Callable[[bytes], object], grouped: bool) -> Codec:
    return Codec(
        name,
        "Snappy",
        (".snappy",),
        starts,
        partial(snappy.SnappyReader, grouped=grouped),
        partial(snappy.SnappyPacker, grouped),
        magic=False,
        peek=lambda head: snappy.expand_start(head[8 if grouped else 4 :], KIB),
    )


_starts_zstd = re.compile(re.escape(_ZSTD_MAGIC) + rb"|[\x50-\x5f]\x2a\x4d\x18").match
_starts_bzip2 = re.compile(rb"BZh[1-9](1AY|\x17rE|.{0,2}\Z)", re.S).match
CODECS = {
    codec.name: codec
    for codec in (
        _deflate("gzip", (".gz", ".gzip"), re.compile(GZIP_MAGIC).match),
        Codec("zstd", "Zstandard", (".zst", ".zstd"), _starts_zstd, _zstd_reader, _zstd_packer),
        Codec("xz", "xz", (".xz",), re.compile(_XZ_MAGIC).match, _xz_reader, _xz_packer),
        Codec("bzip2", "bzip2", (".bz2",), _starts_bzip2, _bzip2_reader, _bzip2_packer),
        _deflate("zlib", (".zz", ".zlib"), _starts_zlib),
        _snappy("hadoop-snappy", snappy.starts_hadoop, grouped=True),
        _snappy("snappy", snappy.starts_tensorflow, grouped=False),
        _deflate("deflate", (), lambda head: False),  # only inside a ZIP
    )
}
ENDINGS = {ending: codec.name for codec in CODECS.values() for ending in codec.endings}


def codecs_of(head: bytes) -> list[Codec]:
    """Those that a file with this start may be in, the likeliest first."""
    return [codec for codec in CODECS.values() if codec.starts(head)]


def reported_name(name: str | None) -> str | None:
    """Reports call both framings of Snappy by one name."""
    return name and name.removeprefix("hadoop-")
