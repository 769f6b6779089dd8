"""Judges a file of sound or video, by its framing and by decoding all of it."""

from dataclasses import dataclass

from viewer.content.media import signatures
from viewer.content.media.clip import Clip
from viewer.content.media.framing import Flaw, framing_flaw
from viewer.core.errors import DecodeError, UnsupportedError

_ENCRYPTED = {signatures.MP4: b"schm\0\0\0\0", signatures.WEBM: b"\x47\xe1\x81\x05"}


@dataclass(frozen=True, slots=True)
class MediaVerdict:
    """`unread` says why it was not decoded."""

    flaw: Flaw | None = None
    unread: str | None = None


def judge_media(data: bytes, format_name: str) -> MediaVerdict:
    framing = framing_flaw(data, format_name)
    if framing and framing.certain:
        return MediaVerdict(framing)
    try:
        found = None if Clip(data).plain else _decoding_flaw(data, format_name)
    except UnsupportedError as error:
        return MediaVerdict(framing, str(error))
    except DecodeError:
        found = Flaw.DAMAGED
    if found and (mark := _ENCRYPTED.get(format_name)) and mark in data:
        return MediaVerdict(framing, f"The {format_name} file is encrypted.")
    return MediaVerdict(found or framing)


def _decoding_flaw(data: bytes, format_name: str) -> Flaw | None:
    from viewer.content.media import demux
    from viewer.content.media.sound import SoundTally

    with demux.opened(data, format_name) as container:
        video, sound = demux.main_streams(container)
        known = sound is not None and sound.codec_context is not None
        tally = SoundTally(sound, format_name) if known else None
        streams = [one for one in (video, sound if known else None) if one is not None]
        patched, keyed, decoded = False, False, 0
        for packet in demux.packets(container, *streams):
            if packet.is_corrupt and format_name == signatures.MP4:
                return Flaw.CUT
            if tally and packet.stream.type == "audio":
                tally.decode(packet)
            elif keyed := keyed or packet.is_keyframe:  # a copied excerpt may start before one
                if (frames := demux.frames_of(packet)) is None:
                    return Flaw.DAMAGED
                decoded += len(frames)
                patched |= any(frame.is_corrupt for frame in frames)
        if video is not None and not decoded:
            return Flaw.DAMAGED
        if tally and tally.flaw:
            return tally.flaw
        if sound is not None and not known:
            raise demux.unknown_codec(format_name)
        return Flaw.PATCHED if patched else None
