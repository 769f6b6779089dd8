"""One file of sound or video."""

from typing import TYPE_CHECKING

from viewer.content.arrays.memory import MemoryArray
from viewer.content.media import signatures, wav
from viewer.content.media.framing import Flaw, framing_flaw, mp3_stated_bytes
from viewer.core.errors import DecodeError, UnsupportedError
from viewer.core.extras import MEDIA
from viewer.core.values import NumpyArray

if TYPE_CHECKING:
    from viewer.content.media.video import VideoFrames


class MissingDecoder(UnsupportedError):
    """The extra is not installed."""


class Clip:
    """Making one reads its headers, and raises DecodeError or UnsupportedError.

    `rate` is 0 if it has no sound, and `sound_start` is the sound's time at the first frame.
    """

    def __init__(self, data: bytes) -> None:
        if not (format_name := signatures.media_format(data)):
            raise DecodeError("This value is neither sound nor video.")
        self.data, self.format = data, format_name
        self.flaw = framing_flaw(data, format_name)
        self.video: VideoFrames | None = None
        self.seconds, self.sound_start, self.rate, self.channels = 0.0, 0.0, 0, 0
        self.plain = wav.plain_layout(data) if format_name == signatures.WAV else None
        if self.plain:
            self.rate, self.channels = self.plain.rate, self.plain.channels
            self.seconds = self.plain.frames / self.rate
            return
        if not MEDIA.installed:
            what = "Compressed WAV" if format_name == signatures.WAV else format_name
            raise MissingDecoder(MEDIA.needed_for(what))
        try:
            self._read_headers()
        except DecodeError as error:
            if self.flaw and self.flaw.certain:
                raise DecodeError(f"The {format_name} file {self.flaw.value}.") from error
            raise

    def _read_headers(self) -> None:
        from viewer.content.media import demux
        from viewer.content.media.video import VideoFrames

        with demux.opened(self.data, self.format) as container:
            video, sound = demux.main_streams(container)
            if sound is not None and sound.codec_context is not None:
                self.rate, self.channels = sound.sample_rate, sound.channels
            if video is not None:
                self.video = VideoFrames(self.data, self.format, container, video)
                self.seconds = self.video.seconds
                if sound is not None:
                    began = float((sound.start_time or 0) * sound.time_base)
                    self.sound_start = self.video.start - began
                return
            if sound is None:
                raise demux.unknown_codec(self.format)
            demux.require_decoder(sound, self.format)
            if not self.rate:
                raise DecodeError(f"The {self.format} file holds no sound that decodes.")
            guessed = self.format == signatures.MP3 and not mp3_stated_bytes(self.data)
            if sound.duration and not guessed and not self.flaw:
                self.seconds = float(sound.duration * sound.time_base)
                if self.format == signatures.OGG and sound.codec_context.name == "opus":
                    skipped = (sound.codec_context.extradata or b"")[10:12]  # the codec's run-in
                    self.seconds -= int.from_bytes(skipped, "little") / self.rate
            else:
                self.seconds = demux.span_seconds(container, sound)

    @property
    def label(self) -> str:
        if video := self.video:
            size, sound = f"{video.width}×{video.height}", ", sound" * bool(self.rate)
            return f"{self.format} {size}, {self.seconds:,.2f} s{sound}"
        layout = {1: "", 2: ", stereo"}.get(self.channels, f", {self.channels} channels")
        return f"{self.format} {self.seconds:,.2f} s, {self.rate / 1000:g} kHz{layout}"

    def fault(self, found: Flaw | None = None) -> str | None:
        flaw = next((one for one in (self.flaw, found) if one and one.certain), None)
        return flaw and f"The {self.format} file {flaw.value}; the part that is there is shown."

    def sound(self) -> tuple[MemoryArray, int, str | None]:
        """The samples, their rate and a fault. One channel has no axis of its own."""
        samples: NumpyArray
        if self.plain:
            samples, rate, found = wav.plain_samples(self.data, self.plain), self.rate, None
        else:
            from viewer.content.media.sound import decode_sound

            samples, rate, found = decode_sound(self.data, self.format)
        shaped = samples[:, 0] if samples.shape[1] == 1 else samples
        return MemoryArray(shaped), rate, self.fault(found)
