"""Finds the images in a block, and holds each against what its record declares."""

import re
from collections.abc import Iterator, Mapping

import numpy as np

from viewer.content.images.headers import image_format
from viewer.content.images.verify import ENCODE_AGAIN, Verdict, describe_impostor, judge_image
from viewer.content.sidecars.tfds_features import FeatureSpec
from viewer.core.cancel import check_cancelled
from viewer.dataset.roles import Role, role_of
from viewer.tasks.check.block_rows import BlockRows
from viewer.tasks.check.notes import CONTENT, IMAGE, OTHER, Notes, Trait

Size = tuple[int, int]
_HEAD_BYTES = 32
_MAIN_LEAVES = ("encoded", "image", "image_raw", "img")
_FORMATS = {"jpg": "jpeg", "tif": "tiff"} | {
    name: name for name in ("jpeg", "png", "gif", "bmp", "webp", "tiff")
}


def check_pictures(
    rows: BlockRows, specs: Mapping[str, FeatureSpec], notes: Notes
) -> dict[int, Size]:
    """Note what is amiss. Returns the size of the image, for each row with just one size."""
    found = {name: images for name in rows.columns if (images := _sort_out(rows, name, notes))}
    sizes: dict[int, set[Size]] = {}
    for name, images in found.items() if notes.odd is None else ():
        parent, slash, leaf = name.rpartition("/")
        rivals = [one for one in found if one.rpartition("/")[0] == parent]
        prefix = parent + slash if leaf in _MAIN_LEAVES or len(rivals) == 1 else None
        spec = specs.get(name)
        is_mask = bool(Role.MASK in role_of(name) or (spec and spec.role == "mask"))
        for row, data, format_name in images:
            check_cancelled()
            verdict = judge_image(bytes(data), format_name)
            verdict.blank &= not is_mask  # a mask of nothing is a common and healthy one
            declared = _declared(rows, row, prefix, spec)
            for severity, fault in _faults(verdict, format_name, *declared):
                message = f"The {format_name} in {name} {fault}"
                notes.add(rows.block, row, ("image", severity, message, name))
            if verdict.size:
                sizes.setdefault(row, set()).add(verdict.size)
    return {row: min(held) for row, held in sizes.items() if len(held) == 1}


def _sort_out(rows: BlockRows, name: str, notes: Notes) -> list[tuple[int, memoryview, str]]:
    """A feature's images with their rows and formats. Its other values are counted."""
    images, others, other = [], [], Trait(name, CONTENT, OTHER)
    for row, data in rows.blobs(name):
        head = bytes(data[:_HEAD_BYTES])
        if format_name := image_format(head):
            images.append((row, data, format_name))
        elif notes.odd is None:
            others.append(row)
        elif other in notes.odd:
            kind, severity, start, _ = notes.odd[other]
            message = f"{start} {describe_impostor(head)}. {ENCODE_AGAIN}"
            notes.add(rows.block, row, (kind, severity, message, name), second_look=True)
    if notes.odd is None:
        notes.trait(rows.block, others, other)
        notes.trait(rows.block, [row for row, _, _ in images], Trait(name, CONTENT, IMAGE))
    return images


def _declared(
    rows: BlockRows, row: int, prefix: str | None, spec: FeatureSpec | None
) -> tuple[str | None, int | None, int | None]:
    """The format, width and height that features beside an image, or features.json, give it."""
    if spec and spec.role in ("image", "mask") and len(spec.shape) >= 3:
        height, width = spec.shape[-3:-1]
        if min(height, width) > 0:
            return None, width, height
    if prefix is None:
        return None, None, None
    stated, format_name = rows.value(f"{prefix}format", row), None
    if isinstance(stated, list) and len(stated) == 1:
        word = re.split("[./]", stated[0][:32].decode("ascii", "replace"))[-1]
        format_name = _FORMATS.get(word.strip().lower())
    return (
        format_name,
        _integer(rows, f"{prefix}width", row),
        _integer(rows, f"{prefix}height", row),
    )


def _integer(rows: BlockRows, name: str, row: int) -> int | None:
    value = rows.value(name, row)
    lone = isinstance(value, np.ndarray) and len(value) == 1 and value.dtype.kind in "iu"
    return int(np.asarray(value)[0]) if lone else None


def _faults(
    verdict: Verdict, format_name: str, stated: str | None, width: int | None, height: int | None
) -> Iterator[tuple[str, str]]:
    """Sizes stay out of the messages, so that repeats fold."""
    if verdict.error:
        yield "error", verdict.error
        return
    if verdict.warning:
        yield "warning", verdict.warning
    if verdict.blank:
        cause = "a placeholder, or a failed read or render. Replace it, unless it is meant."
        yield "warning", f"is blank, one colour throughout: {cause}"
    if stated and stated != format_name.lower():
        cause = "its writer went by a file's name, or by a constant. Decode it by its content."
        yield "warning", f"is declared as {stated}: {cause}"
    if (
        verdict.size
        and width is not None
        and height is not None
        and verdict.size != (width, height)
    ):
        cause = (
            "width and height were swapped, perhaps for an EXIF rotation"
            if verdict.size == (height, width)
            else "it was resized after it was measured"
        )
        yield "warning", f"is not of its declared size: {cause}. Check any boxes on it."
