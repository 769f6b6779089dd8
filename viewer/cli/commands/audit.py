"""Run the deep check, measure the pictures, find duplicates and count classes, in one read."""

import argparse
import json
from collections.abc import Iterator

from viewer.cli import arguments
from viewer.cli.common import Watcher, open_dataset, report_failures
from viewer.cli.main import DAMAGE, DONE, FAILED, say
from viewer.core.formatting import counted, printable
from viewer.tasks.audit.lines import DUPLICATES, LEAKS, Line
from viewer.tasks.audit.passages import passages
from viewer.tasks.audit.run import audit
from viewer.tasks.check.standing import error_count
from viewer.tasks.check.web_page import write_html
from viewer.tasks.output import check_target

_PARTS_SHOWN = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_paths(parser)
    parser.add_argument("--json", action="store_true", help="print the summary as JSON")
    arguments.add_report(parser)
    arguments.add_ignore_checksums(parser)
    arguments.add_scheduler(parser)


def run(options: argparse.Namespace) -> int:
    dataset = open_dataset(options)
    if options.report is not None:
        check_target(options.report, dataset, options.force)
    with Watcher("Auditing") as report:
        summary = audit(dataset, report=report)
    if options.json:
        print(json.dumps(summary.plain()))
    else:
        print(f"Audited {counted(summary.duplicates.records, 'record')}.")
        for line in summary.lines:
            print(printable(f"{line.level:<8} {line.text}"))
            for detail in _details(line):
                print(printable(f"{'':<11}{detail}"))
    for note in summary.notes:
        say(note)
    if options.report is not None:
        write_html(options.report, dataset, options.force, True, passages(dataset, summary))
        say(f"Wrote the report {options.report}.")
    if report_failures(dataset):
        return FAILED
    return DAMAGE if error_count(dataset) else DONE


def _details(line: Line) -> Iterator[str]:
    if line.records:
        more = ", …" * (line.count > len(line.records))
        yield f"records: {', '.join(map(str, line.records))}{more}"
    if line.parts:
        parts = [f"{part.text}: {part.count:,}" for part in line.parts[:_PARTS_SHOWN]]
        yield ", ".join(parts) + ", …" * (len(line.parts) > _PARTS_SHOWN)
    elif line.count and line.kind in (LEAKS, DUPLICATES):
        yield "`recordscope duplicates --near` lists the groups"
    elif line.where:
        yield f"where: {line.where}"
