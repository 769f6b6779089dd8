"""What a login asks the user: in the window if there is one, and otherwise on the terminal."""

import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass

from viewer.core.formatting import printable


@dataclass(frozen=True, slots=True)
class Question:
    """It asks for a line of text if it has a `prompt`, and otherwise for yes or no."""

    title: str
    text: str
    prompt: str = ""
    hidden: bool = True
    accept: str = "Log In"


Asker = Callable[[Question], str | None]
"""Waits for the answer, on any thread but the window's. A yes is "", and None declines."""

# Logins that were refused or declined. Without this, every shard and thread would try its own.
refusals: dict[object, str] = {}
_window: Asker | None = None
_terminal = threading.Lock()


def ask_again() -> None:
    """The user wants another try, so logins that failed may be repeated."""
    refusals.clear()


def use_asker(new: Asker) -> None:
    global _window
    _window = new


def drop_asker(old: Asker) -> None:
    global _window
    if _window == old:
        _window = None


def asker() -> Asker | None:
    """None if nobody is there to ask."""
    attended = all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr))
    return _window or (_on_terminal if attended else None)


def _on_terminal(question: Question) -> str | None:
    from getpass import getpass

    prompt = printable(f"{question.prompt or question.accept + '? (yes/no)'} ")
    with _terminal:
        print(*map(printable, question.text.splitlines()), sep="\n", file=sys.stderr)
        try:
            if question.prompt and question.hidden:
                return getpass(prompt)
            print(prompt, end="", file=sys.stderr, flush=True)
            answer = input()
        except EOFError:
            return None
    if question.prompt:
        return answer
    return "" if answer.strip().lower() in ("y", "yes") else None
