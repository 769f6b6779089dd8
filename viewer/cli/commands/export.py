"""Write the chosen intact records. OUT's ending picks the form.

It may be the source's own (payloads byte for byte), .jsonl, .csv or .parquet, and .gz after it
compresses. A name without an ending is a folder, which gets the images and a manifest.
With --shards, OUT is a folder that gets each split in the source's format, and the sidecars.
"""

import argparse

from viewer.cli import arguments
from viewer.cli.common import (
    Watcher,
    add_where,
    check_deeply,
    closing_status,
    index_with_progress,
    interruptibly,
    open_dataset,
)
from viewer.cli.main import DAMAGE, say
from viewer.core.formatting import printable
from viewer.dataset.row_set import Choice
from viewer.tasks.export.outgoing import faulty_keys
from viewer.tasks.export.run import check_output, export
from viewer.tasks.export.targets import form_of
from viewer.tasks.query.search import choose


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_paths(parser)
    parser.add_argument(
        "-o", "--output", required=True, metavar="OUT", help="a path, or an s3:// or gs:// URL"
    )
    arguments.add_records(parser)
    add_where(parser)
    parser.add_argument(
        "--feature", action="append", metavar="NAME", help="only this feature; may be repeated"
    )
    parser.add_argument(
        "--order-by", metavar="SQL", help="sort, as in: score DESC; hash(_record) shuffles"
    )
    parser.add_argument("--shards", type=int, metavar="N", help="write N shards for each split")
    parser.add_argument(
        "--deep", action="store_true", help="check the content, and leave out records with an error"
    )
    parser.add_argument(
        "--no-edits", action="store_true", help="write edited records as they are stored"
    )
    parser.add_argument("--force", action="store_true", help="replace OUT if it exists")
    arguments.add_ignore_checksums(parser)
    arguments.add_scheduler(parser)


def run(options: argparse.Namespace) -> int:
    dataset = open_dataset(options)
    form = form_of(options.output, dataset, options.shards is not None)
    check_output(options.output, form, dataset, options.force)
    if options.deep:
        index_with_progress(dataset)
        check_deeply(dataset)
    choice = Choice(records=options.records)
    if options.where is not None:
        with Watcher("Filtering") as watcher:
            choice = interruptibly(lambda: choose(dataset, options.where, options.records, watcher))
    with Watcher("Writing") as watcher:
        asked = (dataset, options.output, form, choice, options.feature, options.force, watcher)
        faulty = faulty_keys(dataset.shards) if options.deep else None
        done = interruptibly(
            lambda: export(*asked, options.order_by, options.shards, faulty, not options.no_edits)
        )
    print(printable(done.summary))
    for remark in done.remarks:
        say(remark)
    return max(
        closing_status(dataset, options.records, options.feature), DAMAGE * bool(done.undecoded)
    )
