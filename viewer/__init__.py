"""Recordscope's public API. Everything that is not named here may change between releases."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from viewer.api import Dataset, Record, open
    from viewer.core.batch import Batch, Frame
    from viewer.core.contracts import ArrayFile, ArrayFormat, Container, Payload, SidecarIndex, Span
    from viewer.core.errors import (
        DecodeError,
        ReadError,
        RecordscopeError,
        UnsupportedError,
        UsageError,
    )
    from viewer.core.findings import Finding
    from viewer.core.source import ByteSource
    from viewer.core.values import Array, Column, Steps

__version__ = "1.0.0"

__all__ = [
    "Array",
    "ArrayFile",
    "ArrayFormat",
    "Batch",
    "ByteSource",
    "Column",
    "Container",
    "Dataset",
    "DecodeError",
    "Finding",
    "Frame",
    "Payload",
    "ReadError",
    "Record",
    "RecordscopeError",
    "SidecarIndex",
    "Span",
    "Steps",
    "UnsupportedError",
    "UsageError",
    "open",
]

# Imported on first use, so that the window can be up before NumPy is.
_HOMES = (
    "core.errors",
    "core.findings",
    "core.source",
    "core.values",
    "core.batch",
    "core.contracts",
    "api",
)


def __getattr__(name: str) -> object:
    if name in __all__:
        for home in _HOMES:
            if hasattr(module := import_module(f"viewer.{home}"), name):
                return getattr(module, name)
    raise AttributeError(f"module 'viewer' has no attribute {name!r}")
