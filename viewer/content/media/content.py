"""Files of sound or video as content: sound has an item a file, and video an item a frame."""

from bisect import bisect_right
from itertools import accumulate
from typing import NoReturn

from viewer.content.arrays.memory import MemoryArray
from viewer.content.images.headers import ImageHeader
from viewer.content.media.clip import Clip, MissingDecoder
from viewer.content.media.signatures import MP4, WEBM, media_format
from viewer.content.model import AUDIO, IMAGE, Content, Item
from viewer.core.errors import DecodeError, UnsupportedError, UsageError
from viewer.core.formatting import byte_size


def media_content(strings: list[bytes], first: bytes) -> Content:
    """`first` is the one that stands for them all. Raises DecodeError."""
    times = f"{len(strings):,} × " * (len(strings) > 1)
    try:
        clip = Clip(first)
        if clip.video:
            clips = [clip if one is first else Clip(one) for one in strings]
            return _video_content(clips, times + clip.label)
    except UnsupportedError as error:
        return _undecoded(first, times, str(error))

    def load(number: int, fit: int | None) -> Item:
        samples, rate, fault = (clip if strings[number] is first else Clip(strings[number])).sound()
        return Item(samples, rate=rate, fault=fault)

    return Content(AUDIO, times + clip.label, None, len(strings), load)


def _undecoded(data: bytes, times: str, reason: str) -> Content:
    """It still goes to its pane, which shows the reason in its place."""

    def refuse(number: int, fit: int | None) -> NoReturn:
        raise UnsupportedError(reason)

    format_name = media_format(data)
    kind = IMAGE if format_name in (MP4, WEBM) and data[8:11] != b"M4A" else AUDIO
    return Content(kind, f"{times}{format_name}, {byte_size(len(data))}", None, 1, refuse)


def _video_content(clips: list[Clip], label: str) -> Content:
    """The frames of several videos follow each other."""
    videos = [one.video for one in clips if one.video]
    if len(videos) < len(clips):
        raise DecodeError("Some of its values are videos, and some only sound.")
    starts = [0, *accumulate(len(one.times) for one in videos)]

    def load(number: int, fit: int | None) -> Item:
        at = bisect_right(starts, number) - 1
        for other in videos[:at] + videos[at + 1 :]:
            other.release()
        pixels, turn = videos[at].pixels(number - starts[at], fit)
        item = Item(MemoryArray(pixels), fault=clips[at].fault())
        if turn:
            item.notes.append(f"The file asks to be turned by {turn}°. It is shown as stored.")
        if len(clips) > 1:
            item.notes.append(f"This is frame {number - starts[at]:,} of video {at:,}.")
        return item

    header = ImageHeader(clips[0].format, videos[0].width, videos[0].height, 3, starts[-1])
    return Content(IMAGE, label, None, starts[-1], load, header, clips=clips)


def media_seconds(data: bytes) -> float | None:
    """None if it is no sound or video that can be read."""
    try:
        return Clip(data).seconds
    except MissingDecoder as error:
        raise UsageError(str(error)) from error
    except (DecodeError, UnsupportedError):
        return None
