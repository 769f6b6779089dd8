"""Write every intact record, or every complete array row, to a new file, and list the rest.

If PATH names several files, OUT is a folder, and gets a repaired copy of each damaged one.
"""

import argparse
from collections.abc import Iterable

from viewer.cli import arguments
from viewer.cli.check import check_deeply
from viewer.cli.commands import DAMAGE, DONE, FAILED, say
from viewer.cli.opening import index_with_progress, open_dataset, report_failures
from viewer.cli.progress import progress_bar
from viewer.core.wording import counted, printable
from viewer.tasks import repair, report
from viewer.tasks.output import check_target


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs=1, metavar="PATH", help="a file, or a set of shards")
    parser.add_argument("-o", "--output", required=True, metavar="OUT", help="where to write")
    parser.add_argument("--force", action="store_true", help="replace OUT if it exists")
    parser.add_argument(
        "--deep", action="store_true", help="also drop records in which a deep check finds an error"
    )
    arguments.add_ignore_checksums(parser)


def run(options: argparse.Namespace) -> int:
    dataset = open_dataset(options)
    files = repair.source_files(dataset)
    if len(files) == 1:
        check_target(options.output, dataset, options.force)
    index_with_progress(dataset)
    if options.deep:
        check_deeply(dataset)
    done = [0.0]
    how = (options.output, options.force, options.deep, done.append)
    outcomes: Iterable[repair.Repaired | repair.NothingIntactError]
    with progress_bar("Writing", lambda: done[-1]):
        if len(files) > 1:
            damaged = [file for file in files if repair.needs_repair(file, options.deep)]
            outcomes = list(repair.repair_into(dataset, damaged, *how))
        else:
            try:
                outcomes = [repair.repair(dataset, files[0], *how)]
            except repair.NothingIntactError as error:
                outcomes = [error]
    lost = False
    for outcome in outcomes:
        if isinstance(outcome, repair.Repaired):
            print(*map(printable, outcome.lines()), sep="\n")
            lost |= outcome.dropped > 0
        else:
            say(str(outcome))
            lost = True
    if len(files) > 1 and len(damaged) < len(files):
        others = counted(len(files) - len(damaged), "file")
        print(f"Not copied: {others} in which a repair would mend nothing.")
    if report_failures(dataset):
        return FAILED
    return DAMAGE if lost or report.error_count(dataset) else DONE
