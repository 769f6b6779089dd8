"""Write every intact record, or every complete array row, to a new file, and list the rest.

If PATH names several files, OUT is a folder, and gets a repaired copy of each damaged one.
"""

import argparse

from viewer.cli import arguments
from viewer.cli.common import check_deeply, index_with_progress, open_dataset, report_failures
from viewer.cli.main import DAMAGE, DONE, FAILED, say
from viewer.cli.progress import progress_bar
from viewer.core.errors import UsageError
from viewer.core.formatting import counted, printable
from viewer.tasks.check.standing import error_count
from viewer.tasks.output import check_target
from viewer.tasks.repair.files import needs_repair, source_files
from viewer.tasks.repair.outcome import Repaired
from viewer.tasks.repair.run import repair_files


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs=1, metavar="PATH", help="a file, or a set of shards")
    parser.add_argument("-o", "--output", required=True, metavar="OUT", help="where to write")
    parser.add_argument("--force", action="store_true", help="replace OUT if it exists")
    parser.add_argument(
        "--deep", action="store_true", help="also drop records in which a deep check finds an error"
    )
    parser.add_argument(
        "--restore",
        action="store_true",
        help="also undo what can be proven: a flipped bit, or a transfer in text mode",
    )
    arguments.add_ignore_checksums(parser)
    arguments.add_array_layout(parser)


def run(options: argparse.Namespace) -> int:
    dataset = open_dataset(options)
    if all(one.spec.listing and not one.spec.whole for one in dataset.shards):
        raise UsageError(
            "Loose files have nothing that a repair could mend. To copy the sound ones, use "
            "`recordscope export --deep` with a folder as OUT."
        )
    count = sum(shard.file_count for shard in dataset.shards)
    several = count > 1
    if not several:
        check_target(options.output, dataset, options.force)
    index_with_progress(dataset)
    if options.deep:
        check_deeply(dataset)
    every_file = source_files(dataset)
    files = [file for file in every_file if not several or needs_repair(file, options.deep)]
    done = [0.0]
    with progress_bar("Writing", lambda: done[-1]):
        how = (several, options.force, options.deep, done.append, options.restore)
        outcomes = repair_files(dataset, files, options.output, *how)
    for outcome in outcomes:
        if isinstance(outcome, Repaired):
            print(*map(printable, outcome.lines()), sep="\n")
        else:
            say(outcome.reason)
    if others := count - len(files):
        print(f"Not copied: {counted(others, 'file')} in which a repair would mend nothing.")
        if not files and error_count(dataset):
            say("What is wrong here needs the files fetched again; `recordscope check` says which.")
    if report_failures(dataset):
        return FAILED
    lost = any(not isinstance(one, Repaired) or one.dropped for one in outcomes)
    return DAMAGE if lost or error_count(dataset) else DONE
