"""Plays a track on the sound device."""

import ctypes
import sys
import threading
import time
from collections.abc import Callable, Generator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

from PySide6.QtCore import QObject, Signal

from viewer.content.media.track import Track
from viewer.core.cancel import check_cancelled, current_token
from viewer.core.errors import RecordscopeError, UnsupportedError, explain
from viewer.core.extras import MEDIA
from viewer.ui.jobs.lane import Lane

# Left to itself, miniaudio falls back to a sink that plays nothing, and JACK prints its failures.
BACKENDS = ("WASAPI", "COREAUDIO", "PULSEAUDIO", "ALSA", "SNDIO", "OSS")
_PERIOD_MS, _TAIL_SECONDS = 40, 0.15  # the tail lets the device's buffers drain
_HIGHEST_RATE = 768_000


@cache
def _silence_alsa() -> object:
    """It prints a dozen lines if there is no card. The result must outlive the library."""
    handler = ctypes.CFUNCTYPE(None)(lambda: None)
    if sys.platform == "linux":
        with suppress(OSError):
            ctypes.CDLL("libasound.so.2").snd_lib_error_set_handler(handler)
    return handler


def feed(track: Track, start: int) -> Generator[bytes, int, None]:
    """The device sends the number of samples that it wants."""
    count = yield b""
    with suppress(RecordscopeError):  # the pane read these samples, and says if it cannot
        while start < track.length:
            values, start = track.playable(start, count), start + count
            count = yield values.tobytes()


class Speaker(QObject):
    """The device is opened, held and closed by a worker, since each can take long."""

    started, ended = Signal(), Signal()
    refused = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._lane = Lane(self, background=True)
        self._zero: float | None = None

    @property
    def active(self) -> bool:
        return self._lane.busy

    @property
    def position(self) -> float | None:
        """The second that is being played; None until the device has started."""
        return time.monotonic() - self._zero if self.active and self._zero is not None else None

    def play(self, track: Callable[[], Track], second: float) -> None:
        """`track` is called on the worker, and may decode."""
        self._zero = None
        self._lane.submit(
            partial(self._play, track, second),
            lambda _: self.ended.emit(),
            lambda error: self.refused.emit(explain(error)),
        )

    def stop(self) -> None:
        self._lane.cancel()

    def _play(self, load: Callable[[], Track], second: float) -> None:
        if not replace(MEDIA, module="miniaudio").installed:
            raise UnsupportedError(MEDIA.needed_for("Playing sound"))
        import miniaudio

        track, stopped = load(), threading.Event()
        if track.rate > _HIGHEST_RATE:
            raise UnsupportedError(f"No device plays more than {_HIGHEST_RATE:,} samples a second.")
        check_cancelled()
        _silence_alsa()
        samples = feed(track, round(max(second, 0) * track.rate))
        next(samples)
        try:
            with (
                miniaudio.PlaybackDevice(
                    miniaudio.SampleFormat.FLOAT32,
                    2 if track.channels == 2 else 1,
                    max(round(track.rate), 1),
                    _PERIOD_MS,
                    backends=[miniaudio.Backend[name] for name in BACKENDS],
                    app_name="Recordscope",
                ) as device,
                current_token().on_cancel(stopped.set),
            ):
                self._lane.post(partial(self._note_start, time.monotonic() - second))
                if not stopped.wait(max(-second, 0)):  # a video's sound may start late
                    device.start(samples)
                    stopped.wait(max(track.seconds - max(second, 0), 0) + _TAIL_SECONDS)
        except miniaudio.MiniaudioError as error:
            raise UnsupportedError("No sound device could be opened on this machine.") from error

    def _note_start(self, zero: float) -> None:
        self._zero = zero
        self.started.emit()
