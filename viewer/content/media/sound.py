"""Compressed sound as samples. Importing it needs the extra `media`."""

from typing import Any

import numpy as np

from viewer.content.media import demux, signatures
from viewer.content.media.framing import Flaw
from viewer.core.errors import DecodeError, UnsupportedError
from viewer.core.limits import MAX_SAMPLES
from viewer.core.values import NumpyArray


def decode_sound(data: bytes, format_name: str) -> tuple[NumpyArray, int, Flaw | None]:
    """Frames × channels, their rate, and what decoding found wrong."""
    with demux.opened(data, format_name) as container:
        if (stream := demux.main_streams(container)[1]) is None:
            raise DecodeError(f"The {format_name} file holds no sound.")
        tally = SoundTally(stream, format_name)
        held, first = bytearray(), None
        for packet in demux.packets(container, stream):
            for frame in tally.decode(packet):
                block = _interleaved(frame)
                layout = block.dtype, block.shape[1], frame.sample_rate
                if layout != (first := first or layout):
                    raise UnsupportedError("The sound changes its rate or its channels midway.")
                if len(held) // block.itemsize + block.size > MAX_SAMPLES:
                    raise UnsupportedError(f"The sound has over {MAX_SAMPLES:,} samples.")
                held += block.tobytes()
        if first is None:
            raise DecodeError(f"The {format_name} file holds no sound that decodes.")
        samples = np.frombuffer(held, first[0]).reshape(-1, first[1])
        if bits := _stored_bits(stream.codec_context):
            samples >>= max(samples.itemsize * 8 - bits, 0)
        return samples, first[2], tally.flaw


class SoundTally:
    """Decodes the packets of a stream, and keeps what `flaw` needs to judge it."""

    def __init__(self, stream: demux.Stream, format_name: str) -> None:
        demux.require_decoder(stream, format_name)
        self._format, self._failed, self._failed_midway, self._samples = format_name, 0, False, 0
        self._stated = (stream.duration or 0) if format_name == signatures.FLAC else 0
        if stream.codec_context.name == "flac":
            stream.codec_context.options = {"err_detect": "crccheck+explode"}

    def decode(self, packet: Any) -> list[Any]:
        frames = demux.frames_of(packet)
        self._failed += frames is None
        self._failed_midway |= bool(self._failed and frames)
        if self._stated and (packet.pts or 0) > self._samples:  # FLAC's parser skips in silence
            self._failed_midway = True
        self._samples += sum(frame.samples for frame in frames or ())
        return frames or []

    @property
    def flaw(self) -> Flaw | None:
        """Tags after the last frame fail to decode in healthy files."""
        if self._stated:
            lost = self._samples < self._stated
            return None if not lost else Flaw.DAMAGED if self._failed_midway else Flaw.CUT
        if self._format == signatures.MP3 and self._samples:
            return Flaw.PATCHED if self._failed_midway else None
        if self._failed_midway or (self._failed and not self._samples):
            return Flaw.DAMAGED
        return Flaw.PATCHED if self._failed else None


def _interleaved(frame: Any) -> NumpyArray:
    values: NumpyArray = frame.to_ndarray()
    return values.T if frame.format.is_planar else values.reshape(frame.samples, -1)


def _stored_bits(codec: Any) -> int:
    """FFmpeg scales samples up to fill 16 or 32 bits. 0 where nothing is to be undone."""
    extra = codec.extradata or b""
    if codec.name == "flac" and len(extra) >= 14:
        return (int.from_bytes(extra[12:14], "big") >> 4 & 31) + 1
    if codec.name == "alac" and len(extra) >= 18:
        return int(extra[17])
    return 24 if codec.name.startswith("pcm_s24") else 0
