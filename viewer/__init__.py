"""Recordscope's public API. Everything that is not named here may change between releases."""

from importlib import import_module
from typing import TYPE_CHECKING

from viewer._version import __version__ as __version__

if TYPE_CHECKING:
    from viewer.api import Dataset, Record, open
    from viewer.core.batch import Batch, Frame
    from viewer.core.errors import (
        DecodeError,
        ReadError,
        RecordscopeError,
        UnsupportedError,
        UsageError,
    )
    from viewer.core.findings import Finding
    from viewer.core.plugins.contracts import (
        ArrayFile,
        ArrayFormat,
        Container,
        Payload,
        SidecarIndex,
        Span,
    )
    from viewer.core.plugins.table_contract import RowGroup, TableFile, TableFormat
    from viewer.core.source import ByteSource
    from viewer.core.values import Array, Column, Steps, Value
    from viewer.ui.panes.contract import Pane, PaneView, Subject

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
    "Pane",
    "PaneView",
    "Payload",
    "ReadError",
    "Record",
    "RecordscopeError",
    "RowGroup",
    "SidecarIndex",
    "Span",
    "Steps",
    "Subject",
    "TableFile",
    "TableFormat",
    "UnsupportedError",
    "UsageError",
    "Value",
    "open",
]

# Imported on first use: the window is up before NumPy is, and only a pane's names load Qt.
_HOMES = {
    "api": ("Dataset", "Record", "open"),
    "core.batch": ("Batch", "Frame"),
    "core.plugins.contracts": (
        "ArrayFile",
        "ArrayFormat",
        "Container",
        "Payload",
        "SidecarIndex",
        "Span",
    ),
    "core.errors": (
        "DecodeError",
        "ReadError",
        "RecordscopeError",
        "UnsupportedError",
        "UsageError",
    ),
    "core.findings": ("Finding",),
    "core.source": ("ByteSource",),
    "core.plugins.table_contract": ("RowGroup", "TableFile", "TableFormat"),
    "core.values": ("Array", "Column", "Steps", "Value"),
    "ui.panes.contract": ("Pane", "PaneView", "Subject"),
}


def __getattr__(name: str) -> object:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"viewer.{home}"), name)
    raise AttributeError(f"module 'viewer' has no attribute {name!r}")
