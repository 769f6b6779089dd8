"""Finds where a place in a record, such as a finding's, is best seen."""

from dataclasses import dataclass

import numpy as np

from viewer.content.annotations.boxes import BoxSource, box_sources
from viewer.content.arrays.ragged import item_places
from viewer.content.arrays.slicing import is_picture
from viewer.content.detect.default_feature import telling_rank
from viewer.content.model import ARRAY, MESSAGE
from viewer.content.record_content import Reading
from viewer.content.steps import step_count
from viewer.core.values import Steps
from viewer.dataset.roles import Role, role_of


@dataclass(frozen=True, slots=True)
class Location:
    """A `feature` and a `part` of it, and the `pane` that suits, if one must be asked for.

    `row` is a position in a list. `box` has a feature of the boxes, and a number within `step`.
    """

    feature: str
    part: str | None = None
    pane: str = ""
    step: int | None = None
    row: int | None = None
    box: tuple[str, int] | None = None


def locate(reading: Reading, path: str, item: int | None) -> Location:
    """`item` is a step, a frame, a position in a list, or a box's number among all frames."""
    feature, part = _holder_of(reading, path)
    source = _boxes_of(reading, feature, item) if part is None else None
    if source and (place := _on_picture(reading, source, feature, item)):
        return place
    inner, name = (
        reading.parts(feature).get(part, (reading, feature)) if part else (reading, feature)
    )
    content = inner.content(name)
    if item is None:
        return Location(feature, part)
    if step_count(content, inner.features.get(name)):
        return Location(feature, part, step=item)
    if feature in reading.token_features:
        return Location(feature, part, "tokens", row=item)
    listed = content.kind == ARRAY and content.array is not None and content.array.ndim == 1
    return Location(feature, part, "values" if listed else "", row=item)


def _holder_of(reading: Reading, path: str) -> tuple[str, str | None]:
    if path not in reading.features:
        for name in reading.features:
            if path.startswith(f"{name}/") and reading.content(name).kind == MESSAGE:
                return name, path[len(name) + 1 :]
    return path, None


def _boxes_of(reading: Reading, feature: str, item: int | None) -> BoxSource | None:
    """The boxes whose corners the feature holds or, given an item, whose classes."""
    choice = reading.chosen.overlay
    sources = box_sources(reading.features, reading.sidecars.specs, reading.mxnet)
    if choice.boxes:
        sources = [BoxSource(choice.boxes, labels=(choice.label,))]
    for source in sources:
        if feature in source.features or (item is not None and feature in source.labels):
            return source
    return None


def _on_picture(
    reading: Reading, source: BoxSource, feature: str, item: int | None
) -> Location | None:
    def nearness(name: str) -> tuple[bool, float]:
        beside = feature.startswith(name[: name.rfind("/") + 1])
        return beside, telling_rank(name, reading.content(name))

    names = (name for name in sorted(reading.features) if Role.MASK not in role_of(name))
    picture = max((n for n in names if is_picture(reading.content(n))), key=nearness, default=None)
    if picture is None or item is None:
        return None if picture is None else Location(picture, pane="image")
    frames = step_count(reading.content(picture), reading.features[picture])
    if frames <= 1:
        return Location(picture, pane="image", box=(feature, item))
    corners = reading.features.get(source.features[0])
    if isinstance(corners, Steps):
        width = 4 if len(source.features) == 1 else 1
        counts = [np.size(np.asarray(step)) // width for step in corners]
        frame_of = np.repeat(np.arange(len(counts)), counts)
    elif corners is not None and (
        places := item_places(reading.features, source.features[0], frames)
    ):
        frame_of = places[0]
    else:
        return None
    if not 0 <= item < len(frame_of):
        return None
    step = int(frame_of[item])
    number = int((frame_of[:item] == step).sum())
    return Location(picture, pane="image", step=step, box=(feature, number))
