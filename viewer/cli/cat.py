"""Print records as JSON Lines, without loss."""

import argparse
import sys

from viewer.cli import arguments
from viewer.cli.commands import DAMAGE, say
from viewer.cli.opening import closing_status, open_dataset
from viewer.cli.progress import progress_bar
from viewer.tasks.json_rows import RowPrinter


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_paths(parser)
    arguments.add_records(parser)
    parser.add_argument(
        "--feature", action="append", metavar="NAME", help="only this feature; may be repeated"
    )
    parser.add_argument("--raw", action="store_true", help="print payloads undecoded")
    arguments.add_ignore_checksums(parser)


def run(options: argparse.Namespace) -> int:
    dataset = open_dataset(options)
    printer = RowPrinter(options.feature, options.raw)
    with progress_bar("Reading", lambda: dataset.progress, shown=not sys.stdout.isatty()):
        for number, record in dataset.records(*options.records):
            sys.stdout.write(printer.line(number, record))
    status = closing_status(dataset, options.records)
    for name in printer.never_seen:
        say(f"None of these records has a feature called {name!r}.")
    if printer.undecoded:
        say(f'{printer.undecoded:,} of the records did not decode; each says why under "error".')
    return max(status, DAMAGE * bool(printer.undecoded))
