"""Copies loose files into a new tree, which opens with the same labels and splits."""

import csv
import os
import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from viewer.content.saving import spreadsheet_text
from viewer.core.cancel import check_cancelled
from viewer.core.errors import ReadError, UsageError
from viewer.dataset.dataset import ShardSet
from viewer.dataset.row_set import Pick, first_number
from viewer.dataset.tables.media_files import LABEL, PATH, MediaBlock
from viewer.tasks.export.images import DEVICES, MANIFEST
from viewer.tasks.export.outgoing import Exported
from viewer.tasks.output import output_folder

# It would take some of these for a folder, a device or a hidden stream, and drop a last dot.
_UNFIT_ON_WINDOWS = re.compile(rf'[<>:"\\|?*\0-\x1f]|[. ]$|^({DEVICES}) *(\.|$)', re.I)


def _place(block: MediaBlock, row: int) -> PurePosixPath:
    """An edited label is another folder."""
    table, number = block.table, block.first_row + row
    inner = PurePosixPath(table.names[number])
    if row in block.labels:
        inner = inner.parent.parent / block.labels[row].decode() / inner.name
    place = table.listing.shown_as / inner
    if place.is_absolute() or ".." in place.parts:  # a server may list any name
        raise UsageError(f"Nothing was written: {place} would lie outside the folder.")
    if os.name == "nt" and any(map(_UNFIT_ON_WINDOWS.search, place.parts)):
        raise UsageError(f"Nothing was written: Windows allows no file to be named {place}.")
    return place


def copy_files(dataset: ShardSet, picks: Iterable[Pick], outcome: Exported, force: bool) -> None:
    # The splits of several folders that were opened together are told apart by their names.
    tops = {
        one.path.replace(os.sep, "/").removesuffix(one.spec.listing.shown_as)
        for one in dataset.shards
        if one.spec.listing
    }
    renamed = 0
    with (
        output_folder(outcome.target, dataset, force) as root,
        (root / MANIFEST).open("w", encoding="utf-8", errors="backslashreplace", newline="") as out,
    ):
        manifest = csv.writer(out)
        manifest.writerow(["_image", "_record", "_feature", LABEL, PATH])
        for block, rows in picks:
            assert isinstance(block, MediaBlock)
            table, first = block.table, first_number(dataset, block.shard)
            apart = len(tops) > 1 and not table.listing.shown_as
            folder = root / dataset.shards[block.shard].spec.split if apart else root
            for row in rows.tolist():
                check_cancelled()
                number, path = block.first_row + row, folder / _place(block, row)
                renamed += os.path.lexists(path)
                while os.path.lexists(path):
                    path = path.with_stem(f"{path.stem}-{first + number}")
                _write(path, block, number)
                label = block.labels[row].decode() if row in block.labels else table.label(number)
                place, *texts = map(
                    spreadsheet_text,
                    (
                        path.relative_to(root).as_posix(),
                        table.kind(number),
                        label,
                        table.path(number),
                    ),
                )
                manifest.writerow([place, first + number, *texts])
    if renamed:
        outcome.remarks.append(f"{renamed:,} of the names were taken, and got the record's number.")


def _write(path: Path, block: MediaBlock, number: int) -> None:
    try:
        data = block.table.read(number)
    except ReadError as error:
        raise ReadError(f"Nothing was written. {block.table.path(number)}: {error}") from error
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
