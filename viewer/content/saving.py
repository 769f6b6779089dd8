"""Writes one value: as it is stored, or as NPY, PNG or CSV."""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from math import prod
from typing import Any, BinaryIO

import numpy as np

from viewer.content.arrays.memory import MemoryArray, chunks, is_numeric
from viewer.content.arrays.slicing import read_plane
from viewer.content.images.colours import CLASSES
from viewer.content.images.render import Display, render
from viewer.content.media.signatures import media_format
from viewer.content.model import BYTES, IMAGE, JSON, MESSAGE, TEXT, Content, Item, array_content
from viewer.content.value_view import Focus
from viewer.core.cancel import check_cancelled
from viewer.core.errors import UsageError
from viewer.core.limits import MAX_PIXELS
from viewer.core.values import Array, NumpyArray, Steps, Value
from viewer.dataset.roles import Role, role_of

STORED, NPY, PNG, CSV = "bytes", "npy", "png", "csv"
FORMS = (STORED, NPY, PNG, CSV)
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_ENDINGS = {"JPEG": "jpg", "TIFF": "tif", TEXT: "txt", JSON: "json", MESSAGE: "pb"}


def spreadsheet_text(text: str) -> str:
    """An apostrophe keeps a spreadsheet from running it as a formula."""
    return f"'{text}" if text.startswith(FORMULA_STARTS) else text


def image_ending(image_format: str) -> str:
    return _ENDINGS.get(image_format, image_format.lower())


def stored_ending(content: Content) -> str:
    """What a file of the stored bytes is best called."""
    if content.strings and (format_name := media_format(content.strings[0])):
        return format_name.lower()
    if content.header and not content.label.endswith("base64"):
        return image_ending(content.header.format)
    return _ENDINGS.get(content.kind, "bin") if content.strings else "bin"


def write_value(
    focus: Focus, form: str, out: BinaryIO, one_item: bool = False, display: Display | None = None
) -> list[str]:
    """Write all of the value, or with `one_item` only the frame or string in view.

    A PNG or CSV of more axes than it has holds the slice in view. Returns the faults met.
    """
    content = focus.content
    numbers = [focus.number] if one_item else list(range(content.item_count))
    if form == STORED:
        value = focus.reading.features[focus.name]
        if one_item and isinstance(value, list | Steps) and len(value) > 1:
            value = [content.strings[focus.position.item]] if content.strings else value
        _write_stored(value, out)
        return []
    if content.fault and (content.kind == BYTES or not content.item_count):
        raise UsageError(f"{content.fault} Only its stored bytes can be saved.")
    if form == NPY:
        value = focus.reading.features[focus.name]
        if content.kind in (TEXT, JSON, BYTES) and not isinstance(value, list | Steps):
            content, numbers = array_content(value), [0]  # one of NumPy's own strings
        steps = () if one_item else _steps_shape(value, content)
        if one_item and content.strings and not content.item_count:
            content = replace(content, strings=[content.strings[focus.position.item]])
        faults = _write_npy(content, numbers, steps, _is_photograph(focus), out)
    elif form == PNG:
        faults = _write_png(focus, display, out)
    else:
        faults = _write_csv(focus, out)
    return [fault for fault in (content.fault, *faults) if fault]


def _write_stored(value: Value, out: BinaryIO) -> None:
    if isinstance(value, list):
        out.writelines(value)
    elif isinstance(value, Steps):
        for step in value:
            _write_stored(step, out)
    else:
        array = value if isinstance(value, Array) else MemoryArray(value)
        rows = tuple(map(range, (array.readable_rows, *array.shape[1:]))) if array.ndim else ()
        out.writelines(chunk.tobytes() for chunk in chunks(array, rows))


def _is_photograph(focus: Focus) -> bool:
    """Its palette only compresses its colours. Any other palette image holds class ids."""
    named = Role.PICTURE in role_of(focus.name)
    return named and focus.reading.default_map(focus.name) != CLASSES


def _pixels(item: Item, coloured: bool) -> Array:
    if item.palette is None or not coloured:
        return item.array
    channels = 3 if item.palette[:, 3].min() == 255 else 4
    return MemoryArray(item.palette[:, :channels][item.array[()]])


def _steps_shape(value: Value, content: Content) -> tuple[int, ...]:
    """Steps by strings, where a step has several: the content has them all in one list."""
    if content.clips:
        return (content.item_count,)
    if not isinstance(value, Steps) or not content.strings:
        return ()
    counts = {len(step) for step in value if isinstance(step, list)}
    if len(counts) > 1:
        raise UsageError(
            f"Its steps hold from {min(counts):,} to {max(counts):,} values, so they make no "
            "array. Save the values one at a time, or export the record as JSON Lines."
        )
    return () if counts == {1} else (len(value), *counts)


def _texts(strings: list[bytes]) -> NumpyArray:
    """NumPy's strings drop the NULs at their end."""
    with suppress(UnicodeDecodeError):
        if not any(one.endswith(b"\0") for one in strings):
            return np.array([one.decode() for one in strings], str)
    raise UsageError("These bytes are neither text nor an array. Save the stored bytes instead.")


def _write_npy(
    content: Content, numbers: list[int], steps: tuple[int, ...], coloured: bool, out: BinaryIO
) -> list[str | None]:
    if content.kind == MESSAGE:
        raise UsageError("A message is no array. Name a field in it, or save its stored bytes.")
    if not content.item_count:
        np.save(out, _texts(content.strings).reshape(steps or len(content.strings)), False)
        return []
    first, faults = _pixels(content.item(numbers[0]), coloured), []
    shape = (
        (len(numbers), *first.shape)
        if len(numbers) > 1 or (steps and content.clips)
        else first.shape
    )
    if steps and shape[:1] == (prod(steps),):
        shape = (*steps, *shape[1:])
    descr = np.lib.format.dtype_to_descr(np.lib.format.drop_metadata(first.dtype))
    np.lib.format.write_array_header_1_0(
        out, {"descr": descr, "fortran_order": False, "shape": shape}
    )
    for number in numbers:
        item = content.item(number)
        if item.lengths is not None:
            raise UsageError("Its steps differ in length, so they make no array. Save it as CSV.")
        array = _pixels(item, coloured)
        if (array.shape, array.dtype) != (first.shape, first.dtype):
            raise UsageError("Its items differ in shape or dtype. Save them one at a time.")
        out.writelines(chunk.tobytes() for chunk in chunks(array))
        faults.append(item.fault)
    return faults


def can_draw(focus: Focus) -> bool:
    return (
        focus.content.numeric and focus.slicing.columns is not None and bool(focus.item.array.size)
    )


def picture_of(focus: Focus, display: Display | None) -> NumpyArray:
    """The slice in view as RGB or RGBA bytes, with every pixel."""
    if not can_draw(focus):
        raise UsageError(f"This value ({focus.content.label}) is no picture.")
    slicing, look = focus.slicing, focus.look
    if slicing.height * slicing.width > MAX_PIXELS:
        raise UsageError(f"The slice has over {MAX_PIXELS:,} pixels. Save it as NPY.")
    if composite := focus.composite():
        return composite.pixels(composite.read(MAX_PIXELS).values)
    plane = read_plane(focus.item, slicing, MAX_PIXELS)
    display = display or Display(look.colour_map, bgr=look.bgr)
    return render(
        plane.values, display, focus.item.palette, focus.reading.default_map(focus.name)
    ).pixels


def _write_png(focus: Focus, display: Display | None, out: BinaryIO) -> list[str | None]:
    from PIL import Image

    Image.fromarray(picture_of(focus, display)).save(out, "PNG")
    return [focus.item.fault]


def write_overlaid_png(focus: Focus, out: BinaryIO) -> list[str]:
    """With the mask, boxes and keypoints drawn in. Returns the faults met."""
    from PIL import Image

    from viewer.content.images.thumbnails import draw_overlays

    pixels = np.array(Image.fromarray(picture_of(focus, None)).convert("RGBA"))
    draw_overlays(pixels, focus.overlays(), 1)
    Image.fromarray(pixels).save(out, "PNG")
    return [fault for fault in (focus.content.fault, focus.item.fault) if fault]


def _cell(item: Any) -> str:
    if isinstance(item, np.void):
        return f"0x{item.tobytes().hex()}"
    if not isinstance(item, bytes | str):
        return str(item).strip("()")
    text = item.decode(errors="backslashreplace") if isinstance(item, bytes) else str(item)
    return spreadsheet_text(text)


def table_rows(focus: Focus) -> Iterator[list[str]]:
    """The slice in view, a row a line; the colours of a pixel stand side by side."""
    content = focus.content
    if content.kind == MESSAGE:
        raise UsageError("A message is no table. Name a field in it, or save its stored bytes.")
    if not content.item_count:
        yield from ([_cell(one)] for one in content.strings)
        return
    item, slicing = focus.item, focus.slicing
    if not item.array.size:
        return
    step = max((1 << 16) // slicing.width, 1)
    spell = str if is_numeric(item.array) and item.array.dtype.kind != "c" else _cell
    for start in range(0, slicing.height, step):
        check_cancelled()
        rows = range(start, min(start + step, slicing.height))
        for row, line in zip(
            rows, slicing.arranged(item.array.read(slicing.ranges(rows))), strict=True
        ):
            there = line if item.lengths is None else line[: item.lengths[row]]
            yield list(map(spell, there.reshape(-1)))


def _write_csv(focus: Focus, out: BinaryIO) -> list[str | None]:
    text = io.TextIOWrapper(out, "utf-8", "backslashreplace", newline="")
    try:
        csv.writer(text, lineterminator="\n").writerows(table_rows(focus))
    finally:
        text.detach()
    return [focus.item.fault] if focus.content.kind == IMAGE else []
