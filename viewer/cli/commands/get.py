"""Save one feature of one record: to OUT.npy as an array, to any other name as it is stored."""

import argparse
import sys
from contextlib import nullcontext
from difflib import get_close_matches

from viewer.cli import arguments
from viewer.cli.common import closing_status, index_with_progress, open_checked
from viewer.cli.main import DAMAGE, FAILED, say
from viewer.content import saving
from viewer.content.arrays.ragged import lengths_name, row_lengths
from viewer.content.interpreter import Interpreter
from viewer.content.model import MESSAGE
from viewer.content.record_content import Reading
from viewer.content.value_view import Focus, Position
from viewer.core.errors import DecodeError, UsageError
from viewer.core.formatting import counted
from viewer.tasks.output import check_target, output_file

_ALL, _STDOUT = "all", "-"
_NO_ARRAY = "`all` takes an array of one file, such as NPY or NPZ. Give a record's number."


def _record(text: str) -> int | None:
    return None if text == _ALL else arguments.record_number(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs=1, metavar="PATH", help=arguments.PATH_HELP)
    parser.add_argument(
        "record", type=_record, metavar="RECORD", help="a number, or `all` for a whole array"
    )
    parser.add_argument("feature", metavar="FEATURE", help="NAME, or NAME/FIELD within a message")
    parser.add_argument("-o", "--output", required=True, metavar="OUT", help="a file, or -")
    parser.add_argument(
        "--as", dest="form", choices=saving.FORMS, help="write this, whatever OUT is called"
    )
    parser.add_argument(
        "--item", type=arguments.record_number, metavar="N", help="only this frame or string"
    )
    parser.add_argument(
        "--overlays",
        action="store_true",
        help="write a PNG with boxes, keypoints and mask drawn in",
    )
    parser.add_argument("--force", action="store_true", help="replace OUT if it exists")
    arguments.add_deep(parser)
    arguments.add_ignore_checksums(parser)
    arguments.add_array_layout(parser)
    arguments.add_schema(parser)
    arguments.add_tokenizer(parser)


def run(options: argparse.Namespace) -> int:
    dataset, target = open_checked(options), options.output
    if target != _STDOUT:
        check_target(target, dataset, options.force)
    form = options.form or (saving.NPY if target.lower().endswith(".npy") else saving.STORED)
    if options.overlays:
        if options.form not in (None, saving.PNG):
            raise UsageError("--overlays writes a PNG. Leave out --as.")
        form = saving.PNG
    if options.record is None and dataset.shards[0].open().container:
        raise UsageError(_NO_ARRAY)  # whatever damage its records have
    interpreter = Interpreter(dataset)
    span = (0, None) if options.record is None else (options.record, options.record + 1)
    try:
        reading = _reading(interpreter, options.record, options.feature)
        focus = _focus(interpreter, reading, options.feature, options.item, form)
        piped = nullcontext(sys.stdout.buffer)
        with piped if target == _STDOUT else output_file(target, dataset, options.force) as out:
            if options.overlays:
                faults = saving.write_overlaid_png(focus, out)
            else:
                faults = saving.write_value(focus, form, out, options.item is not None)
    except (UsageError, DecodeError) as error:
        status = closing_status(dataset, span, [options.feature])
        say(str(error))
        return status or (DAMAGE if isinstance(error, DecodeError) else FAILED)
    for message in dict.fromkeys([*interpreter.notes, *faults, *_remarks(focus, form, options)]):
        say(message)
    return max(closing_status(dataset, span, [options.feature]), DAMAGE * bool(faults))


def _reading(interpreter: Interpreter, number: int | None, feature: str) -> Reading:
    dataset = interpreter.dataset
    if number is not None:
        record = dataset.record_number(number)
        if record is None:
            raise UsageError(f"There is no record {number}: the data has {dataset.rows:,}, from 0.")
        return interpreter.reading(record)
    if dataset.shards[0].open().named_arrays:  # as in a checkpoint, of which one file has it
        holders = [one for one in dataset.shards if feature in one.open().named_arrays]
        if len(holders) > 1:
            raise UsageError(f"{len(holders):,} of these files have {feature}. Name one of them.")
        index_with_progress(dataset)
        return interpreter.whole_reading((holders or dataset.shards)[0])
    shard = dataset.shards[0]
    if len(dataset.shards) != 1 or not shard.open().parts:
        raise UsageError(_NO_ARRAY)
    if shard.schema and feature in shard.schema.features and feature not in shard.table.arrays:
        raise UsageError(f"The values of {feature} form no one array. Give a record's number.")
    index_with_progress(dataset)
    return interpreter.whole_reading(shard)


def _focus(
    interpreter: Interpreter, reading: Reading, name: str, item: int | None, form: str
) -> Focus:
    part = "" if form == saving.STORED else None
    if name not in reading.features:
        name, part = _inside(reading, name)
    focus = Focus(interpreter, reading, name, Position(part, item or 0))
    content = focus.content
    count = len(content.strings) if form == saving.STORED else content.item_count
    if item is not None and item >= max(count, 1):
        raise UsageError(f"There is no item {item}: the value has {max(count, 1):,}, from 0.")
    return focus


def _inside(reading: Reading, path: str) -> tuple[str, str]:
    names = list(reading.features)
    for name in reading.features:
        if path.startswith(f"{name}/") and reading.content(name).kind == MESSAGE:
            parts = reading.parts(name)
            if (part := path[len(name) + 1 :]) in parts:
                return name, part
            names = [f"{name}/{one}" for one in parts]
    near = get_close_matches(path, names, 1)
    advice = f"Did you mean {near[0]!r}?" if near else f"It has: {', '.join(names[:20]) or 'none'}."
    raise UsageError(f"The record has no feature called {path!r}. {advice}")


def _remarks(focus: Focus, form: str, options: argparse.Namespace) -> list[str]:
    """Say where the file may not be what its name suggests."""
    content, remarks = focus.content, list[str]()
    if options.overlays:
        found = focus.overlays()
        remarks += found.notes
        if not (found.boxes or found.points or found.mask):
            remarks.append("The record has no boxes, keypoints or mask for this picture.")
    if form == saving.STORED:
        ending = options.output.lower().rpartition(".")[2]
        if ending in (saving.PNG, saving.CSV) and ending != saving.stored_ending(content):
            remarks.append(f"The stored bytes were written; `--as {ending}` converts them.")
        if len(content.strings) > 1 and options.item is None:
            joined = counted(len(content.strings), "value")
            remarks.append(f"{joined} were written one after another; --item N takes one.")
    elif form != saving.NPY and content.item_count:
        if focus.slicing.sliding:
            remarks.append(f"Only the slice {focus.slicing.label} was written; NPY takes all.")
        if content.item_count > 1 and options.item is None:
            remarks.append(f"The first of {content.item_count:,} was written; --item N picks one.")
    elif form == saving.NPY and options.item is None and (lengths := _lost_rows(focus)):
        remarks.append(f"The values were written flat; {lengths} says where each row ends.")
    return remarks


def _lost_rows(focus: Focus) -> str | None:
    """TFDS stores a ragged value as flat values, beside the row lengths of each level."""
    content, levels = focus.content, row_lengths(focus.reading.features, focus.name)
    if not levels:
        return None
    names = [lengths_name(focus.name, level) for level in range(len(levels))]
    whole = (len(levels[0]), *(one[0] if len(set(one)) == 1 else -1 for one in levels))
    shape = content.array.shape if content.array is not None else ()
    return None if shape[: len(whole)] == whole else " with ".join(names)
