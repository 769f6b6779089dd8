"""The errors that Recordscope raises on purpose. Each message is fit to show to a user."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from viewer.core.values import Value


class RecordscopeError(Exception):
    """Base of every expected error."""


class UsageError(RecordscopeError):
    """The request cannot be met as it stands: a missing path, an unknown feature, bad SQL."""


class ReadError(RecordscopeError):
    """The bytes could not be fetched. It says nothing about their health, and may be retried."""


class WorkerDied(ReadError):
    """A child process ended in the middle of its work."""


class WriteError(RecordscopeError):
    """An output could not be written."""


class ClusterError(RecordscopeError):
    """A cluster cannot do the work. No file is to blame, so the whole job ends."""


class DecodeError(RecordscopeError, ValueError):
    """Bytes do not hold what they were read as."""

    salvaged: "Mapping[str, Value] | None" = None
    """The features that are whole all the same. A damaged record shows them."""


class UnsupportedError(RecordscopeError):
    """Data that may be healthy, but is past a limit or needs something that is not installed."""


def explain(error: BaseException) -> str:
    """Say what went wrong in one line, whether or not the error was expected."""
    if isinstance(error, RecordscopeError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return f"{type(error).__name__}: {error}"
