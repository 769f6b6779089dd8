"""Verify framing, checksums, compression, sidecars and the set of shards."""

import argparse
import sys

from viewer.cli import arguments
from viewer.cli.commands import DAMAGE, DONE, FAILED
from viewer.cli.opening import index_with_progress, open_dataset, report_failures
from viewer.tasks import report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_paths(parser)
    parser.add_argument("--json", action="store_true", help="print the report as JSON")


def run(options: argparse.Namespace) -> int:
    dataset = open_dataset(options)
    index_with_progress(dataset)
    sys.stdout.writelines(report.as_json(dataset) if options.json else report.as_text(dataset))
    if report_failures(dataset):
        return FAILED
    return DAMAGE if report.error_count(dataset) else DONE
