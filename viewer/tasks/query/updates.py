"""What a query reports as it runs, besides the fraction done."""

from dataclasses import dataclass

from viewer.core.values import Integers
from viewer.workers.events import Event


@dataclass(frozen=True, slots=True)
class Matches(Event):
    """The next keys of the answer, in its order."""

    keys: Integers


@dataclass(frozen=True, slots=True)
class Restart(Event):
    """A type widened, so what was reported so far is void."""


@dataclass(frozen=True, slots=True)
class Doubt(Event):
    """A mistake that a later record may yet make right."""

    message: str
