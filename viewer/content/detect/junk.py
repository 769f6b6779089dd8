"""Names what careless writers leave in the place of a value."""

import re

_HEAD_BYTES = 64
_PRINTED = "the printed form of an object: its writer called str() on it"

# Never meant, in a feature of any kind.
NEVER_MEANT = {
    "a Git LFS pointer: the file was never fetched": rb"version https://git-lfs",
    "macOS metadata (AppleDouble or .DS_Store): a hidden file was taken for data": (
        rb"\x00\x05\x16\x07\x00\x02|\x00\x00\x00\x01Bud1"
    ),
    "the printed form of Python bytes: its writer called str() on them": (
        rb"""b(?:'[ -~]{6,}'|"[ -~]{6,}")\Z"""
    ),
    _PRINTED: (
        rb"""<PIL\.|<tf\.Tensor|tf\.Tensor\(|Tensor\("|<_io\.|\[object Object\]"""
        rb"|<[\w.]+ object at 0x"
    ),
}
# What a server sends in the place of a file.
FAILED_DOWNLOADS = {
    "a web page: a download failed": (
        rb"(?i:(?:\xef\xbb\xbf)?\s*<(?:!doctype\s+html|html|head|body))"
    ),
    "a server's XML error: a download failed": rb"(?:<\?xml[^>]*>\s*)?<Error>",
}
# Healthy images of formats that are not decoded here.
OTHER_IMAGES = {
    "an AVIF image": rb"....ftypavi[fs]",
    "a HEIC image": rb"....ftyp(?:hei[cx]|mif1)",
    "a JPEG XL image": rb"\x00\x00\x00\x0cJXL |\xff\x0a",
    "a JPEG 2000 image": rb"\x00\x00\x00\x0cjP  |\xff\x4f\xff\x51",
    "a Photoshop image": rb"8BPS",
    "a Netpbm image": rb"P[1-6]\s+[#0-9]",
}
# Healthy sound and video of formats that are not decoded here.
OTHER_MEDIA = {
    "an AVI video": rb"RIFF....AVI ",
    "an MPEG stream": rb"\x00\x00\x01[\xb3\xba]|\x47\x40[\x00\x11][\x10-\x3f]\x00",
    "an H.264 or H.265 stream": rb"\x00\x00\x00\x01[\x09\x27\x40\x46\x67]",
    "a fragment of an MP4 stream": rb"\x00\x00..(?:styp|moof)",
    "Flash or Windows Media": rb"FLV\x01|\x30\x26\xb2\x75",
    "AIFF, AU, CAF or Wave64 sound": rb"FORM....AIF|\.snd\x00|caff\x00|riff\x2e\x91",
    "AAC, MP2, AC-3 or AMR sound": rb"\xff[\xf1\xf9\xf5\xfd]|ID3[\x02-\x04]|\x0b\x77|#!AMR",
    "SPHERE, WavPack or APE sound": rb"NIST_1A|wvpk|MAC [\x00-\xff]\x0f",
}
_OTHERS = {
    "an empty value": rb"\Z",
    "base64 text: its writer did not decode it": rb"/9j/|_9j_|iVBOR|R0lGOD|UklGR|data:image",
    "an image that was read as text, which replaced some of its bytes": (
        rb"\xef\xbf\xbd(?:PNG|\xef\xbf\xbd)|\xc2\x89PNG|\xc3\xbf\xc3\x98|\x89PNG"
    ),
    "XML or SVG text": rb"<\?xml|<svg",
    "JSON text, perhaps a server's error": rb"""\s*\{\s*["}]""",
    "a URL: the file was never fetched": rb"(?:https?|s3|gs)://",
    "a file's name: its writer stored the path, not the content": (
        rb"(?i:[ -~]*\.(?:jpe?g|png|gif|bmp|webp|tiff?))\Z"
    ),
    "a word for a missing value": rb"(?i:none|null|nan|n/a)\Z",
    "a pickle": rb"\x80[\x02-\x05]",
    "an NPY array": rb"\x93NUMPY",
    "a PDF document": rb"%PDF-",
    "a ZIP archive": rb"PK\x03\x04",
    "gzip data: it was never decompressed": rb"\x1f\x8b\x08",
    "a video or a sound": rb"....ftyp|\x1a\x45\xdf\xa3|RIFF|OggS|fLaC|ID3",
    "a Thumbs.db or an Office document": rb"\xd0\xcf\x11\xe0",
    "zero bytes, or raw pixels": rb"\x00{8}",
    "text": rb"[ -~\s]+\Z",
}
_ALL = NEVER_MEANT | FAILED_DOWNLOADS | OTHER_IMAGES | OTHER_MEDIA | _OTHERS
_NAMES = ("", *_ALL)
_ANY = re.compile(b"|".join(b"(%s)" % pattern for pattern in _ALL.values()), re.S)


def describe(data: bytes | memoryview) -> str | None:
    """What a value is, in words that follow "it is". It goes by the two ends alone."""
    ends = data if len(data) <= _HEAD_BYTES + 8 else b"".join((data[:_HEAD_BYTES], data[-8:]))
    match = _ANY.match(ends)
    return _NAMES[match.lastindex or 0] if match else None
