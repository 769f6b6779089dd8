"""List the groups of records that are copies of each other, and the splits that each spans."""

import argparse
import json

from viewer.cli import arguments
from viewer.cli.common import Watcher, open_dataset, report_failures
from viewer.cli.main import DONE, FAILED, say
from viewer.core.formatting import printable
from viewer.tasks.audit.duplicates import find_duplicates


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_paths(parser)
    parser.add_argument(
        "--feature",
        action="append",
        default=[],
        metavar="NAME",
        help="compare this; may be repeated. By default the main picture, or else the whole record",
    )
    parser.add_argument(
        "--near",
        action="store_true",
        help="also pictures that were re-encoded, resized, brightened, greyed, cropped or mirrored",
    )
    parser.add_argument("--json", action="store_true", help="print the groups as JSON")
    arguments.add_ignore_checksums(parser)
    arguments.add_scheduler(parser)


def run(options: argparse.Namespace) -> int:
    dataset = open_dataset(options)
    with Watcher("Comparing") as report:
        found = find_duplicates(dataset, options.feature, options.near, report=report)
    if options.json:
        print(json.dumps(found.plain()))
    else:
        for group in found.plain_groups():
            kind, records = "exact" if group["exact"] else "near", map(str, group["records"])
            if "features" in group:
                records = map("{}[{}]".format, group["features"], group["records"])
            print(printable(f"{kind:<5}  {' and '.join(group['splits'])}: {', '.join(records)}"))
        print(printable(found.sentence))
    for note in found.notes:
        say(note)
    return FAILED if report_failures(dataset) else DONE
