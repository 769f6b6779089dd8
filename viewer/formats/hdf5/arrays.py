"""HDF5 datasets as arrays that stay in the file."""

from math import prod

import numpy as np

from viewer.core.plugins.native_arrays import Caller
from viewer.core.source import ByteSource
from viewer.core.values import Array, NumpyArray, RaggedArray
from viewer.formats.hdf5.library import OpenHdf5
from viewer.formats.hdf5.model import DatasetFacts
from viewer.formats.numpy.stored_array import StoredArray


class _ThroughLibrary(Array):
    _library: Caller[OpenHdf5]
    _facts: DatasetFacts

    def read(self, ranges: tuple[range, ...]) -> NumpyArray:
        if not prod(counts := [len(one) for one in ranges]):
            return np.empty(counts, self.dtype)
        return self._library.call(OpenHdf5.read, self._facts, ranges)


class _RaggedThroughLibrary(_ThroughLibrary, RaggedArray):
    pass


def array_of(facts: DatasetFacts, library: Caller[OpenHdf5], source: ByteSource) -> Array:
    """Values that lie in one piece are read without the library, and so without its lock."""
    if facts.offset is not None:
        stored = StoredArray(source, facts.offset, facts.shape, facts.dtype, False)
        stored.limit_to(source.size - facts.offset)
        return stored
    if facts.item is None:
        array = _ThroughLibrary(facts.shape, facts.dtype)
    else:
        array = _RaggedThroughLibrary(facts.shape, facts.item, facts.item_bytes)
    array._library, array._facts, array.chunk_rows = library, facts, facts.chunk_rows
    return array
