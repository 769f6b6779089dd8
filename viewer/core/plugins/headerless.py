"""The contract of the plugin for files that do not say what they hold."""

from abc import abstractmethod
from dataclasses import dataclass

from viewer.core.errors import UnsupportedError
from viewer.core.plugins.contracts import ArrayFile, ArrayFormat
from viewer.core.source import ByteSource


@dataclass(frozen=True, slots=True)
class RawLayout:
    """As the user gives it. A `?` in the shape is the length that the file's size gives."""

    dtype: str
    shape: str = "?"
    offset: int = 0


class Headerless(ArrayFormat):
    companions: tuple[tuple[str, str, bytes], ...] = ()
    """A file's ending, that of a file beside it that describes it, and how that one starts."""

    def score(self, head: bytes) -> float:
        return 0.0

    def open(self, source: ByteSource) -> ArrayFile:
        raise UnsupportedError("A file without a header needs to be described.")

    @abstractmethod
    def check(self, layout: RawLayout) -> None:
        """Raise UsageError unless it makes sense."""

    @abstractmethod
    def open_as(self, source: ByteSource, layout: RawLayout) -> ArrayFile: ...

    @abstractmethod
    def open_with(self, source: ByteSource, companion: ByteSource) -> ArrayFile: ...
