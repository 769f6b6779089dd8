"""Opens sound and video with FFmpeg, from memory. Importing it needs the extra `media`."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition

from viewer.content.media import signatures
from viewer.core.cancel import check_cancelled
from viewer.core.errors import DecodeError, UnsupportedError
from viewer.core.limits import MAX_FRAME_PIXELS

_DEMUXERS = {
    signatures.WAV: "wav",
    signatures.FLAC: "flac",
    signatures.OGG: "ogg",
    signatures.MP3: "mp3",
    signatures.MP4: "mp4",
    signatures.WEBM: "matroska",
}
_NOT_BUILT_IN = (av.error.PatchWelcomeError, av.error.DecoderNotFoundError, NotImplementedError)
Stream = Any  # PyAV's streams forward most attributes to their codec, which its stubs leave out


class _Memory(io.BytesIO):
    def seek(self, offset: int, whence: int = 0, /) -> int:
        """A damaged file asks for any place, and PyAV prints what is raised here."""
        try:
            return super().seek(offset, whence)
        except (ValueError, OverflowError):
            return -1


def open_container(data: bytes, format_name: str) -> InputContainer:
    """The demuxer is named and no protocol is allowed, so a file can make it read nothing else."""
    return av.open(
        _Memory(data),
        "r",
        _DEMUXERS[format_name],
        options={"max_pixels": str(MAX_FRAME_PIXELS)},
        container_options={"protocol_whitelist": "none"},
        metadata_errors="replace",
    )


@contextmanager
def explained(format_name: str) -> Iterator[None]:
    """Turns FFmpeg's errors into DecodeError or UnsupportedError."""
    try:
        yield
    except _NOT_BUILT_IN as error:
        raise unknown_codec(format_name) from error
    except av.FFmpegError as error:
        raise DecodeError(f"The {format_name} file is damaged or cut.") from error


@contextmanager
def opened(data: bytes, format_name: str) -> Iterator[InputContainer]:
    with explained(format_name), open_container(data, format_name) as container:
        yield container


def unknown_codec(format_name: str) -> UnsupportedError:
    return UnsupportedError(f"The {format_name} file uses a codec that is not decoded here.")


def main_streams(container: InputContainer) -> tuple[Stream | None, Stream | None]:
    """The first video and the first sound. An album's cover is no video."""
    moving = (s for s in container.streams.video if not s.disposition & Disposition.attached_pic)
    return next(moving, None), next(iter(container.streams.audio), None)


def require_decoder(stream: Stream, format_name: str) -> None:
    if (codec := stream.codec_context) is None:
        raise unknown_codec(format_name)
    if stream.type == "video" and codec.width * codec.height > MAX_FRAME_PIXELS:
        raise UnsupportedError(f"The video's frames have over {MAX_FRAME_PIXELS:,} pixels.")


def packets(container: InputContainer, *streams: Stream) -> Iterator[Any]:
    """Up to the first that cannot be read. The last of each stream is empty, and flushes it."""
    try:
        for packet in container.demux(*streams):
            check_cancelled()
            yield packet
    except (av.FFmpegError, IndexError):  # the latter for a stream that begins midway
        for stream in streams:
            flush = av.Packet()
            flush.stream = stream
            yield flush


def frames_of(packet: Any) -> list[Any] | None:
    """None if the packet does not decode."""
    try:
        return list(packet.decode())
    except _NOT_BUILT_IN:
        raise
    except av.FFmpegError:
        return None


def span_seconds(container: InputContainer, stream: Stream) -> float:
    """From the packets, for a file whose header gives no length, or one that is not true."""
    spans = [
        (one.pts, one.pts + (one.duration or 0))
        for one in packets(container, stream)
        if one.pts is not None and not one.is_discard
    ]
    if not spans:
        return 0.0
    return float((max(end for _, end in spans) - max(min(spans)[0], 0)) * stream.time_base)
