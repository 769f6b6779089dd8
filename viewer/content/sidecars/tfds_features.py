"""What TFDS's features.json says about each stored feature, in its old and new forms."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import prod
from typing import Any

from viewer.core.errors import DecodeError, explain
from viewer.core.limits import MAX_NESTING

FEATURES_NAME = "features.json"
FLAT_VALUES = "/ragged_flat_values"  # ends the key of a sequence of sequences
_LARGEST = 1 << 62  # no list is as long, and NumPy can count to it
_BODIES = {
    "featuresDict": "FeaturesDict",
    "sequence": "Sequence",
    "tensor": "Tensor",
    "image": "Image",
    "classLabel": "ClassLabel",
    "boundingBox": "BBoxFeature",
    "audio": "Audio",
    "video": "Video",
    "text": "Text",
}
_ROLES = {
    "Tensor": "tensor",
    "Scalar": "tensor",
    "Image": "image",
    "LabeledImage": "mask",
    "OpticalFlow": "tensor",
    "Video": "image",
    "ClassLabel": "label",
    "BBoxFeature": "box",
    "Audio": "audio",
    "Text": "text",
}


@dataclass(frozen=True, slots=True)
class FeatureSpec:
    """`shape` is that of one item, with -1 for unknown; `depth` counts the sequences around it.

    `role` is tensor, image, mask, label, box, audio or text. `label_stem` names its label file.
    `sequence` is the path of the outermost sequence, whose features have equally many steps, and
    `length` their number if it is fixed. `classes` is 0, and `box_format` empty, unless declared.
    """

    role: str
    shape: tuple[int, ...] = ()
    dtype: str = ""
    encoding: str = "none"
    depth: int = 0
    box_format: str = ""
    sample_rate: float | None = None
    label_stem: str = ""
    sequence: str = ""
    length: int = -1
    classes: int = 0
    optional: bool = False

    @property
    def width(self) -> int:
        """The elements of one item; 0 if that is not fixed."""
        return min(prod(self.shape), _LARGEST) if min(self.shape, default=0) >= 0 else 0


def parse_features(data: bytes) -> dict[str, FeatureSpec]:
    """The specs by stored key. Raises DecodeError."""
    try:
        return dict(_leaves(json.loads(data), (), 0, 0))
    except (
        ValueError,
        TypeError,
        KeyError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise DecodeError(explain(error)) from error


def _class_and_body(node: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    name = str(node.get("pythonClassName") or node.get("type") or "").rpartition(".")[2]
    for key, implied in _BODIES.items():
        if key in node:
            return name if name in _ROLES else implied, node[key]
    body = node.get("content", node.get("jsonFeature", {}).get("json", {}))
    return name, json.loads(body) if isinstance(body, str) else body


def _leaves(
    node: dict[str, Any], path: tuple[str, ...], depth: int, nesting: int
) -> Iterator[tuple[str, FeatureSpec]]:
    if nesting > MAX_NESTING:
        raise DecodeError(f"it nests deeper than the limit of {MAX_NESTING}")
    name, body = _class_and_body(node)
    if name == "FeaturesDict":
        # In the old form the body is the mapping itself, and may have a child called "features".
        wrapped = "featuresDict" in node or "proto_cls" in node
        for key, child in (body.get("features", {}) if wrapped else body).items():
            yield from _leaves(child, (*path, key), depth, nesting + 1)
    elif name in ("Sequence", "Dataset"):
        length = min(int(body.get("length") or -1), _LARGEST)
        for key, spec in _leaves(body["feature"], path, depth + 1, nesting + 1):
            yield key, replace(spec, sequence="/".join(path), length=length)
    elif name == "Optional" and "feature" in body:
        for key, spec in _leaves(body["feature"], path, depth, nesting + 1):
            yield key, replace(spec, optional=True)
    elif name in _ROLES:
        key, spec = "/".join(path), _spec(_ROLES[name], body, path, depth)
        yield key, spec
        if depth > 1:
            yield key + FLAT_VALUES, replace(spec, depth=1)
        if spec.role == "tensor" and spec.encoding != "none":
            yield f"{key}/value", spec  # where several dimensions are unknown


def _spec(role: str, body: dict[str, Any], path: tuple[str, ...], depth: int) -> FeatureSpec:
    shape = body.get("shape") or ([4] if role == "box" else [])
    sizes = shape.get("dimensions", []) if isinstance(shape, dict) else shape
    rate = body.get("sampleRate") or body.get("sample_rate")
    return FeatureSpec(
        role,
        tuple(-1 if size is None else max(int(size), -1) for size in sizes),
        str(body.get("dtype") or "").removeprefix("tf."),
        str(body.get("encoding") or "none").lower(),
        depth,
        str(body.get("bboxFormat") or body.get("bbox_format") or "").upper(),
        float(rate) if rate and float(rate) > 0 else None,
        "-".join(part.replace("/", ".") for part in path),
        classes=int(body.get("numClasses") or body.get("num_classes") or 0),
        optional=bool(body.get("optional")),
    )
