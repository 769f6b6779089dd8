"""Holds boxes against their image and against the lists that run beside them."""

from collections.abc import Iterator, Mapping

import numpy as np

from viewer.content.annotations.boxes import MXNET, Boxes, BoxSource, box_sources, read_boxes
from viewer.content.sidecars.tfds_features import FeatureSpec
from viewer.core.errors import DecodeError
from viewer.core.values import Value
from viewer.tasks.check.block_rows import BlockRows
from viewer.tasks.check.notes import FRACTIONS, PIXELS, SCALE, Notes, Trait

_MARGIN = 0.1 + 1e-6  # 1.1 as a float32 is a little more
_SHORTEST_MXNET_LABEL = 7
_PER_OBJECT = (
    *("class/label", "class/text", "is_crowd", "difficult", "group_of", "truncated", "view"),
    *("area", "weight", "id", "label", "pose", "is_difficult", "is_truncated"),
)
_MEND = "Mend the annotation, and write the record again."
_OUTSIDE = (
    "lies more than 10% outside the image: x and y were swapped, or it was scaled by another "
    f"size, or pixels and fractions were mixed. {_MEND}"
)
_INVERTED = (
    "is inverted, with a minimum above its maximum: corners were swapped, or a width was stored "
    f"in place of an edge. {_MEND}"
)
_UNEVEN = f"An object was added to or dropped from one list only. {_MEND}"


def check_boxes(
    rows: BlockRows,
    specs: Mapping[str, FeatureSpec],
    mxnet: bool,
    sizes: Mapping[int, tuple[int, int]],
    notes: Notes,
) -> None:
    """`sizes` are those of the rows' images."""

    def note(row: int, feature: str, message: str) -> None:
        notes.add(rows.block, row, ("annotation", "error", message, feature))

    for source in _mxnet_sources(rows) if mxnet else box_sources(rows.features(0), specs):
        first, lists = source.features[0], _parallel_lists(rows, source)
        shared = (first.rpartition("/")[0] or first) if len(source.features) > 1 else first
        # Edges that are merely called xmin and so on may as well be those of a map.
        on_image = mxnet or first in specs or "box" in first.lower() or "object" in first.lower()
        for row in np.unique(np.concatenate(list(map(rows.holding, source.features)))).tolist():
            features = {name: rows.value(name, row) for name in source.features}
            if any(isinstance(value, list) and value for value in features.values()):
                continue  # text in place of numbers is a matter of its type
            try:
                boxes, count = _unpadded_boxes(features, source)
            except DecodeError as error:
                note(row, first, f"The boxes cannot be read: {error}. {_UNEVEN}")
                continue
            for name, least in lists.items():
                if least <= (length := rows.count(name, row)) != count:
                    more = "more" if length > count else "fewer"
                    note(row, name, f"{name} has {more} values than there are boxes. {_UNEVEN}")
            if (boxes.corners[:, :2] > boxes.corners[:, 2:]).any():
                note(row, first, f"A box of {shared} {_INVERTED}")
            if on_image and len(boxes.corners):
                scale = FRACTIONS if boxes.relative else PIXELS
                notes.trait(rows.block, [row], Trait(first, SCALE, scale))
                if _outside(boxes, sizes.get(row)):
                    note(row, first, f"A box of {shared} {_OUTSIDE}")
    for row, name, other in _uneven_keypoints(rows):
        note(row, other, f"{other} and {name} differ in length. {_UNEVEN}")


def _mxnet_sources(rows: BlockRows) -> list[BoxSource]:
    """A few labels of a classifier may look like a detection header; most never do."""
    sample = rows.holding("label")[:32].tolist()
    found = [one for row in sample for one in box_sources(rows.features(row), mxnet=True)]
    return found[:1] if 2 * len(found) > len(sample) else []


def _unpadded_boxes(features: Mapping[str, Value], source: BoxSource) -> tuple[Boxes, int]:
    """The boxes without those that only fill a fixed length, and the count with them."""
    if source.order == MXNET and not box_sources(features, mxnet=True):
        label = np.asarray(features["label"])
        if len(label) >= _SHORTEST_MXNET_LABEL and label[0] != len(label):
            raise DecodeError("label is no header followed by whole objects")
    boxes = read_boxes(features, source)
    corners = boxes.corners
    padding = (corners == -1).all(axis=1) | ~corners.any(axis=1)
    if padding.any():  # it would pass pixels off as fractions
        plain = BoxSource(("corners",), relative=source.relative)
        boxes = read_boxes({"corners": corners[~padding]}, plain)
    return boxes, len(corners)


def _outside(boxes: Boxes, size: tuple[int, int] | None) -> bool:
    extent = (1, 1) if boxes.relative else size
    if extent is None:
        return False
    return bool((np.abs(boxes.corners / [*extent, *extent] - 0.5) > 0.5 + _MARGIN).any())


def _parallel_lists(rows: BlockRows, source: BoxSource) -> dict[str, int]:
    """The lists with a value for each box, each with the length from which it surely is one."""
    parts = source.features[0].split("/")
    depth = max((n + 1 for n, part in enumerate(parts) if part in ("object", "objects")), default=0)
    if not depth:
        return dict.fromkeys(source.labels, 2)  # a lone label may be that of the whole image
    prefix = "/".join(parts[:depth])
    names = [*source.labels, *(f"{prefix}/{leaf}" for leaf in _PER_OBJECT)]
    if all(one.byte_bounds is not None for one in rows.columns.get(f"{prefix}/mask", ())):
        names.append(f"{prefix}/mask")  # as numbers, masks are flat pixels
    return {name: 1 for name in names if name in rows.columns}


def _uneven_keypoints(rows: BlockRows) -> Iterator[tuple[int, str, str]]:
    for name in rows.columns:
        if name.endswith("keypoint/x"):
            for other in (name[:-1] + leaf for leaf in ("y", "visibility")):
                for row in rows.holding(name).tolist():
                    if rows.count(other, row) not in (0, rows.count(name, row)):
                        yield row, name, other
