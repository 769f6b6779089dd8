"""The boxes, masks and keypoints of a record, placed on one of its pictures."""

import re
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice

import numpy as np

from viewer.content.annotations.aligned import aligned_mask
from viewer.content.annotations.boxes import ORDERS, BoxSource, box_sources, read_boxes
from viewer.content.annotations.labels import Labels
from viewer.content.annotations.masks import Mask, find_mask
from viewer.content.arrays.memory import numbers_of, step_of
from viewer.content.arrays.ragged import frame_part
from viewer.content.arrays.slicing import Slicing
from viewer.content.fields.record_fields import WithFields
from viewer.content.images.colours import object_colour
from viewer.content.images.headers import image_format
from viewer.content.model import Content
from viewer.content.record_content import Reading
from viewer.core.errors import DecodeError, ReadError, RecordscopeError
from viewer.core.values import NumpyArray, Value
from viewer.dataset.columns import flatten
from viewer.dataset.roles import Role, role_of

Colour = tuple[int, int, int]
MOST_DRAWN = 5000
DIMMED_OPACITY = 0.25
_MASKS_TRIED, _TONES = 16, 12
_HOLDERS_TRIED, _HOLDER_BYTES = 32, 1 << 18
_BOX_WORDS = re.compile(rb"\A[{[\x80-\x9f\xde].*?(box|min)", re.DOTALL | re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Mark:
    """A box (xmin, ymin, xmax, ymax) or a point (x, y), in the picture's pixels.

    A box has its `number` in the `features` that hold its corners and its class.
    """

    place: tuple[float, ...]
    colour: Colour
    text: str = ""
    number: int = 0
    features: tuple[str, ...] = ()
    dimmed: bool = False  # other classes are being looked for


@dataclass(slots=True)
class Overlays:
    boxes: list[Mark] = field(default_factory=list)
    points: list[Mark] = field(default_factory=list)
    mask: Mask | None = None
    mask_labels: Labels | None = None
    notes: list[str] = field(default_factory=list)
    incomplete: bool = False  # some of what is stored could not be placed


def find_overlays(
    reading: Reading,
    name: str,
    size: tuple[int, int],
    frame: int = 0,
    frames: int = 1,
    only_boxes: bool = False,
    slicing: Slicing | None = None,
) -> Overlays:
    """For the picture `name`, of a height and width. What cannot be drawn is told in `notes`."""
    found, choice = Overlays(), reading.chosen.overlay
    if name == choice.mask or Role.MASK in role_of(name) or not min(size):
        return found

    def attempt(what: str, add: Callable[[], None]) -> None:
        try:
            add()
        except ReadError:
            raise
        except RecordscopeError as error:
            found.incomplete = True
            found.notes.append(f"The {what} cannot be drawn: {str(error).rstrip('.')}.")

    def add_mask() -> None:
        names = [one for one in reading.features if Role.MASK in role_of(one)][:_MASKS_TRIED]
        if choice.mask:
            names = [choice.mask] if choice.mask in reading.features else []
        found.mask = find_mask(
            sorted(names), reading.content, size, frame, frames, bool(choice.mask)
        )
        if choice.mask and names and not found.mask:
            raise DecodeError(f"{choice.mask} is no mask for this picture")
        if found.mask and not found.mask.instances:
            found.mask_labels = reading.labels(found.mask.name) or reading.labels("label")

    def add_aligned() -> None:
        assert slicing
        if mask := aligned_mask(reading, name, slicing):
            found.mask = mask
            found.mask_labels = reading.labels(mask.name) or reading.labels("label")

    scene = _is_scene(name, reading.content(name))
    tinted = not only_boxes and (choice.mask or Role.MEASUREMENT not in role_of(name))
    if tinted and slicing and (reading.whole or slicing.sliding):
        attempt("mask", add_aligned)
    if reading.whole:
        return found
    if tinted and not found.mask and (choice.mask or scene):
        attempt("mask", add_mask)
    features = reading.features if frames == 1 else _Frame(reading.features, frame, frames)

    def add_boxes() -> None:
        if choice.boxes:
            labels = (choice.label,) if choice.label else ()
            sources = [BoxSource(choice.boxes, choice.order, choice.relative, labels)]
        else:
            sources = box_sources(reading.features, reading.sidecars.specs, reading.mxnet)
            sources = sources or _inner_boxes(reading, found.notes)
        for source in sources:
            attempt("boxes", partial(_add_boxes, found, reading, features, source, size))

    if scene or choice.boxes:
        attempt("boxes", add_boxes)
    if not only_boxes and (scene or choice.keypoints):
        attempt("keypoints", lambda: _add_points(found, reading, features, size))
    return found


def _inner_boxes(reading: Reading, notes: list[str]) -> list[BoxSource]:
    """Those whose fields name their edges. Four numbers in a list may be in any order."""
    features, fields = reading.features, dict[str, Value]()
    if not isinstance(features, WithFields):
        return []
    for name in islice(features, _HOLDERS_TRIED):
        with suppress(DecodeError):
            value = features[name]
            text = value[0] if isinstance(value, list) and len(value) == 1 else b""
            if len(text) <= _HOLDER_BYTES and not image_format(text) and _BOX_WORDS.match(text):
                fields |= features.fields_of(name)
    sources = [one for one in box_sources(fields) if len(one.features) == 4]
    for name in () if sources else fields:
        if name.lower().endswith(("box", "boxes")) and len(flatten(fields[name])):
            notes.append(f"To draw {name}, give its order under Preview › Choose Overlays.")
            break
    return sources


def _is_scene(name: str, content: Content) -> bool:
    """Boxes elsewhere in the record are no reason to draw on a weight matrix."""
    array = content.array
    return array is None or array.dtype == np.uint8 or Role.PICTURE in role_of(name)


class _Frame(Mapping[str, Value]):
    """The features of one step. Those without a step for each frame are empty."""

    def __init__(self, features: Mapping[str, Value], frame: int, frames: int) -> None:
        self._features, self._frame, self._frames = features, frame, frames

    def __getitem__(self, name: str) -> Value:
        value = self._features[name]
        if isinstance(value, np.ndarray):
            part = frame_part(self._features, name, self._frame, self._frames)
            if part is not None:
                return part
        step = step_of(value, self._frame, self._frames)
        return [] if step is None else step

    def __iter__(self) -> Iterator[str]:
        return iter(self._features)

    def __len__(self) -> int:
        return len(self._features)


def _classes(
    features: Mapping[str, Value], names: tuple[str, ...], count: int
) -> tuple[str, NumpyArray | None, list[str] | None]:
    """The feature with a number for each object, those numbers, and a text for each."""
    name, numbers, texts = "", None, None
    for one in names:
        items = flatten(features.get(one, []))
        if len(items) != count:
            continue
        if isinstance(items, list):
            texts = texts or [item[:80].decode(errors="replace") for item in items[:MOST_DRAWN]]
        elif numbers is None and items.dtype.kind in "iuf":
            name, numbers = one, items
    return name, numbers, texts


def _tones(texts: list[str]) -> dict[str, int]:
    """A name keeps its colour from record to record, unless another in this one has taken it."""
    tones: dict[str, int] = {}
    for text in sorted(set(texts)):
        tone = zlib.crc32(text.encode()) % _TONES + 1
        while len(tones) < _TONES and tone in tones.values():
            tone = tone % _TONES + 1
        tones[text] = tone
    return tones


def _sought(
    reading: Reading, features: Mapping[str, Value], source: BoxSource, count: int
) -> list[bool]:
    """For each box, whether the filter asks for its class. If it names none, all are."""
    tests = []
    for name in source.labels:
        wanted = reading.wanted.of_feature(name)
        if wanted and len(items := flatten(features.get(name, []))) == count:
            values = items if isinstance(items, list) else items.tolist()
            tests.append([one in wanted for one in values])
    return list(map(any, zip(*tests, strict=True))) if tests else [True] * count


def _add_boxes(
    found: Overlays,
    reading: Reading,
    features: Mapping[str, Value],
    source: BoxSource,
    size: tuple[int, int],
) -> None:
    boxes = read_boxes(features, source)
    with np.errstate(all="ignore"):
        corners = boxes.in_pixels(size[1], size[0])
    name, numbers, texts = _classes(features, source.labels, len(corners))
    if source.labels and len(corners) and numbers is None and texts is None:
        stored = [one for one in source.labels if len(flatten(features.get(one, [])))]
        if stored and stored[0].rpartition("/")[0]:  # a bare `label` is the picture's own
            found.notes.append(f"The boxes have no names: {stored[0]} has not one value a box.")
    if boxes.classes is not None:
        name, numbers = source.features[0], boxes.classes
    labels = (reading.labels(name) or reading.labels("label")) if name else None
    if source.guessed and not boxes.relative:
        found.notes.append(
            f"The order of the boxes is not declared. It is taken as {ORDERS[source.order]}."
        )
    tones, lit = _tones(texts or []), _sought(reading, features, source, len(corners))
    by_instance = found.mask is not None and found.mask.instances == len(corners)
    finite = np.asarray(np.isfinite(corners).all(axis=1))
    for place in np.flatnonzero(finite[:MOST_DRAWN]).tolist():
        text, tone = texts[place] if texts else "", 1
        if numbers is not None and np.isfinite(number := numbers[place].item()):
            text = text or (labels and labels.name_of(number)) or f"{number:g}"
            tone = int(number)
        elif text:
            tone = tones[text]
        colour = object_colour(place + 1 if by_instance else tone)
        edges = tuple(corners[place].clip(-1e9, 1e9).tolist())
        dimmed = not lit[place] or reading.wanted.name not in (None, text)
        found.boxes.append(
            Mark(edges, colour, text, place, source.features + source.labels, dimmed)
        )
    found.incomplete |= not finite.all() or len(corners) > MOST_DRAWN
    if not finite.all():
        found.notes.append(f"Boxes with NaN or infinite corners: {int((~finite).sum()):,}.")
    if len(corners) > MOST_DRAWN:
        found.notes.append(f"Of {len(corners):,} boxes, the first {MOST_DRAWN:,} are drawn.")


def _add_points(
    found: Overlays, reading: Reading, features: Mapping[str, Value], size: tuple[int, int]
) -> None:
    names = reading.chosen.overlay.keypoints or next(
        ((one, one[:-1] + "y") for one in features if one.endswith(("keypoint/x", "keypoints/x"))),
        (),
    )
    lists = [numbers_of(features.get(name, [])) for name in names]
    numbers = [one.astype(np.float64) for one in lists if one is not None]
    if not names:
        return
    if len(numbers) < len(lists) or len(numbers[0]) != len(numbers[-1]):
        raise DecodeError("their x and y are not equally many numbers")
    if len(numbers) == 1 and len(numbers[0]) % 2:
        raise DecodeError(f"{names[0]} does not hold pairs of x and y")
    points = np.column_stack(numbers).reshape(-1, 2)
    prefix = names[0][:-1]
    shown = np.isfinite(points[:, 0]) & np.isfinite(points[:, 1])
    visibility = numbers_of(features.get(prefix + "visibility"))
    if visibility is not None and len(visibility) == len(points):
        shown &= visibility > 0
    if shown.any() and np.percentile(np.abs(points[shown]), 60) <= 2:
        points = points.clip(-1e9, 1e9) * [size[1], size[0]]
    texts = _classes(features, (prefix + "text",), len(points))[2]
    objects = len(found.boxes)
    stride = len(points) // objects if objects and not len(points) % objects else 0
    for place in np.flatnonzero(shown[:MOST_DRAWN]).tolist():
        colour = found.boxes[place // stride].colour if stride else object_colour(4)
        found.points.append(
            Mark(tuple(points[place].tolist()), colour, texts[place] if texts else "")
        )
