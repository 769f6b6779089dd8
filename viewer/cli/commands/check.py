"""Verify framing, checksums, compression, sidecars and the set of shards."""

import argparse
import os
import sys

from viewer.cli import arguments
from viewer.cli.common import check_deeply, index_with_progress, open_dataset, report_failures
from viewer.cli.main import DAMAGE, DONE, FAILED, say
from viewer.cli.progress import progress_bar
from viewer.core.formatting import printable
from viewer.dataset.dataset import ShardSet
from viewer.tasks.check import report
from viewer.tasks.check.again import check_again
from viewer.tasks.check.standing import error_count
from viewer.tasks.output import check_target


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_paths(parser)
    parser.add_argument(
        "--deep",
        action="store_true",
        help="also decode every record, and check images, boxes, NaN and rare features",
    )
    parser.add_argument(
        "--again",
        action="store_true",
        help="read damaged places once more from the disk, to tell if the machine is at fault",
    )
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    arguments.add_report(parser)
    parser.add_argument(
        "--scheduler",
        metavar="ADDRESS",
        help="do the work on this Dask cluster, whose workers see the files at the same paths",
    )


def run(options: argparse.Namespace) -> int:
    dataset = open_dataset(options)
    if options.report is not None:
        check_target(options.report, dataset, options.force)
    if options.scheduler:
        _check_on_cluster(dataset, options.scheduler, options.deep)
    else:
        index_with_progress(dataset)
        if options.deep:
            check_deeply(dataset)
    if options.json:
        sys.stdout.writelines(report.as_json(dataset, options.deep))
    else:
        width = os.get_terminal_size().columns if sys.stdout.isatty() else None
        sys.stdout.writelines(report.as_text(dataset, options.deep, width))
    if options.again:
        for line in check_again(dataset).lines():
            print(printable(line), file=sys.stderr if options.json else sys.stdout)
    if options.report is not None:
        from viewer.tasks.check.web_page import write_html

        write_html(options.report, dataset, options.force, options.deep)
        say(f"Wrote the report {options.report}.")
    if report_failures(dataset):
        return FAILED
    return DAMAGE if error_count(dataset) else DONE


def _check_on_cluster(dataset: ShardSet, address: str, deep: bool) -> None:
    from viewer.dataset.index.in_worker import index_on
    from viewer.workers.cluster import cluster

    with cluster(address, say) as executor:
        with progress_bar("Verifying", lambda: dataset.progress):
            index_on(executor, dataset)
        if deep:
            check_deeply(dataset, executor)
