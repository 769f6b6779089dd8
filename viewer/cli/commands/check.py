"""Verify framing, checksums, compression, sidecars and the set of shards."""

import argparse
import shutil
import sys

from viewer.cli import arguments
from viewer.cli.common import check_deeply, index_with_progress, open_dataset, report_failures
from viewer.cli.main import DAMAGE, DONE, FAILED, say
from viewer.core.formatting import printable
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
    arguments.add_scheduler(parser)


def run(options: argparse.Namespace) -> int:
    dataset = open_dataset(options)
    if options.report is not None:
        check_target(options.report, dataset, options.force)
    index_with_progress(dataset)
    if options.deep:
        check_deeply(dataset)
    if options.json:
        sys.stdout.writelines(report.as_json(dataset, options.deep))
    else:
        width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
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
