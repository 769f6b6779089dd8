"""Walks an HDF5 file. Whatever points to another file is named, and never followed."""

import re
from math import prod
from typing import Any

import h5py
import numpy as np
from h5py import h5d, h5g, h5l, h5o, h5t, h5z

from viewer.core.cancel import check_cancelled
from viewer.core.errors import DecodeError, UnsupportedError
from viewer.core.findings import Finding
from viewer.core.formatting import byte_size
from viewer.core.limits import MAX_HDF5_OBJECTS, MAX_INFLATED_BYTES, MAX_NESTING, MAX_UNWRITTEN
from viewer.core.plugins.record_list import BLOB, TEXT
from viewer.formats.hdf5.library import OpenHdf5, PastTheCut
from viewer.formats.hdf5.model import UNFINISHED, Contents, DatasetFacts

_PICTURE = re.compile(rb"\xff\xd8\xff[\xc0-\xfe]|\x89PNG\r\n")
_SHORTEST_PICTURE = 64
_NOT_FOLLOWED = "Other files are not followed: open them themselves."


def text_of(name: bytes | str) -> str:
    raw = name if isinstance(name, bytes) else name.encode(errors="surrogateescape")
    return raw.decode(errors="backslashreplace")


def list_contents(opened: OpenHdf5) -> Contents:
    walk = _Walk(opened)
    if opened.size < opened.declared_size:
        message = (
            f"The file has {opened.size:,} of its {opened.declared_size:,} bytes: {UNFINISHED}. "
            "HDF5 refuses it. Fetch it again, or repair it to keep what can be read."
        )
        walk.found.findings.append(Finding("truncated", message, opened.size))
    walk.visit("", b"", b"/", ())
    return walk.found


def resolve(root: h5py.File, path: bytes) -> bytes:
    """The same object by hard links alone, since a soft link may lead through an external one."""
    done, waiting, followed = b"", path.split(b"/")[::-1], 0
    while waiting:
        if (part := waiting.pop()) in (b"", b"."):
            continue
        here = done + b"/" + part
        if not root.id.links.exists(here):
            raise UnsupportedError("it is a link to nothing.")
        kind = root.id.links.get_info(here).type
        if kind == h5l.TYPE_HARD:
            done = here
        elif kind == h5l.TYPE_EXTERNAL:
            other, inner = map(text_of, root.id.links.get_val(here))
            raise UnsupportedError(f"it is a link to {inner} in the file {other}. {_NOT_FOLLOWED}")
        elif kind != h5l.TYPE_SOFT or (followed := followed + 1) > MAX_NESTING:
            raise UnsupportedError("it is a link that leads to no object of this file.")
        else:
            target = root.id.links.get_val(here)
            done = b"" if target.startswith(b"/") else done
            waiting += target.split(b"/")[::-1]
    return done or b"/"


class _Walk:
    def __init__(self, opened: OpenHdf5) -> None:
        self._opened, self.found, self._seen = opened, Contents(), 0

    def visit(self, name: str, parent: bytes, link: bytes, above: tuple[int, ...]) -> None:
        check_cancelled()
        self._seen += 1
        members: list[bytes] = []
        try:
            with self._opened.reading():
                root, path = self._opened.file, parent + link
                if above and root.id.links.get_info(path).type != h5l.TYPE_HARD:
                    path = resolve(root, path)
                node = h5o.open(root.id, path)
                if isinstance(node, h5d.DatasetID):
                    self.found.datasets[name] = self._describe(node, path)
                elif isinstance(node, h5g.GroupID) and hash(node) not in above:
                    if len(above) >= MAX_NESTING:
                        raise UnsupportedError(f"it lies over {MAX_NESTING} groups deep.")
                    self.found.groups[name], above = path, (*above, hash(node))
                    node.links.iterate(members.append)
                if h5py.h5a.get_num_attrs(node):
                    self.found.attributes[name] = attributes_of(root[path])
                if name in self.found.datasets and (names := h5py.check_enum_dtype(node.dtype)):
                    meanings = (
                        f"{names[one]} = {text_of(one)}" for one in sorted(names, key=names.get)
                    )
                    self.found.attributes.setdefault(name, {})["(enum)"] = ", ".join(meanings)
        except UnsupportedError as error:
            self._note("unsupported", f"{name} is not shown: {error}", name)
        except PastTheCut:
            self._note("truncated", f"{name or 'The listing'} is lost with the file's end.", name)
        except DecodeError as error:
            message = f"{name or 'The file'} is damaged. HDF5 says: {error}. Fetch it again."
            self._note("framing", message, name)
        for member in members:
            if self._seen >= MAX_HDF5_OBJECTS:
                message = f"Only the first {MAX_HDF5_OBJECTS:,} objects of this file are shown."
                self._note("unsupported", message, "")
                return
            inner = f"{name}/{text_of(member)}" if name else text_of(member)
            self.visit(inner, path.rstrip(b"/") + b"/", member, above)

    def _note(self, kind: str, message: str, name: str) -> None:
        self.found.findings.append(Finding(kind, message, feature=name or None))

    def _describe(self, node: h5d.DatasetID, path: bytes) -> DatasetFacts:
        chunks = _chunks_of(node.get_create_plist())  # first: a virtual shape asks its sources
        try:
            stored, shape = node.dtype, node.shape
        except TypeError as error:
            raise UnsupportedError(f"NumPy has no type for its values ({error}).") from None
        if shape is None:
            raise UnsupportedError("it has a type, but no values.")
        item = h5py.check_vlen_dtype(stored)
        if stored.hasobject and (item is None or np.dtype(item).kind not in "SUbiufc"):
            raise UnsupportedError("it holds references, or fields that vary in length.")
        dtype = np.lib.format.drop_metadata(stored.base)
        facts = DatasetFacts(path, shape + stored.shape, dtype, chunks)
        if chunks and prod(chunks) * stored.itemsize > MAX_INFLATED_BYTES:
            raise UnsupportedError(f"its chunks are over {byte_size(MAX_INFLATED_BYTES)} each.")
        declared = prod(filter(None, shape)) * stored.itemsize
        if declared > max(MAX_INFLATED_BYTES, MAX_UNWRITTEN * self._opened.declared_size):
            raise UnsupportedError(f"it declares {byte_size(declared)}, and stores next to none.")
        if item is not None:
            self._settle_items(facts, np.dtype(item))
        rows = dtype == np.uint8 and len(shape) == 2 and shape[1] >= _SHORTEST_PICTURE
        if rows and _PICTURE.match(bytes(self._first(facts, range(1), range(8)))):
            return DatasetFacts(path, shape[:1], dtype, chunks, None, BLOB, shape[1], True)
        wide = dtype.kind == "S" and len(shape) == 1 and dtype.itemsize >= _SHORTEST_PICTURE
        if wide and _PICTURE.match(self._first(facts, range(1)).tobytes()):
            return DatasetFacts(path, shape, dtype, chunks, None, BLOB, dtype.itemsize, True)
        plain = stored.kind in "iuf" and node.get_type() == h5t.py_create(dtype)
        if plain and not chunks and node.get_storage_size() == facts.nbytes > 0:
            facts.offset = node.get_offset()
        return facts

    def _first(self, facts: DatasetFacts, *box: range) -> Any:
        """Nothing where the values do not read: the check says why."""
        try:
            if prod(facts.shape):
                return self._opened.read(facts, box).reshape(-1)
        except DecodeError:
            pass
        return np.empty(0, np.uint8)

    def _settle_items(self, facts: DatasetFacts, item: np.dtype[Any]) -> None:
        facts.item = TEXT if item.kind in "SU" else np.lib.format.drop_metadata(item)
        firsts = self._first(facts, *[range(1)] * len(facts.shape))
        first = bytes(firsts[0]) if len(firsts) else b""
        facts.item_bytes = max(len(first), 256)
        if item == np.uint8 and _PICTURE.match(first):
            facts.item = BLOB


def _chunks_of(creation: Any) -> tuple[int, ...] | None:
    """Raises UnsupportedError unless the values are in this file, and can be unpacked."""
    layout = creation.get_layout()
    if layout == h5d.VIRTUAL:
        count = min(creation.get_virtual_count(), 3)
        files = ", ".join(dict.fromkeys(map(creation.get_virtual_filename, range(count))))
        raise UnsupportedError(f"it is virtual, and drawn from {text_of(files)}. {_NOT_FOLLOWED}")
    if creation.get_external_count():
        other = text_of(creation.get_external(0)[0])
        raise UnsupportedError(f"its values are stored in the file {other}. {_NOT_FOLLOWED}")
    for place in range(creation.get_nfilters()):
        code, _, _, name = creation.get_filter(place)
        if not h5z.filter_avail(code):
            raise UnsupportedError(
                f"it needs the filter {code} ({text_of(name) or 'unnamed'}), which this HDF5 "
                "lacks. It may well be healthy: set HDF5_PLUGIN_PATH to a folder with that filter."
            )
    return tuple(creation.get_chunk()) if layout == h5d.CHUNKED else None


def attributes_of(node: h5py.HLObject) -> dict[str, Any]:
    """Arrays of numbers, or text."""
    found: dict[str, Any] = {}
    for name in node.attrs:
        try:
            value = np.asarray(node.attrs[name])
        except TypeError:
            value = np.array("(of a type that is not read)")
        if value.dtype.kind not in "biufc":
            items = value.reshape(-1).tolist()
            texts = (text_of(one if isinstance(one, bytes | str) else str(one)) for one in items)
            found[text_of(name)] = ", ".join(texts)
        else:
            found[text_of(name)] = value.astype(value.dtype.name)
    return found
