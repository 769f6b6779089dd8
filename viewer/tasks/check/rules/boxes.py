"""Holds boxes against their image and against the lists that run beside them."""

from collections.abc import Iterator, Mapping

import numpy as np

from viewer.content.annotations.boxes import MXNET, Boxes, BoxSource, box_sources, read_boxes
from viewer.core.errors import DecodeError
from viewer.core.plugins import traits
from viewer.core.values import NumpyArray, Value
from viewer.dataset.roles import Role, role_of
from viewer.tasks.check.block_rows import BlockRows
from viewer.tasks.check.notes import Fault, Notes, Trait
from viewer.tasks.check.tally import Odd, Tally

_SCALE, _FRACTIONS, _PIXELS = "scale", "fractions", "pixels"
_IF_RARE = "box fault"
_FEW = 0.25
_MARGIN = 0.1 + 1e-6  # 1.1 as a float32 is a little more
_SHORTEST_MXNET_LABEL = 7
_PER_OBJECT = (
    *("class/label", "class/text", "is_crowd", "difficult", "group_of", "truncated", "view"),
    *("area", "weight", "id", "label", "pose", "is_difficult", "is_truncated"),
)
_MAY_BE_TENSORS = ("/pose", "/view", "/weight")
_MEND = "Mend the annotation, and write the record again."
_OUTSIDE = (
    "lies more than 10% outside the image: x and y were swapped, or it was scaled by another "
    f"size, or pixels and fractions were mixed. {_MEND}"
)
_INVERTED = (
    "is inverted, with a minimum above its maximum: corners were swapped, or a width was stored "
    f"in place of an edge. {_MEND}"
)
_NO_AREA = (
    "has no area: a stray click, or it was clipped away. Detectors refuse it, or their loss "
    f"becomes NaN. {_MEND}"
)
_UNEVEN = f"An object was added to or dropped from one list only. {_MEND}"


def look(rows: BlockRows, notes: Notes) -> None:
    for source in sources_of(rows):
        lists = _parallel_lists(rows, source)
        for row in np.unique(np.concatenate(list(map(rows.holding, source.features)))).tolist():
            _look_at_row(rows, row, source, lists, notes)
    for row, name, other in _uneven_keypoints(rows):
        notes.add(row, _error(other, f"{other} and {name} differ in length. {_UNEVEN}"))


def odd(tally: Tally) -> Odd:
    for name, counts in tally.of(_SCALE).items():
        if 0 < counts[_PIXELS] < counts[_FRACTIONS]:
            message = (
                f"{name} and its box are in pixels, but most records give fractions of the "
                "image, so it lies far outside. Divide by the image's size."
            )
            yield Trait(name, _SCALE, _PIXELS), _error(name, message)
    for name, counts in tally.of(_IF_RARE).items():
        for message, count in counts.items():
            if count <= max(_FEW * tally.holders[name], 1) < tally.holders[name]:
                yield Trait(name, _IF_RARE, message), _error(name, message)


def sources_of(rows: BlockRows) -> list[BoxSource]:
    if traits.MXNET_LABEL in rows.declared.traits:
        return _mxnet_sources(rows)
    return box_sources(rows.features(0), rows.declared.specs)


def _error(feature: str, message: str) -> Fault:
    return Fault("annotation", "error", message, feature)


def _look_at_row(
    rows: BlockRows, row: int, source: BoxSource, lists: Mapping[str, int], notes: Notes
) -> None:
    first = source.features[0]
    features = {name: rows.value(name, row) for name in source.features}
    if any(isinstance(value, list) and value for value in features.values()):
        return  # text in place of numbers is a matter of its type
    try:
        boxes, real = _unpadded_boxes(features, source)
    except DecodeError as error:
        notes.add(row, _error(first, f"The boxes cannot be read: {error}. {_UNEVEN}"))
        return
    for name, least in lists.items():
        length, count = rows.count(name, row), len(real)
        several = count and not length % count and name.endswith(_MAY_BE_TENSORS)
        if least <= length != count and not several:
            more = "more" if length > count else "fewer"
            notes.add(
                row, _error(name, f"{name} has {more} values than there are boxes. {_UNEVEN}")
            )
    if not len(boxes.corners):
        return
    shared = (first.rpartition("/")[0] or first) if len(source.features) > 1 else first
    on_image = (
        source.order == MXNET or first in rows.declared.specs or Role.ON_PICTURE in role_of(first)
    )
    if on_image:
        notes.trait(row, Trait(first, _SCALE, _FRACTIONS if boxes.relative else _PIXELS))
    if source.guessed and not boxes.relative:
        return  # TFDS's usual order is one of fractions
    for wrong, severity, what in _faults(boxes, on_image, rows.image_sizes.get(row)):
        if wrong.any():
            item, message = int(np.flatnonzero(real)[wrong.argmax()]), f"A box of {shared} {what}"
            if source.guessed and severity == "error":  # in many records, the guess is at fault
                notes.trait(row, Trait(first, _IF_RARE, message), item)
            else:
                notes.add(row, Fault("annotation", severity, message, first), item)


def _faults(
    boxes: Boxes, on_image: bool, size: tuple[int, int] | None
) -> Iterator[tuple[NumpyArray, str, str]]:
    """Which boxes have a fault, its severity, and its wording."""
    lows, highs = boxes.corners[:, :2], boxes.corners[:, 2:]
    yield np.asarray((lows > highs).any(axis=1)), "error", _INVERTED
    if on_image:
        yield np.asarray((lows == highs).any(axis=1)), "warning", _NO_AREA
        if extent := (1, 1) if boxes.relative else size:
            beyond = np.abs(boxes.corners / [*extent, *extent] - 0.5) > 0.5 + _MARGIN
            yield np.asarray(beyond.any(axis=1)), "error", _OUTSIDE


def _mxnet_sources(rows: BlockRows) -> list[BoxSource]:
    """A few labels of a classifier may look like a detection header; most never do."""
    sample = rows.holding("label")[:32].tolist()
    found = [one for row in sample for one in box_sources(rows.features(row), mxnet=True)]
    return found[:1] if 2 * len(found) > len(sample) else []


def _unpadded_boxes(features: Mapping[str, Value], source: BoxSource) -> tuple[Boxes, NumpyArray]:
    """The boxes without those that only fill a fixed length, and which those are."""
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
    return boxes, ~padding


def _parallel_lists(rows: BlockRows, source: BoxSource) -> dict[str, int]:
    """The lists with a value for each box, each with the length from which it surely is one."""
    if source.features[0] in rows.declared.specs:
        return {}  # features.json says which are, and another rule holds them to it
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
