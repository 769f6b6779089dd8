"""Writes HDF5 files that keep their source's attributes, types and compression."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from math import prod
from typing import Any, BinaryIO

import h5py
import numpy as np

from viewer.core.app_dirs import cache_folder
from viewer.core.cancel import check_cancelled
from viewer.core.errors import DecodeError, UsageError
from viewer.core.limits import MIB
from viewer.core.source import ByteSource
from viewer.core.values import Array
from viewer.formats.hdf5.library import OpenHdf5
from viewer.formats.hdf5.listing import list_contents
from viewer.formats.hdf5.model import Contents, DatasetFacts

_PIECE_BYTES = 16 * MIB


@contextmanager
def _new_file(out: BinaryIO) -> Iterator[h5py.File]:
    """The library goes back and forth in what it writes, which `out` may not allow."""
    cache_folder().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=cache_folder()) as spool:
        with h5py.File(spool, "w") as file:
            yield file
        spool.seek(0)
        shutil.copyfileobj(spool, out, MIB)


def _copy_attributes(source: h5py.HLObject, target: h5py.HLObject) -> None:
    for name in source.attrs:
        with suppress(TypeError):  # of a type that h5py cannot read
            dtype = source.attrs.get_id(name).dtype
            if not dtype.hasobject or h5py.check_string_dtype(dtype):  # references would dangle
                target.attrs.create(name, source.attrs[name], dtype=dtype)


def write_arrays(arrays: Mapping[str, Array], out: BinaryIO, like: ByteSource) -> None:
    model = OpenHdf5(like)
    contents = list_contents(model) if like.size else Contents()
    with _new_file(out) as file:
        for name, array in arrays.items():
            facts = contents.datasets.get(name)
            try:
                _write_array(file, name, array, facts and model.file[facts.path], facts)
            except DecodeError:
                raise
            except (TypeError, ValueError) as error:
                raise UsageError(f"{name} cannot be written to HDF5: {error}") from None
        for name in contents.attributes:
            facts = contents.datasets.get(name)
            path = facts.path if facts else contents.groups.get(name)
            if path and (name or "/") in file:
                with model.reading():
                    _copy_attributes(model.file[path], file[name or "/"])


def _write_array(
    file: h5py.File, name: str, array: Array, model: Any, facts: DatasetFacts | None
) -> None:
    shape, dtype, manner = array.shape, array.dtype, {}
    ragged = facts is not None and facts.item is not None and dtype.hasobject
    if dtype.hasobject and not ragged:
        raise TypeError("it holds Python objects")
    if dtype.kind == "U":
        dtype = h5py.string_dtype()
    elif dtype.kind in "Mm":
        dtype = h5py.opaque_dtype(dtype)
    if facts and (ragged or model.dtype == dtype):
        dtype, shape = model.dtype, shape[:1] + model.shape[1:] if facts.padded else shape
        if model.chunks and len(model.chunks) == len(shape) and prod(shape):
            options = ("compression", "compression_opts", "shuffle", "fletcher32")
            manner = {option: getattr(model, option) for option in options}
            manner["chunks"] = tuple(map(min, model.chunks, shape))
            if manner["compression"] not in ("gzip", "lzf", None):
                manner |= {"compression": "gzip", "compression_opts": None}
    dataset = file.create_dataset(name, shape, dtype, **manner)
    each = (facts.item_bytes if facts else 0) or dtype.itemsize
    step = max(_PIECE_BYTES // max(prod(array.shape[1:]) * each, 1), 1)
    starts = range(0, shape[0] if prod(shape) else 0, step) if shape else [0]
    for start in starts:
        check_cancelled()
        where: Any = slice(start, start + step) if shape else ()
        values = array[where]
        if facts and ragged and facts.padded:
            width = facts.item_bytes
            if max(map(len, values)) > width:
                raise ValueError("its files pad their pictures to different lengths")
            data = b"".join(one.ljust(width, b"\0") for one in values)
            dataset[where] = np.frombuffer(data, dtype).reshape(len(values), *shape[1:])
        elif ragged and not h5py.check_string_dtype(dtype):
            for place, run in np.ndenumerate(values):  # h5py takes equal runs for a matrix
                index = (start + place[0], *place[1:]) if place else ()
                dataset[index] = np.frombuffer(run, np.uint8) if isinstance(run, bytes) else run
        elif dtype.kind in "Mm":
            dataset[where] = np.asarray(values).view(dtype)
        else:
            dataset[where] = values.astype(object) if values.dtype.kind == "U" else values


def keeps_names(
    picked: Sequence[tuple[ByteSource, list[bytes]]], like: ByteSource, listed: list[bytes]
) -> bool:
    """Other datasets may refer to them, so they stay unless they clash or give another order."""
    if listed == [b"/"] or any(source is not like for source, _ in picked):
        return False
    places = {path: place for place, path in enumerate(listed)}
    order = [places[path] for _, some in picked for path in some]
    return order == sorted(order)


def write_groups(
    picked: Sequence[tuple[ByteSource, list[bytes]]],
    like: ByteSource,
    listed: list[bytes],
    out: BinaryIO,
) -> None:
    """Copies groups as they are stored, with what lies beside the `listed` ones in `like`."""
    paths = [path for _, some in picked for path in some]
    keep = keeps_names(picked, like, listed)
    stem = b"/data/demo_" if listed == [b"/"] else listed[0].rstrip(b"0123456789")
    names = iter(paths if keep else (b"%s%d" % (stem, n) for n in range(len(paths))))
    model = OpenHdf5(like)
    with _new_file(out) as file:
        for source, some in picked:
            opened = model if source is like else OpenHdf5(source)
            for path in some:
                check_cancelled()
                with opened.reading():
                    opened.file.copy(opened.file[path], file, next(names))
        if listed != [b"/"]:
            _copy_surroundings(model, set(listed), file, keep)


def _copy_surroundings(model: OpenHdf5, listed: set[bytes], file: h5py.File, all_: bool) -> None:
    """Datasets beside the groups are copied only where the names that they may list still hold."""

    def is_outside(path: bytes) -> bool:
        parts = path.split(b"/")
        return not any(b"/".join(parts[: n + 1]) in listed for n in range(len(parts)))

    contents = list_contents(model)
    for path in filter(is_outside, contents.groups.values()):
        with suppress(DecodeError), model.reading():  # damage there is already reported
            _copy_attributes(model.file[path], file.require_group(path))
    for facts in contents.datasets.values() if all_ else ():
        if is_outside(facts.path) and facts.path not in file:
            with suppress(DecodeError), model.reading():
                model.file.copy(model.file[facts.path], file, facts.path)
