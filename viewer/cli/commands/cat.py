"""Print records as JSON Lines, without loss."""

import argparse
import sys
from collections.abc import Iterable
from contextlib import closing
from itertools import chain

from viewer.cli import arguments
from viewer.cli.common import Watcher, add_where, closing_status, interruptibly, open_checked
from viewer.cli.main import DAMAGE, say
from viewer.cli.progress import progress_bar
from viewer.core.errors import UsageError
from viewer.dataset.dataset import ShardSet
from viewer.dataset.row_set import Choice, picks
from viewer.tasks.export.json_lines import RowPrinter


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_paths(parser)
    arguments.add_records(parser)
    parser.add_argument(
        "--feature", action="append", metavar="NAME", help="only this feature; may be repeated"
    )
    parser.add_argument("--raw", action="store_true", help="print payloads undecoded")
    add_where(parser)
    parser.add_argument("--order-by", metavar="SQL", help="sort, as in: score DESC")
    parser.add_argument(
        "--follow", action="store_true", help="go on printing records as they are written"
    )
    arguments.add_deep(parser)
    arguments.add_ignore_checksums(parser)


def run(options: argparse.Namespace) -> int:
    if options.follow and (options.order_by or options.deep):
        raise UsageError("--follow has no end to sort or check up to: drop --order-by and --deep.")
    dataset = open_checked(options)
    printer = RowPrinter(options.feature, options.raw)
    if options.follow:
        from viewer.cli.follow import follow

        follow(dataset, printer, options.where, options.records)
    elif options.where is None and options.order_by is None:
        with progress_bar("Reading", lambda: dataset.progress, shown=not sys.stdout.isatty()):
            for pick in picks(dataset, Choice(records=options.records)):
                _write(printer.lines(dataset, pick))
    else:
        interruptibly(lambda: _print_chosen(dataset, printer, options))
    status = closing_status(dataset, options.records, options.feature)
    for name in printer.never_seen:
        say(f"None of these records has a feature called {name!r}.")
    if printer.undecoded:
        say(f'{printer.undecoded:,} of the records did not decode; each says why under "error".')
    return max(status, DAMAGE * bool(printer.undecoded))


def _print_chosen(dataset: ShardSet, printer: RowPrinter, options: argparse.Namespace) -> None:
    from viewer.tasks.query.sorted_lines import chosen_lines

    asked = (options.where, options.order_by, options.records)
    with (
        Watcher("Reading") as watcher,
        closing(chosen_lines(dataset, printer.lines, *asked, watcher)) as lines,
    ):
        if (first := next(lines, None)) is None:
            printer.never_seen.clear()
            return
        if sys.stdout.isatty():
            watcher.close()
        _write(chain([first], lines))


def _write(chunks: Iterable[bytes]) -> None:
    sys.stdout.buffer.writelines(chunks)
    if sys.stdout.isatty():
        sys.stdout.flush()
