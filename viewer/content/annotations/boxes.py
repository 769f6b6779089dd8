"""Finds and reads bounding boxes, under the conventions that datasets use."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from viewer.content.arrays.memory import numbers_of
from viewer.content.sidecars.tfds_features import FLAT_VALUES, FeatureSpec
from viewer.core.errors import DecodeError
from viewer.core.values import NumpyArray, Value

ORDERS = {
    "xyxy": "xmin, ymin, xmax, ymax",
    "yxyx": "ymin, xmin, ymax, xmax",
    "xywh": "xmin, ymin, width, height",
    "cxcywh": "centre x, centre y, width, height",
}
MXNET = "mxnet"  # an order of its own: a header, then class and xyxy for each object
_EDGES = re.compile(r"(?i)(.*)(x)(_?min[s]?)")
_BESIDE = ("label", "labels", "class", "classes", "category", "category_id", "type")
_PIXELS_FROM = 2.0  # fractions pass 1 a little; no box in pixels stays under this


@dataclass(frozen=True, slots=True)
class BoxSource:
    """Where a record's boxes are: one feature of four numbers a box, or four parallel ones.

    `relative` says whether coordinates are fractions of the image; None goes by their size.
    `labels` are the features that may hold a class for each box, as numbers or text. `guessed`
    says that no features.json gives the order.
    """

    features: tuple[str, ...]
    order: str = "xyxy"
    relative: bool | None = None
    labels: tuple[str, ...] = ()
    guessed: bool = False


@dataclass(slots=True)
class Boxes:
    """`corners` is N×4: xmin, ymin, xmax, ymax. `classes` are set where the source holds them."""

    corners: NumpyArray
    relative: bool
    classes: NumpyArray | None = None

    def in_pixels(self, width: int, height: int) -> NumpyArray:
        return self.corners * [width, height, width, height] if self.relative else self.corners


def box_sources(
    features: Mapping[str, Value],
    specs: Mapping[str, FeatureSpec] | None = None,
    mxnet: bool = False,
) -> list[BoxSource]:
    """The boxes of the Object Detection API, of TFDS, and of an MXNet image record if `mxnet`."""
    if mxnet:
        label = numbers_of(features.get("label"))
        found = label is not None and _mxnet_objects(label) is not None
        return [BoxSource(("label",), MXNET)] if found else []
    sources = []
    for name in features:
        spec = specs.get(name) if specs else None
        if spec and spec.role == "box":
            order = spec.box_format.lower().removeprefix("rel_")
            labels = _declared_labels(name, features, specs or {})
            if not order:
                sources.append(BoxSource((name,), "yxyx", None, labels, guessed=True))
            elif order in ORDERS:
                sources.append(BoxSource((name,), order, "REL" in spec.box_format, labels))
        elif not spec and name.endswith("objects/bbox"):  # TFDS shards without their sidecar
            sources.append(BoxSource((name,), "yxyx", None, _labels_beside(name, features), True))
        elif edges := _edges(name, features):
            sources.append(BoxSource(edges, labels=_labels_beside(name, features)))
    return sources


def _edges(name: str, features: Mapping[str, Value]) -> tuple[str, ...]:
    """The four features, if this is their xmin. Of the standard ones, some may be missing."""
    match = name[-4:].lower().endswith(("min", "mins")) and _EDGES.fullmatch(name)
    if not match:
        return ()
    start, x, low = match.groups()
    y, high = "y" if x == "x" else "Y", low.replace("in", "ax").replace("IN", "AX")
    edges = name, start + y + low, start + x + high, start + y + high
    whole = all(edge in features for edge in edges)
    return edges if whole or name.endswith("object/bbox/xmin") else ()


def _labels_beside(name: str, features: Iterable[str]) -> tuple[str, ...]:
    parent = name[: name.rfind("/") + 1]
    above = parent[: parent.rfind("/", 0, -1) + 1]
    wanted = [parent + leaf for leaf in _BESIDE]
    if above or parent == "bbox/":
        wanted = [f"{above}class/text", f"{above}class/label", *wanted]
    present = set(features)
    return tuple(one for one in wanted if one in present)


def _declared_labels(
    name: str, features: Mapping[str, Value], specs: Mapping[str, FeatureSpec]
) -> tuple[str, ...]:
    """A label outside all sequences is the image's own, unless the box is outside them too."""
    beside = _labels_beside(name.removesuffix(FLAT_VALUES), features)
    if name.endswith(FLAT_VALUES):
        stems = (one.removesuffix(FLAT_VALUES) for one in features if one.endswith(FLAT_VALUES))
        inner = _labels_beside(name.removesuffix(FLAT_VALUES), stems)
        beside = (*(one + FLAT_VALUES for one in inner), *beside)
    depth = specs[name].depth
    return tuple(one for one in beside if one not in specs or specs[one].depth >= depth)


def _mxnet_objects(label: NumpyArray) -> NumpyArray | None:
    if len(label) < 7 or not np.isfinite(label[:2]).all():
        return None
    header, width = int(label[0]), int(label[1])
    whole = header == label[0] and width == label[1]
    if not whole or not 2 <= header < len(label) or width < 5 or (len(label) - header) % width:
        return None
    return label[header:].reshape(-1, width)


def read_boxes(features: Mapping[str, Value], source: BoxSource) -> Boxes:
    """Raises DecodeError if the lists do not make whole boxes. Inverted boxes stay inverted."""
    lists = []
    for name in source.features:
        numbers = numbers_of(features.get(name, []))
        if numbers is None:
            raise DecodeError(f"{name} holds no numbers")
        lists.append(numbers.astype(np.float64))
    classes = None
    if source.order == MXNET:
        objects = _mxnet_objects(lists[0])
        objects = np.zeros((0, 5)) if objects is None else objects[~(objects[:, 0] < 0)]  # padding
        classes, table = objects[:, 0], objects[:, 1:5]
    elif len(lists) == 1:
        if len(lists[0]) % 4:
            raise DecodeError(f"{source.features[0]} has {len(lists[0]):,} values, not four a box")
        table = lists[0].reshape(-1, 4)
    elif len({len(one) for one in lists}) > 1:
        counts = (f"{name} {len(one):,}" for name, one in zip(source.features, lists, strict=True))
        raise DecodeError(f"the lists of box edges differ in length: {', '.join(counts)}")
    else:
        table = np.column_stack(lists)
    relative = source.relative
    if relative is None:
        sizes = np.abs(table[np.isfinite(table)])
        relative = not len(sizes) or bool(np.percentile(sizes, 60) <= _PIXELS_FROM)
    return Boxes(_as_corners(table, source.order), relative, classes)


def _as_corners(table: NumpyArray, order: str) -> NumpyArray:
    first, second = table[:, :2], table[:, 2:]
    with np.errstate(invalid="ignore", over="ignore"):
        if order == "yxyx":
            return table[:, [1, 0, 3, 2]]
        if order == "xywh":
            return np.hstack([first, first + second])
        if order == "cxcywh":
            return np.hstack([first - second / 2, first + second / 2])
    return table
