"""Says what a file is when it holds no records that can be read."""

import codecs
import re
from dataclasses import dataclass

from viewer.core.findings import Finding
from viewer.core.plugins import registry, traits
from viewer.dataset.discovery import file_names

_UNPACK = "Unpack it first."
_OTHER_TOOL = "It may well be healthy, but Recordscope does not read that format."
_NO_RECORDS = "It holds no records."
_IF_RAW = "If it is an array without a header, give its type with View As or --dtype."
_UNKNOWN = "in no format that Recordscope knows"
_IMPOSTORS = (
    (rb"version https://git-lfs", "a Git LFS pointer, not the data", "Run git lfs pull."),
    (rb"(\.\./)*\.git/annex/|/annex/objects/", "a git-annex pointer", "Run git annex get."),
    (
        rb"(?i)(\xef\xbb\xbf)?\s*+(<\?xml[^>]*+>\s*+)?(<!--.*?-->\s*+)?"
        rb"<(!doctype\s+html|html|head|body|meta|title|script)\b",
        "an HTML page",
        "A download saved an error or sign-in page in its place: fetch it again.",
    ),
    (rb"<\?xml", "an XML document", "A download may have saved an error in its place."),
    (rb"%PDF-", "a PDF document", _NO_RECORDS),
    (rb"\x89PNG", "a single PNG image", _NO_RECORDS),
    (rb"\xff\xd8\xff", "a single JPEG image", _NO_RECORDS),
    (rb"GIF8[79]a", "a single GIF image", _NO_RECORDS),
    (rb"RIFF.{4}(WAVE|WEBP|AVI )|fLaC|OggS\0|ID3[\2-\4]\0", "a single media file", _NO_RECORDS),
)
_OTHER_DATA = (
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
    (
        rb"\x1f\x8b\x08|\x28\xb5\x2f\xfd|BZh[1-9]1AY|\xfd7zXZ\x00",
        "compressed twice over",
        "Decompress it once.",
    ),
    (rb"\x04\x22\x4d\x18", "compressed with LZ4", _UNPACK),
    (rb"\xff\x06\0\0sNaPpY|\x82SNAPPY\0", "compressed with framed Snappy", _UNPACK),
    (rb"7z\xbc\xaf\x27\x1c", "a 7-Zip archive", _UNPACK),
    (rb"Rar!\x1a\x07", "a RAR archive", _UNPACK),
    (rb"FEA1", "a Feather file of version 1", "Save it again with a current pyarrow."),
    (rb"ORC[\0-\x1f]", "an ORC file", _OTHER_TOOL),
    (rb"Obj\x01", "an Avro file", _OTHER_TOOL),
    (rb"SEQ[\4-\6]", "a Hadoop SequenceFile", _OTHER_TOOL),
    (rb"CDF[\1\2\5]", "a NetCDF file", _OTHER_TOOL),
    (rb"MATLAB \d", "a MATLAB file", _OTHER_TOOL),
    (rb"(.{12}|.{16})\xde\xc0\xef\xbe", "an LMDB database", _OTHER_TOOL),
    (rb"SQLite format 3", "an SQLite database", _OTHER_TOOL),
    (rb".{8}DUCK", "a DuckDB database", _OTHER_TOOL),
    (rb"MMIDIDX\0", "the index of a Megatron token file", "Open the .bin file beside it."),
    (rb"\0\0\x08(\x01\0|\x03\0...\0\0.{2}\0\0)", "an IDX file, as MNIST comes in", _OTHER_TOOL),
    (rb".{128}DICM", "a DICOM file", _OTHER_TOOL),
    (rb".{344}n\+1\0", "a NIfTI volume", _OTHER_TOOL),
    (rb"GGUF", "a GGUF model", _OTHER_TOOL),
)
_JSON_LINES = re.compile(rb"(\xef\xbb\xbf)?\{[^\n]*\}\r?\n\{")
_RAW_ENDINGS = (".npy", ".bin", ".dat", ".raw", ".mmap", ".memmap")


@dataclass(frozen=True, slots=True)
class Foreign:
    """`what` completes "This file is". `is_data` says that it is made to hold data."""

    kind: str
    what: str
    advice: str
    is_data: bool = False
    may_be_raw: bool = False

    @property
    def finding(self) -> Finding:
        return Finding(self.kind, f"This file is {self.what}. {self.advice}")


def known_foreign(head: bytes) -> Foreign | None:
    if head.startswith(codecs.BOM_UTF16_LE):  # as PowerShell saves a page
        head = head[2::2]
    for kind, signatures in (("not-a-dataset", _IMPOSTORS), ("unsupported", _OTHER_DATA)):
        for pattern, what, advice in signatures:
            if re.match(pattern, head, re.S):
                return Foreign(kind, what, advice, kind == "unsupported")
    return None


def describe_unknown(head: bytes, name: str) -> Foreign:
    """The last resort, for bytes that no format and no signature claims.

    Only the name can say whether such a file was meant to be something else.
    """
    payload = registry.best(registry.payloads(), lambda plugin: plugin.score([head]))[0]
    if not head.strip(b"\0"):
        advice = "Its space was reserved but never written. Fetch it again."
        return Foreign("not-a-dataset", "nothing but zero bytes", advice)
    if traits.has(payload, traits.TF_EXAMPLE):
        advice = "It was saved with write() in place of a TFRecordWriter. Write it again with one."
        return Foreign("not-a-dataset", "a bare Example without record framing", advice)
    if _JSON_LINES.match(head):
        return Foreign("unsupported", "JSON Lines", _OTHER_TOOL, True)
    if traits.has(payload, traits.TEXT):
        what = "JSON" if head.lstrip()[:1] in b"{[" else "plain text"
        advice = f"It starts {head[:40].decode(errors='replace')!r}, and holds no records."
        return Foreign("not-a-dataset", what, advice)
    start = f"It starts with the bytes {head[:8].hex(' ')}."
    if file_names.without_compression(name).lower().endswith(_RAW_ENDINGS):
        advice = (
            f"{start} np.memmap and tofile write such files. They may well be healthy, but do not "
            "state their type or shape: give them with View As, or with --dtype and --shape."
        )
        return Foreign("unsupported", "probably a raw array without a header", advice, True, True)
    if file_names.is_named_like_shard(name):
        advice = f"{start} It is named like a shard, but no record was found in it."
        return Foreign("not-a-dataset", _UNKNOWN, advice)
    advice = f"{start} Nothing says that it is unhealthy. {_IF_RAW}"
    return Foreign("unsupported", _UNKNOWN, advice, may_be_raw=True)
