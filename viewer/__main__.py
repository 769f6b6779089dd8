"""The `recordscope` command: a subcommand, or else the window."""

import os
import sys

from viewer.cli.arguments import parse_window_arguments
from viewer.cli.first_release import opens_a_path
from viewer.cli.main import COMMANDS, prepare_streams, run_command, say
from viewer.workers.isolation import isolating


def main() -> int:
    # Nothing here multiplies matrices, and NumPy would start a spinning thread for each core.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if "_ARGCOMPLETE" in os.environ:  # a shell asks what may follow
        from viewer.cli.commands.completion import answer_shell

        answer_shell()
    prepare_streams()
    arguments = sys.argv[1:]
    if arguments and arguments[0] in COMMANDS and not opens_a_path(arguments):
        with isolating():
            return run_command(arguments[0], arguments[1:])
    request = parse_window_arguments(arguments)

    from viewer.ui.app.launch import launch

    with isolating():
        return launch(request, say)


if __name__ == "__main__":
    sys.exit(main())
