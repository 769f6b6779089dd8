"""Tells sound and video by their first bytes. It needs no decoder."""

import re

WAV, FLAC, OGG, MP3, MP4, WEBM = "WAV", "FLAC", "Ogg", "MP3", "MP4", "WebM"
Bytes = bytes | memoryview

_SIGNATURES = {
    WAV: rb"(?:RIFF|RIFX|RF64)....WAVE",
    FLAC: rb"fLaC[\0\x80]",
    OGG: rb"OggS\0",
    # Still pictures share the boxes of MP4.
    MP4: rb"\0\0..ftyp(?!avi[fs]|he[iv][cxms]|m[is]f1|crx |jp2 )|\0...(?:moov|wide)",
    WEBM: rb"\x1a\x45\xdf\xa3",
}
_NAMES = ("", *_SIGNATURES)
_ANY = re.compile(b"|".join(b"(%s)" % pattern for pattern in _SIGNATURES.values()), re.S)
_TAG = re.compile(rb"ID3[\2-\4]\0.[\0-\x7f]{4}", re.S)
_PADDING = re.compile(rb"\0{0,4096}")
_MOST_TAGS, _FRAMES_IN_A_ROW = 8, 3
_MPEG1_KBITS = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
_MPEG2_KBITS = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)


def media_format(data: Bytes) -> str | None:
    """MP4 stands for QuickTime and M4A too, and WebM for all of Matroska."""
    if match := _ANY.match(data):
        return _NAMES[match.lastindex or 0]
    if _TAG.match(data):
        start = after_tags(data)
        if data[start : start + 4] == b"fLaC":
            return FLAC
        is_aac = bytes(data[start : start + 2]) in (b"\xff\xf1", b"\xff\xf9")
        return None if is_aac else MP3
    # Raw samples often start like one frame, but not like several.
    at = after_tags(data) if data[:1] == b"\0" else 0
    for _ in range(_FRAMES_IN_A_ROW):
        if not (size := mp3_frame_size(data, at)):
            return None
        at += size
    return MP3


def after_tags(data: Bytes) -> int:
    """Where ID3 tags and their padding end. It lies past the end if they are cut."""
    at = 0
    for _ in range(_MOST_TAGS):
        if not _TAG.match(data, at):
            break
        size = sum(byte << 7 * (3 - place) for place, byte in enumerate(data[at + 6 : at + 10]))
        at += size + (20 if data[at + 5] & 0x10 else 10)
    padding = _PADDING.match(data, at)
    return max(at, padding.end()) if padding else at


def mp3_frame_size(data: Bytes, at: int) -> int:
    """0 if no frame of Layer III starts there."""
    if at + 4 > len(data) or data[at] != 0xFF or data[at + 1] & 0xE6 != 0xE2:
        return 0
    version, third = data[at + 1] >> 3 & 3, data[at + 2]
    kbits = (_MPEG1_KBITS if version == 3 else _MPEG2_KBITS)[third >> 4]
    rate = (44100, 48000, 32000, 0)[third >> 2 & 3] >> (2, 32, 1, 0)[version]
    if not kbits or not rate:
        return 0
    return (144_000 if version == 3 else 72_000) * kbits // rate + (third >> 1 & 1)
