"""Runs a subcommand. Each is a module with `add_arguments(parser)` and `run(options) -> status`."""

import argparse
import errno
import io
import os
import sys
from contextlib import ExitStack
from importlib import import_module
from types import ModuleType

from viewer.cli.first_release import spelled_out
from viewer.core.errors import RecordscopeError, explain
from viewer.core.formatting import printable

COMMANDS = {
    "check": "verify files and explain any damage",
    "cat": "print records as JSON Lines",
    "get": "save one feature of one record",
    "stats": "profile every feature",
    "sql": "run a SELECT over the table `records`",
    "mark": "tag, note or edit records",
    "audit": "find bad records, poor pictures, duplicates and rare classes",
    "duplicates": "list copies, and leaks between splits",
    "diff": "say what differs between two datasets or arrays",
    "export": "write chosen records to a new file",
    "repair": "write the intact records to a new file",
    "write-demo": "write small datasets to try the manual's examples on",
    "plugins": "list the installed plugins",
    "completion": "print the script that makes a shell complete these commands",
}
DONE, DAMAGE, FAILED = 0, 1, 2
_INTERRUPTED = 130


def prepare_streams() -> None:
    """Output is the same bytes on every system. A program without a console has no streams."""
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
        if isinstance(stream := getattr(sys, name), io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")


def say(message: str) -> None:
    print(f"recordscope: {printable(message)}", file=sys.stderr)


def load_command(name: str) -> tuple[ModuleType, argparse.ArgumentParser]:
    command = import_module(f"viewer.cli.commands.{name.replace('-', '_')}")
    parser = argparse.ArgumentParser(
        prog=f"recordscope {name}", description=command.__doc__, allow_abbrev=False
    )
    command.add_arguments(parser)
    return command, parser


def run_command(name: str, arguments: list[str]) -> int:
    command, parser = load_command(name)
    options = parser.parse_intermixed_args(spelled_out(name, arguments))
    try:
        with ExitStack() as options.cleanup:
            status: int = command.run(options)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return _INTERRUPTED
    except (RecordscopeError, OSError, MemoryError) as error:
        if _is_closed_pipe(error):
            # Python flushes once more on exit, and would complain.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return DONE
        for line in explain(error).splitlines():
            say(line)
        return FAILED
    return status


def _is_closed_pipe(error: Exception) -> bool:
    if os.name == "nt" and isinstance(error, OSError) and not error.filename:
        return error.errno in (errno.EPIPE, errno.EINVAL)  # Windows mostly gives the second
    return isinstance(error, BrokenPipeError)
