"""The frames of a video, in any order. Importing it needs the extra `media`."""

import threading
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import Any

from av.container import InputContainer

from viewer.content.media import demux
from viewer.core.errors import DecodeError
from viewer.core.limits import MIB
from viewer.core.lru import LruCache
from viewer.core.values import NumpyArray

_KEPT_BYTES = 64 * MIB  # of the frames last decoded, so that a step back is quick
_VP8_SHOWN = 0x10


class VideoFrames:
    """Making one reads the times of the frames, and decodes none. Threads may share it.

    `times` are in seconds from the first frame, and `start` is that frame's time in the file.
    """

    def __init__(
        self, data: bytes, format_name: str, container: InputContainer, stream: demux.Stream
    ) -> None:
        self._container: InputContainer | None = None
        self._data, self._format, self._lock = data, format_name, threading.Lock()
        self._kept = LruCache[int, Any](_KEPT_BYTES)
        self._running: Iterator[tuple[int, Any]] = iter(())
        self._next: int | None = None  # the first frame that `_running` can still give
        demux.require_decoder(stream, format_name)
        self.width, self.height = stream.codec_context.width, stream.codec_context.height
        self._stamps, self._keys, end = _index(container, stream)
        if not self._stamps or not self.width * self.height:
            raise DecodeError(f"The {format_name} file holds no frame that decodes.")
        tick, first = float(stream.time_base), self._stamps[0]
        self.times = [(one - first) * tick for one in self._stamps]
        self.start, self.seconds = first * tick, (end - first) * tick
        self._by_time = len(set(self._stamps)) == len(self._stamps)

    def __del__(self) -> None:
        """PyAV's objects refer to each other, and would wait for a collection."""
        self._close()

    def _close(self) -> None:
        self._running, self._next = iter(()), None
        if self._container:
            self._container.close()
            self._container = None

    def release(self) -> None:
        """Give back the decoder's memory, until a frame is asked for."""
        with self._lock:
            self._close()
            self._kept.clear()

    def pixels(self, number: int, fit: int | None = None) -> tuple[NumpyArray, int]:
        """RGB, and the degrees by which the file asks to be turned. Raises DecodeError."""
        with self._lock, demux.explained(self._format):
            frame = self._kept.get(number)
            for seek in (True, False):  # a bad index may send a seek past the frame
                frame = frame or self._decode_to(number, seek)
            if frame is None:
                raise DecodeError(f"Frame {number:,} of the {self._format} file does not decode.")
            scale = min(2 * fit / max(frame.width, frame.height), 1) if fit else 1
            width, height = (max(round(one * scale), 1) for one in (frame.width, frame.height))
            how = "AREA" if scale < 1 else None
            rgb = frame.to_ndarray(format="rgb24", width=width, height=height, interpolation=how)
            return rgb, frame.rotation

    def _decode_to(self, number: int, seek: bool) -> Any:
        key = self._keys[bisect_right(self._keys, self._stamps[number]) - 1]
        start = bisect_left(self._stamps, key) if seek and self._by_time else 0
        if not seek or self._next is None or not start <= self._next <= number:
            self._restart(key if start else None)
        self._next = None  # a cancelled generator cannot go on
        for at, frame in self._running:
            self._kept.put(at, frame, sum(plane.buffer_size for plane in frame.planes))
            if at >= number:
                self._next = at + 1
                return frame if at == number else None
        return None

    def _restart(self, key: int | None) -> None:
        if self._container is None or key is None:
            self._close()
            self._container = demux.open_container(self._data, self._format)
        stream = demux.main_streams(self._container)[0]
        if key is not None:
            self._container.seek(key, stream=stream)
        self._running = _numbered(self._container, stream, self._stamps if self._by_time else None)


def _index(container: InputContainer, stream: demux.Stream) -> tuple[list[int], list[int], int]:
    """The time stamps of the frames that are shown, those of the key frames, and the end."""
    stamps, keys, end = list[int](), list[int](), 0
    hides = stream.codec_context.name == "vp8"
    for packet in demux.packets(container, stream):
        if not packet.size or packet.pts is None:
            continue
        if packet.is_keyframe:
            keys.append(packet.pts)
        hidden = packet.is_discard or (hides and not memoryview(packet)[0] & _VP8_SHOWN)
        if keys and packet.pts >= keys[0] and not hidden:
            stamps.append(packet.pts)
            end = max(end, packet.pts + (packet.duration or 0))
    return sorted(stamps), sorted(keys), end


def _numbered(
    container: InputContainer, stream: demux.Stream, stamps: list[int] | None
) -> Iterator[tuple[int, Any]]:
    """Without `stamps`, frames are counted from the start."""
    decoded = (demux.frames_of(packet) or () for packet in demux.packets(container, stream))
    for count, frame in enumerate(frame for frames in decoded for frame in frames):
        if stamps is None:
            yield count, frame
        elif frame.pts is not None:
            at = bisect_left(stamps, frame.pts)
            if stamps[at : at + 1] == [frame.pts]:
                yield at, frame
