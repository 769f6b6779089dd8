"""A folder of images, with a manifest that holds each one's record and its short features."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from viewer.content.arrays.slicing import is_picture
from viewer.content.images.headers import image_format
from viewer.content.interpreter import Interpreter
from viewer.content.media.signatures import media_format
from viewer.content.model import IMAGE
from viewer.content.record_content import Reading
from viewer.content.saving import PNG, image_ending, spreadsheet_text, write_value
from viewer.content.value_view import Focus, Position
from viewer.core.cancel import check_cancelled
from viewer.core.errors import DecodeError, UnsupportedError, UsageError
from viewer.core.formatting import counted
from viewer.dataset.columns import flatten
from viewer.dataset.dataset import ShardSet
from viewer.dataset.record import StoredRecord
from viewer.dataset.roles import Role, role_of
from viewer.dataset.schema import Schema
from viewer.tasks.export.json_lines import dumps, plain_value
from viewer.tasks.export.outgoing import Exported
from viewer.tasks.output import output_folder

MANIFEST = "manifest.csv"
_OWN_COLUMNS = ("_image", "_record", "_feature")
_MOST_VALUES = 128  # a longer list stays out of the manifest
DEVICES = r"con|prn|aux|nul|(com|lpt)\d"  # names that Windows keeps for itself


def safe_name(text: str) -> str:
    """Letters, digits, - and _ alone, so that no name can leave its folder."""
    name = re.sub(r"[^\w-]+", "_", text)[:48].strip("_-")
    return f"{name}_" if re.fullmatch(DEVICES, name, re.I) else name


def _given_name(record: StoredRecord) -> str:
    """The stem of the file name that a record carries, if it does."""
    names = [name for name in record if Role.FILE_NAME in role_of(name)]
    for value in record.readable(names)[0].values():
        if isinstance(value, list) and len(value) == 1:
            last = re.split(r"[/\\]", value[0][-400:].decode(errors="ignore"))[-1]
            return safe_name(last.rpartition(".")[0] or last)
    return ""


def _cell(record: StoredRecord, name: str) -> str | None:
    """None, which is written as an empty cell, if the feature does not decode."""
    try:
        items = flatten(record[name]) if name in record else []
    except DecodeError:
        return None
    if isinstance(items, np.ndarray) and len(items) == 1:
        return str(items[0])
    plain = plain_value(items)
    assert isinstance(plain, list)
    if len(plain) == 1 and isinstance(plain[0], str):
        return spreadsheet_text(plain[0])
    return dumps(plain) if plain else ""


class _Folder:
    def __init__(self, root: Path, dataset: ShardSet, features: Sequence[str] | None) -> None:
        self._root, self._features = root, features
        self._interpreter = Interpreter(dataset)
        self._folders: dict[str, str] = {}
        self.failed = 0

    def _folder_for(self, feature: str) -> str:
        if feature not in self._folders:
            name = safe_name(feature) or "images"
            while name.casefold() in map(str.casefold, self._folders.values()):
                name += "_"
            (self._root / name).mkdir()
            self._folders[feature] = name
        return self._folders[feature]

    def _pictures(self, record: StoredRecord, reading: Reading) -> list[str]:
        """Every encoded image; failing that, the array that the window would show as one."""
        if self._features is not None:
            return [name for name in self._features if name in reading.features]
        images = [name for name in record if reading.content(name).kind == IMAGE]
        # A video is a file a frame, which has to be asked for by name.
        videos = [name for name in images if media_format(reading.content(name).strings[0])]
        if encoded := set(images) - set(videos):
            return sorted(encoded)
        telling = self._interpreter.most_telling(record)
        return [] if telling is None or telling in videos else [telling]

    def write(self, number: int, record: StoredRecord) -> Iterator[tuple[str, str]]:
        """Yield each file's path within the folder, and its feature."""
        reading = self._interpreter.reading(record)
        stem = "-".join(filter(None, [f"{number:08d}", _given_name(record)]))
        for feature in self._pictures(record, reading):
            content = Focus(self._interpreter, reading, feature, Position()).content
            formats = [image_format(data) for data in content.strings]
            if not any(formats) and not is_picture(content):
                continue
            count = len(formats) if any(formats) else content.item_count
            for item in range(count):
                check_cancelled()
                stored = formats[item] if any(formats) else None
                name = f"{stem}-{item}" if count > 1 else stem
                path = f"{self._folder_for(feature)}/{name}.{image_ending(stored or 'PNG')}"
                try:
                    with (self._root / path).open("xb") as out:
                        if stored:
                            out.write(content.strings[item])
                        else:
                            focus = Focus(self._interpreter, reading, feature, Position(item=item))
                            write_value(focus, PNG, out, one_item=True)
                except (DecodeError, UnsupportedError, UsageError):
                    (self._root / path).unlink()
                    self.failed += 1
                else:
                    yield path, feature


def write_images(
    dataset: ShardSet,
    records: Iterable[tuple[int, StoredRecord]],
    schema: Schema,
    features: Sequence[str] | None,
    outcome: Exported,
    force: bool,
) -> None:
    """Encoded images keep their bytes; raw pixels become PNG."""
    short = sorted(
        name
        for name, known in schema.features.items()
        if not known.binary and known.max_count <= _MOST_VALUES
    )
    written = without = plain = 0
    with (
        output_folder(outcome.target, dataset, force) as root,
        (root / MANIFEST).open("w", encoding="utf-8", errors="backslashreplace", newline="") as out,
    ):
        folder, manifest = _Folder(root, dataset, features), csv.writer(out)
        manifest.writerow([*_OWN_COLUMNS, *map(spreadsheet_text, short)])
        for number, record in records:
            failed, files = folder.failed, list(folder.write(number, record))
            cells = [_cell(record, name) for name in short] if files else []
            manifest.writerows([path, number, spreadsheet_text(one), *cells] for path, one in files)
            written, without = written + len(files), without + (not files)
            undecoded = bool(record.error or None in cells or folder.failed > failed)
            outcome.undecoded += undecoded
            plain += not (files or undecoded)
        if without and not written:
            raise UsageError(
                "These records hold no images, so no folder was written. To write a file, end "
                "its name in .jsonl, .csv, .parquet or the source's own ending."
            )
    outcome.images, outcome.records = written, outcome.records - without
    if plain:
        outcome.notes.append(f"{counted(plain, 'other record')} had no image to write.")
    if folder.failed:
        outcome.notes.append(f"{counted(folder.failed, 'image')} did not decode.")
