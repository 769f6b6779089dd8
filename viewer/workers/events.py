"""What long work tells while it runs, on a thread or from a child process."""

import time
from collections.abc import Callable
from dataclasses import dataclass

_PROGRESS_SECONDS = 0.1


class Event:
    """A pass subclasses this for results that appear as it goes. An event must pickle."""

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class Progress(Event):
    """The share that is done, from 0 to 1. A listener may be spared some of these."""

    fraction: float


@dataclass(frozen=True, slots=True)
class Note(Event):
    """A sentence for the user, such as what was skipped or guessed."""

    text: str


@dataclass(frozen=True, slots=True)
class ClusterNote(Note):
    """It is about the cluster, and not about the work."""


Report = Callable[[Event], object]


def ignore(_: Event) -> None:
    """The report of work that nobody watches."""


def within(report: Report, start: float, share: float) -> Report:
    """For a step that is a share of the whole work."""

    def scaled(event: Event) -> object:
        return report(
            Progress(start + share * event.fraction) if isinstance(event, Progress) else event
        )

    return scaled


def thinned(report: Report) -> Report:
    """Pass on every event but progress that follows other progress closely."""
    due = 0.0

    def pass_on(event: Event) -> None:
        nonlocal due
        if isinstance(event, Progress):
            if time.monotonic() < due:
                return
            due = time.monotonic() + _PROGRESS_SECONDS
        report(event)

    return pass_on
