"""Where the webdataset library yields something else than a writer meant, or raises."""

import io
import json
import re
from collections.abc import Callable, Iterator

import numpy as np

from viewer import Finding
from viewer.formats.webdataset.tar import Member

INTEGER_ENDINGS = ("cls", "cls2", "index", "inx", "id")
METADATA = re.compile(r"__[^/]*__(/|$)")
_LINKS, _SPARSE = (b"1", b"2"), b"S"
_LIBRARY = "the webdataset library"
_EXPORT = "Export the shard, which leaves them out"
_RAISES = "raises an error at it"
_RESERVED = {"__key__": _RAISES, "__url__": _RAISES, "__bad__": "drops the sample without a word"}


def _npy(data: bytes) -> None:
    np.lib.format.read_array(io.BytesIO(data))  # it refuses pickles


def _npz(data: bytes) -> None:
    np.lib.npyio.NpzFile(io.BytesIO(data)).close()  # its members are not inflated


_DECODERS: dict[str, tuple[str, Callable[[bytes], object]]] = {
    **dict.fromkeys(INTEGER_ENDINGS, ("an integer", int)),
    **dict.fromkeys(("txt", "text", "transcript"), ("UTF-8 text", bytes.decode)),
    **dict.fromkeys(("json", "jsn"), ("JSON", json.loads)),
    "npy": ("a whole NPY array without pickles", _npy),
    "npz": ("an NPZ archive", _npz),
}


def field_faults(name: str, read: Callable[[], bytes]) -> Iterator[Finding]:
    if name in _RESERVED:
        message = f"A member's name ends in {name}, and {_LIBRARY} {_RESERVED[name]}. Rename it."
        yield Finding("key", message)
    elif not name.startswith("__") and (
        known := _DECODERS.get(name.removesuffix(".gz").rpartition(".")[2])
    ):
        what, decode = known
        data = read()
        try:
            decode(data)
        except Exception:  # NumPy raises nearly anything on bad bytes
            message = f"{name} is not {what}, as its name says, so decode() of {_LIBRARY} raises."
            yield Finding("payload", message, feature=name)


def stray_faults(member: Member, key: str) -> Iterator[Finding]:
    """For a member that is skipped here, and lies by the sample of that key."""
    folder, _, base = member.name.rpartition("/")
    hidden = base.startswith(".")
    if METADATA.match(member.name):
        return
    if member.kind == _SPARSE:
        message = "A sparse member lies by this sample. It is not shown, or checked."
        yield Finding("unsupported", message)
    elif member.kind in _LINKS and "." in base and not hidden:
        message = (
            f"A member by this sample is a link, which {_LIBRARY} skips without a word. Write the "
            "archive again with tar --dereference --hard-dereference."
        )
        yield Finding("key", message)
    elif member.is_file and member.name == key:
        message = f"A member of this sample has no extension, so {_LIBRARY} skips it. Give it one."
        yield Finding("key", message)
    # Its pattern for a key takes the folder of a hidden file, unless that has a dot itself.
    elif member.is_file and hidden and folder and "." not in folder.rpartition("/")[2]:
        what, advice = "Hidden files", ""
        if base.startswith("._") or base == ".DS_Store":
            what = "Files of macOS (AppleDouble ._ files, or .DS_Store)"
            advice = ", or pack it with COPYFILE_DISABLE=1 and without .DS_Store"
        message = (
            f"{what} lie among the members. They are skipped here, but {_LIBRARY} yields them as "
            f"samples, and splits a sample that they lie inside. {_EXPORT}{advice}."
        )
        yield Finding("key", message)
