"""Run one SELECT, in DuckDB's SQL, over the table `records`.

It prints a table on a terminal, and JSON Lines otherwise.
"""

import argparse
import sys
from decimal import Decimal
from itertools import chain

from viewer.cli import arguments
from viewer.cli.common import Watcher, closing_status, interruptibly, open_checked
from viewer.cli.main import say
from viewer.cli.text_table import table_lines
from viewer.dataset.dataset import ShardSet
from viewer.tasks.export.json_lines import dumps, plain_cell
from viewer.tasks.query.select import QueryResult, select

_WIDEST = 60


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("query", metavar="QUERY", help="such as: SELECT count(*) FROM records")
    arguments.add_paths(parser)
    parser.add_argument("--json", action="store_true", help="print JSON Lines on a terminal too")
    arguments.add_deep(parser)
    arguments.add_ignore_checksums(parser)


def run(options: argparse.Namespace) -> int:
    dataset = open_checked(options)
    interruptibly(lambda: _print_answer(dataset, options))
    return closing_status(dataset)


def _print_answer(dataset: ShardSet, options: argparse.Namespace) -> None:
    with Watcher("Reading") as watcher, select(dataset, options.query, watcher) as answer:
        watcher.close()
        for note in answer.notes:
            say(note)
        if sys.stdout.isatty() and not options.json:
            _print_table(answer)
        else:
            for row in answer.rows:
                print(dumps(dict(zip(answer.names, map(plain_cell, row), strict=True))))


def _print_table(answer: QueryResult) -> None:
    first = next(answer.rows, None)
    numbers = [isinstance(cell, int | float | Decimal) for cell in first or answer.names]
    rows = ([_text(cell) for cell in row] for row in chain([first] if first else [], answer.rows))
    for line in table_lines(answer.names, rows, numbers, _WIDEST):
        print(line)


def _text(cell: object) -> str:
    plain = plain_cell(cell)
    return "NULL" if plain is None else plain if isinstance(plain, str) else dumps(plain)
