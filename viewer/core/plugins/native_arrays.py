"""The contract of an array format whose library may crash, and so runs where the host says."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Concatenate, Generic, ParamSpec, Protocol, TypeVar

from viewer.core.errors import UnsupportedError
from viewer.core.plugins.contracts import ArrayFile, ArrayFormat
from viewer.core.source import ByteSource

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)


class Caller(Protocol[T_co]):
    """Runs `function(loaded, …)`, perhaps in another process: all but `loaded` must pickle."""

    def call(
        self, function: Callable[Concatenate[T_co, P], R], *args: P.args, **named: P.kwargs
    ) -> R: ...

    def call_aside(
        self, function: Callable[Concatenate[T_co, P], R], *args: P.args, **named: P.kwargs
    ) -> R:
        """For long work, which must not hold up other calls."""


class NativeArrays(ArrayFormat, Generic[T]):
    may_crash = True

    def open(self, source: ByteSource) -> ArrayFile:
        raise UnsupportedError(f"The {self.name} plugin opens only whole files.")

    @abstractmethod
    def load(self, source: ByteSource) -> T:
        """Hand the file to the library."""

    @abstractmethod
    def open_through(self, library: Caller[T], source: ByteSource) -> ArrayFile: ...
