"""What is known of an HDF5 file without reading its values, as plain data."""

from dataclasses import dataclass, field
from math import prod
from typing import Any

import numpy as np

from viewer.core.findings import Finding

SIGNATURE = b"\x89HDF\r\n\x1a\n"
SUPERBLOCK_PLACES = (0, *(512 << n for n in range(7)))  # a user block may come first
UNFINISHED = "an unfinished download, or a writer that was stopped"


@dataclass(slots=True)
class DatasetFacts:
    """`path` leads to it by hard links alone. With an `offset`, its values lie there as they are.

    With an `item`, each element is one value of that type and any length. A `padded` one stores
    those as rows of bytes filled up with zeros, and that last axis is not in `shape`.
    """

    path: bytes
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    chunks: tuple[int, ...] | None = None
    offset: int | None = None
    item: np.dtype[Any] | None = None
    item_bytes: int = 0
    padded: bool = False

    @property
    def nbytes(self) -> int:
        return prod(self.shape) * (self.item_bytes or self.dtype.itemsize)

    @property
    def chunk_rows(self) -> int:
        """How many rows one failed read costs."""
        return self.chunks[0] if self.chunks else 1


@dataclass(slots=True)
class Contents:
    """By name, from the root down. A finding's `feature` is the name that it is about."""

    datasets: dict[str, DatasetFacts] = field(default_factory=dict)
    groups: dict[str, bytes] = field(default_factory=dict)
    attributes: dict[str, dict[str, Any]] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)


def superblock_place(head: bytes) -> int | None:
    return next((at for at in SUPERBLOCK_PLACES if head.startswith(SIGNATURE, at)), None)
