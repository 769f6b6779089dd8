"""Print the script that makes a shell complete subcommands, options and paths."""

import argparse
import os
import re
import sys
from contextlib import suppress
from typing import Any

from argcomplete.finders import CompletionFinder
from argcomplete.lexers import split_line
from argcomplete.shell_integration import shellcode

from viewer.cli.arguments import window_parser
from viewer.cli.main import COMMANDS, DONE, load_command

_SHELLS = ("bash", "zsh", "fish", "powershell")
_HOW_TO_LOAD = """add one line to the file that your shell reads at start:
  bash        eval "$(recordscope completion bash)"
  zsh         eval "$(recordscope completion zsh)"    # after compinit
  fish        recordscope completion fish | source
  powershell  recordscope completion powershell | Out-String | Invoke-Expression"""
_PATH_METAVAR = re.compile("PATH|FILE|DIR|OUT")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=_SHELLS, help="the shell that is to load it")
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = _HOW_TO_LOAD


def run(options: argparse.Namespace) -> int:
    sys.stdout.write(shellcode(["recordscope"], shell=options.shell))
    return DONE


def answer_shell() -> None:
    """Ends the process. The script asks at each Tab, so the answers come from the real parsers."""
    words = split_line(os.environ["COMP_LINE"], int(os.environ["COMP_POINT"]))[3][1:]
    if words and words[0] in COMMANDS:
        parser = argparse.ArgumentParser()
        own = load_command(words[0])[1]
        parser.add_subparsers().add_parser(words[0], parents=[own], add_help=False)
    else:
        parser = own = window_parser()
    takes_paths = "PATH ..." in own.format_usage()
    asked: list[argparse.Action] = []

    def complete(prefix: str, action: argparse.Action, **_: object) -> dict[str, str]:
        asked.append(action)
        found = _paths(prefix) if _PATH_METAVAR.search(str(action.metavar)) else {}
        return found if words else COMMANDS | found

    class IntermixedFinder(CompletionFinder):
        """More paths may follow an option, which argcomplete does not expect."""

        def collect_completions(
            self,
            active_parsers: list[argparse.ArgumentParser],
            parsed_args: argparse.Namespace,
            cword_prefix: str,
        ) -> list[str]:
            found = super().collect_completions(active_parsers, parsed_args, cword_prefix)
            more = takes_paths and not (found or asked)
            return [*_paths(cword_prefix)] if more else found

    completer: Any = complete
    IntermixedFinder()(parser, always_complete_options=False, default_completer=completer)


def _paths(prefix: str) -> dict[str, str]:
    """argcomplete's own way starts bash, which Windows lacks."""
    folder, start = os.path.split(prefix)
    typed, found = prefix.removesuffix(start), {}
    with suppress(OSError), os.scandir(os.path.expanduser(folder) or ".") as entries:
        for entry in entries:
            if entry.name.startswith(start) and (start or not entry.name.startswith(".")):
                found[typed + entry.name + ("/" if os.path.isdir(entry) else "")] = ""
    return dict(sorted(found.items()))
