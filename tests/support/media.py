"""Small files of sound and video, encoded by FFmpeg."""

import io
from fractions import Fraction
from functools import cache

import av
import numpy as np

RATE = 16000
SOUNDS = {
    "wav": ("wav", "pcm_s16le"),
    "mulaw": ("wav", "pcm_mulaw"),
    "adpcm": ("wav", "adpcm_ima_wav"),
    "flac": ("flac", "flac"),
    "opus": ("ogg", "libopus"),
    "mp3": ("mp3", "libmp3lame"),
    "m4a": ("ipod", "aac"),
    "weba": ("webm", "libopus"),
}
VIDEOS = {"mp4": ("libx264", "aac"), "webm": ("libvpx", "libopus"), "matroska": ("mpeg4", "flac")}


def tone(seconds=1.0, hertz=1000, rate=RATE):
    return (np.sin(np.arange(int(seconds * rate)) * 2 * np.pi * hertz / rate) * 12000).astype("i2")


def _add_sound(container, stream, samples):
    form = {2: "s16", 4: "s32"}[samples.itemsize]
    frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), form, stream.layout.name)
    frame.sample_rate, frame.pts, frame.time_base = RATE, 0, Fraction(1, RATE)
    container.mux([*stream.encode(frame), *stream.encode()])


def sound(kind, samples=None, **options):
    samples, out = tone() if samples is None else samples, io.BytesIO()
    with av.open(out, "w", SOUNDS[kind][0], options=options) as container:
        layout = "mono" if samples.ndim == 1 else "stereo"
        stream = container.add_stream(SOUNDS[kind][1], RATE, layout=layout)
        if samples.itemsize == 4:
            stream.format = "s32"
        _add_sound(container, stream, samples)
    return out.getvalue()


def shade(number):
    """The grey of a frame of `video`."""
    return 20 + number * 7


@cache
def video(kind="mp4", frames=30, with_sound=False, rate=30, **options):
    out = io.BytesIO()
    with av.open(out, "w", kind, options=options) as container:
        stream = container.add_stream(VIDEOS[kind][0], rate, {"g": "8", "sc_threshold": "0"})
        stream.width, stream.height, stream.codec_context.thread_count = 64, 48, 1
        if with_sound:
            track = container.add_stream(VIDEOS[kind][1], RATE, layout="mono")
            _add_sound(container, track, tone(frames / rate))
        for number in range(frames):
            pixels = np.full((48, 64, 3), shade(number), np.uint8)
            pixels[:8, number : number + 8] = (255, 0, 0)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode())
    return out.getvalue()


def without_the_extra(monkeypatch):
    monkeypatch.setattr(
        "viewer.core.extras.Extra.installed", property(lambda extra: extra.name != "media")
    )
