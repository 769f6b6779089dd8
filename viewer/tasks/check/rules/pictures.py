"""Decodes each image strictly, and holds it against what its record declares."""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from viewer.content.images.verify import Verdict, judge_image
from viewer.content.sidecars.tfds_features import FeatureSpec
from viewer.core.cancel import check_cancelled
from viewer.dataset.roles import Role, role_of
from viewer.tasks.check.block_rows import BlockRows
from viewer.tasks.check.notes import Fault, Notes

_FORMATS = {"jpg": "jpeg", "tif": "tiff"} | {
    name: name for name in ("jpeg", "png", "gif", "bmp", "webp", "tiff")
}


def look(rows: BlockRows, notes: Notes) -> None:
    """Fills in `rows.image_sizes`."""
    sizes: dict[int, set[tuple[int, int]]] = defaultdict(set)
    for name, pictures in rows.pictures.items():
        spec = rows.declared.specs.get(name)
        role = role_of(name, spec.role if spec else "")
        parent, slash, _ = name.rpartition("/")
        rivals = [one for one in rows.pictures if one.rpartition("/")[0] == parent]
        prefix = parent + slash if Role.MAIN_PICTURE in role or len(rivals) == 1 else None
        for row, item, data, format_name in pictures:
            check_cancelled()
            verdict = judge_image(bytes(data), format_name)
            verdict.blank &= Role.MASK not in role  # a mask of nothing is common and healthy
            declared = _declared(rows, row, prefix, spec)
            for kind, severity, fault in _faults(verdict, format_name, *declared):
                message = f"The {format_name} in {name} {fault}"
                notes.add(row, Fault(kind, severity, message, name), item)
            if verdict.size:
                sizes[row].add(verdict.size)
    rows.image_sizes = {row: min(held) for row, held in sizes.items() if len(held) == 1}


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
) -> Iterator[tuple[str, str, str]]:
    """Sizes stay out of the messages, so that repeats fold."""
    if verdict.error:
        yield "image", "error", verdict.error
        return
    if verdict.unread:
        yield "unsupported", "warning", verdict.unread
    if verdict.warning:
        yield "image", "warning", verdict.warning
    if verdict.blank:
        cause = "a placeholder, or a failed read or render. Replace it, unless it is meant."
        yield "image", "warning", f"is blank, one colour throughout: {cause}"
    if stated and stated != format_name.lower():
        cause = "its writer went by a file's name, or by a constant. Decode it by its content."
        yield "image", "warning", f"is declared as {stated}: {cause}"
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
        yield "image", "warning", f"is not of its declared size: {cause}. Check any boxes on it."
