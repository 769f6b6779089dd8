"""Tag, note or edit records. The files never change: `export` writes a copy with the edits.

SQL sees the marks as _tags, _note and _edited. Without a change to make, this counts the marks.
"""

import argparse

from viewer.cli import arguments
from viewer.cli.common import (
    Watcher,
    add_where,
    interruptibly,
    open_checked,
    report_failures,
)
from viewer.cli.main import DONE, FAILED, say
from viewer.core.errors import UsageError
from viewer.core.formatting import counted, printable
from viewer.dataset.dataset import ShardSet
from viewer.table.marks.mark import Change
from viewer.table.marks.store import find_moved, forget_lost, marks_paths, read_marks
from viewer.tasks.marking import mark_chosen


def _edit(text: str) -> tuple[str, str]:
    feature, equals, value = text.partition("=")
    if not (feature and equals):
        raise argparse.ArgumentTypeError(f"{text!r} is not FEATURE=JSON, as in: label=3")
    return feature, value


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_paths(parser)
    arguments.add_records(parser)
    parser.set_defaults(records=None)
    add_where(parser)
    for flag, metavar, kind, text in (
        ("--tag", "T", str, "give this tag; the window's Reject gives `rejected`"),
        ("--untag", "T", str, "take this tag away"),
        ("--set", "FEATURE=JSON", _edit, "have exports write this value"),
        ("--unset", "FEATURE", str, "drop the edit of this feature"),
    ):
        parser.add_argument(
            flag,
            action="append",
            default=[],
            type=kind,
            metavar=metavar,
            help=f"{text}; repeatable",
        )
    parser.add_argument("--note", metavar="TEXT", help="set the note; an empty one removes it")
    parser.add_argument("--clear", action="store_true", help="remove tags, note and edits")
    parser.add_argument(
        "--forget-lost", action="store_true", help="delete the marks whose records were not found"
    )
    parser.add_argument(
        "--find-moved",
        action="store_true",
        help="read every record, to find marks whose shards were moved and rewritten",
    )
    arguments.add_deep(parser)
    arguments.add_ignore_checksums(parser)


def run(options: argparse.Namespace) -> int:
    edits = (*((name, None) for name in options.unset), *options.set)
    change = Change(tuple(options.tag), tuple(options.untag), options.note, edits, options.clear)
    chosen = options.where is not None or options.records is not None
    if chosen and change == Change():
        raise UsageError("Say what to do with these records: --tag, --untag, --note or --set.")
    if change != Change() and not chosen:
        raise UsageError("Choose the records with --where or --records. All are: --records 0:")
    dataset = open_checked(options)
    if options.find_moved:
        with Watcher("Looking for marks") as watcher:
            print(f"Found the marks of {counted(find_moved(dataset, watcher), 'record')}.")
    if options.forget_lost:
        print(f"Forgot the lost marks of {counted(forget_lost(dataset), 'record')}.")
    if chosen:
        with Watcher("Marking") as watcher:
            asked = dataset, change, options.where, options.records or (0, None), watcher
            count, changed = interruptibly(lambda: mark_chosen(*asked))
        same = f", of which {count - changed:,} did not change" if changed < count else ""
        print(f"Marked {counted(count, 'record')}{same}.")
    else:
        _print_counts(dataset)
    for note in read_marks(dataset).notes:
        say(note)
    return FAILED if report_failures(dataset) else DONE


def _print_counts(dataset: ShardSet) -> None:
    marked = read_marks(dataset)
    print(f"{counted(len(marked.keys), 'record')} with marks.")
    noted = marked.count_where(lambda mark: mark.note)
    counts = [*marked.tags.items(), ("with a note", noted), ("edited", len(marked.edited))]
    for name, count in counts:
        if count:
            print(f"{count:>11,}  {printable(name)}")
    for path in filter(lambda one: one.exists(), marks_paths(dataset)):
        print(printable(f"Kept in {path}"))
