"""Says which frame of a video is due, and plays the video's sound beside it."""

import time
from bisect import bisect_right
from collections.abc import Callable
from functools import cache, partial

from PySide6.QtCore import QObject

from viewer.content.media.clip import Clip
from viewer.content.media.track import Track
from viewer.ui.panes.sound.speaker import Speaker


def _track_of(clip: Clip) -> Track:
    return Track(*clip.sound()[:2])


class VideoClock(QObject):
    """Frames that could not be drawn in time are skipped, so that they keep up with the sound."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.speaker = Speaker(self)
        self._clip: Clip | None = None
        self._track: Callable[[], Track] | None = None  # None if it has none, or it was refused
        self._frame, self._second = -1, 0.0
        self._zero: float | None = None
        self.speaker.started.connect(self._run)
        self.speaker.refused.connect(self._run_mute)

    def stop(self) -> None:
        self.speaker.stop()
        self._clip = self._track = None

    def due(self, clip: Clip, frame: int) -> int:
        """`frame` is where the cursor is. If the user moved it, playing goes on from there."""
        assert clip.video
        times = clip.video.times
        if clip is not self._clip:
            self._clip, self._frame = clip, -1
            self._track = cache(partial(_track_of, clip)) if clip.rate else None
        if frame != self._frame:
            self._start(clip, min(frame, len(times) - 1))
        elif self._zero is not None:
            second = time.monotonic() - self._zero
            if second >= clip.seconds:
                self._start(clip, 0)
            else:
                self._frame = max(bisect_right(times, second) - 1, frame)
        return self._frame

    def _start(self, clip: Clip, frame: int) -> None:
        assert clip.video
        self._frame, self._second, self._zero = frame, clip.video.times[frame], None
        if self._track is None:
            self.speaker.stop()
            self._run()
        else:
            self.speaker.play(self._track, self._second + clip.sound_start)

    def _run(self) -> None:
        self._zero = time.monotonic() - self._second

    def _run_mute(self) -> None:
        self._track = None
        self._run()
