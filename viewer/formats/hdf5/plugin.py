"""The HDF5 plugin. It imports h5py only once it has a file to read."""

from collections.abc import Iterator, Mapping
from typing import Any, BinaryIO

from viewer.core import extras
from viewer.core.errors import UnsupportedError
from viewer.core.findings import Finding
from viewer.core.plugins.contracts import ArrayFile
from viewer.core.plugins.native_arrays import Caller, NativeArrays
from viewer.core.source import ByteSource
from viewer.core.values import Array
from viewer.formats.hdf5.model import superblock_place


class Hdf5(NativeArrays[Any]):
    name = "hdf5"
    title = "HDF5"
    extensions = (".h5", ".hdf5")
    gives_way = True
    guarantee = (
        "Every HDF5 object was listed, and every chunk was read. That proves the values of "
        "datasets stored with gzip or Fletcher-32; in others, changed values cannot be known."
    )

    def score(self, head: bytes) -> float:
        place = superblock_place(head)
        return 0.0 if place is None else 0.55 if place else 1.0  # an archive may hold such a file

    def load(self, source: ByteSource) -> Any:
        from viewer.formats.hdf5.library import OpenHdf5

        return OpenHdf5(source)

    def open_through(self, library: Caller[Any], source: ByteSource) -> ArrayFile:
        if not extras.HDF5.installed:
            return ArrayFile(findings=[Finding("unsupported", extras.HDF5.needed_for("HDF5"))])
        from viewer.formats.hdf5.opening import open_file

        return open_file(library, source)

    def verify(self, source: ByteSource, file: ArrayFile) -> Iterator[Finding]:
        if file.arrays or file.records:
            from viewer.formats.hdf5.opening import Hdf5File

            assert isinstance(file, Hdf5File)
            yield from file.verify()

    def write(self, arrays: Mapping[str, Array], out: BinaryIO, like: ByteSource) -> None:
        if not extras.HDF5.installed:
            raise UnsupportedError(extras.HDF5.needed_for("Writing HDF5"))
        from viewer.formats.hdf5.writing import write_arrays

        write_arrays(arrays, out, like)
