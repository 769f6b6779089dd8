"""Says what a file is when it is no dataset."""

import codecs
import re

from viewer.core import registry, traits
from viewer.core.contracts import SURE
from viewer.core.findings import Finding

_UNPACK = "Unpack it first."
_OTHER_TOOL = "Recordscope does not read that format."
_SIGNATURES = (
    (rb"version https://git-lfs", "a Git LFS pointer, not the data", "Run git lfs pull."),
    (
        rb"(?i)(\xef\xbb\xbf)?\s*+(<\?xml[^>]*+>\s*+)?(<!--.*?-->\s*+)?"
        rb"<(!doctype\s+html|html|head|body|meta|title|script)\b",
        "an HTML page",
        "A download saved an error or sign-in page in its place: fetch it again.",
    ),
    (rb"<\?xml", "an XML document", "A download may have saved an error in its place."),
    (
        rb"\x80[\x02-\x05][\x95}\](cX\x8a]|\((dp|lp)[01]\n|[}\]]q[\0\1][(KMJXU}\]]"
        rb"|\(V\w*\np0\n|\(X.\0\0\0|c(numpy|copy_reg)[\w.]*\n",
        "a Python pickle",
        "It is never opened, because unpickling can run code.",
    ),
    (
        rb"PK\x03\x04.{26}[^/]{1,99}/data\.pkl",
        "a PyTorch checkpoint (a pickle in a ZIP)",
        _OTHER_TOOL,
    ),
    (rb"PK\x03\x04", "a ZIP archive without NPY members", _UNPACK),
    (rb".{257}ustar", "a tar archive without WebDataset samples", _UNPACK),
    (rb"\x1f\x8b\x08", "compressed twice over", "Decompress it once."),
    (rb"\x28\xb5\x2f\xfd", "compressed with Zstandard", _UNPACK),
    (rb"BZh[1-9]", "compressed with bzip2", _UNPACK),
    (rb"\xfd7zXZ\x00", "compressed with xz", _UNPACK),
    (rb"\x04\x22\x4d\x18", "compressed with LZ4", _UNPACK),
    (rb"7z\xbc\xaf\x27\x1c", "a 7-Zip archive", _UNPACK),
    (rb"PAR1", "a Parquet file", _OTHER_TOOL),
    (rb"ARROW1", "an Arrow file", _OTHER_TOOL),
    (rb"Obj\x01", "an Avro file", _OTHER_TOOL),
    (rb"\x89HDF\r\n", "an HDF5 file", _OTHER_TOOL),
    (rb"MATLAB \d", "a MATLAB file", _OTHER_TOOL),
    (rb"SQLite format 3", "an SQLite database", _OTHER_TOOL),
    (rb"GGUF", "a GGUF model", _OTHER_TOOL),
    (rb'.{4}\0{4}\{"', "a safetensors file", _OTHER_TOOL),
    (rb"%PDF-", "a PDF document", _OTHER_TOOL),
    (rb"\x89PNG", "a single PNG image", _OTHER_TOOL),
    (rb"\xff\xd8\xff", "a single JPEG image", _OTHER_TOOL),
    (rb"GIF8[79]a", "a single GIF image", _OTHER_TOOL),
    (rb"RIFF.{4}(WAVE|WEBP|AVI )", "a single media file", _OTHER_TOOL),
)


def known_foreign(head: bytes) -> Finding | None:
    if head.startswith(codecs.BOM_UTF16_LE):  # as PowerShell saves a page
        head = head[2::2]
    for pattern, what, advice in _SIGNATURES:
        if re.match(pattern, head, re.S):
            return Finding("not-a-dataset", f"This file is {what}. {advice}")
    if _is_snappy_dataset(head):
        return Finding(
            "unsupported",
            "This is a TFRecord compressed with Snappy. It may well be healthy, but Recordscope "
            "does not read it: write it again with GZIP or without compression.",
        )
    return None


def describe_unknown(head: bytes) -> Finding:
    """The last resort, for bytes that no format and no signature claims."""
    payload = registry.best(registry.payloads(), lambda plugin: plugin.score([head]))[0]
    if not head.strip(b"\0"):
        found = (
            "holds nothing but zero bytes: its space was reserved but never written. Fetch it again"
        )
    elif traits.has(payload, traits.TF_EXAMPLE):
        found = (
            "is a bare Example without record framing: it was saved with write() in place of a "
            "TFRecordWriter. Write it again with one"
        )
    elif traits.has(payload, traits.TEXT):
        what = "JSON" if head.lstrip()[:1] in b"{[" else "plain text"
        found = f"is {what}, starting {head[:40].decode(errors='replace')!r}. It holds no records"
    else:
        found = (
            f"is in no format that Recordscope knows; it starts with the bytes "
            f"{head[:8].hex(' ')}. If it should be a dataset, its start is damaged: fetch it again"
        )
    return Finding("not-a-dataset", f"This file {found}.")


def _is_snappy_dataset(head: bytes) -> bool:
    """TensorFlow's Snappy files have no magic, so expand enough of one to see a record header."""
    match = re.match(rb".{4}[\x80-\xff]{0,4}[\x00-\x7f]", head, re.S)
    place, out = match.end() if match else len(head), b""
    while len(out) < 12 and place + 1 < len(head):
        tag, kind = head[place] >> 2, head[place] & 3
        if kind == 0:
            extra = max(tag - 59, 0)
            length = int.from_bytes(head[place + 1 : place + 1 + extra], "little") if extra else tag
            place += 1 + extra
            out += head[place : place + min(length + 1, 12)]
            place += length + 1
            continue
        distance, length = head[place + 1], (tag & 7) + 4 if kind == 1 else tag + 1
        if not 0 < distance <= len(out):
            return False
        out += (out[-distance:] * length)[:length]
        place += 1 + (1, 2, 4)[kind - 1]
    plugin, score = registry.best(registry.file_formats(), lambda one: one.score(out[:12]))
    return traits.has(plugin, traits.TF_RECORD) and score >= SURE
