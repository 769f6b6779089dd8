"""What to show of one difference, with A beside B. All of it is made on a worker."""

from dataclasses import dataclass, field

import numpy as np
from PySide6.QtGui import QImage

from viewer.content.arrays.memory import is_numeric
from viewer.content.arrays.slicing import default_axes, is_picture
from viewer.content.images.render import Display, automatic_levels, real_values, render
from viewer.content.interpreter import Interpreter
from viewer.content.model import JSON, TEXT
from viewer.content.summaries import exact_text, one_line
from viewer.core.errors import DecodeError, UnsupportedError
from viewer.core.formatting import printable
from viewer.core.values import Array, NumpyArray
from viewer.dataset.record import StoredRecord
from viewer.tasks.compare.arrays import ArrayChange, array_change, array_pairs, difference_image
from viewer.tasks.compare.features import FeatureChange
from viewer.tasks.profile.distributions import number_text
from viewer.ui.widgets.raster import to_image

_SIDE = 320
_MOST_FEATURES = 300
_CONTEXT_BYTES = 30


@dataclass(slots=True)
class Sides:
    """Each row has a text for each of the `titles`. The first `marked` rows differ."""

    titles: tuple[str, ...]
    rows: list[tuple[str, ...]] = field(default_factory=list)
    marked: int = 0
    pictures: list[tuple[str, QImage]] = field(default_factory=list)
    note: str = ""
    spot: tuple[float, float] | None = None  # to ring in each picture


def record_sides(
    readers: tuple[Interpreter, Interpreter], numbers: tuple[int | None, ...], changed: list[str]
) -> Sides:
    """A side's number is None if the record is only on the other."""
    titles = [
        f"{s}: no such record" if n is None else f"{s}: record {n:,}"
        for s, n in zip("AB", numbers, strict=True)
    ]
    pairs = [
        (reader, None if number is None else reader.dataset.record_number(number))
        for reader, number in zip(readers, numbers, strict=True)
    ]
    held = {name for _, record in pairs for name in record or ()}
    names = [*changed, *sorted(held.difference(changed))][:_MOST_FEATURES]
    sides, pictured = Sides(("Feature", *titles), marked=len(changed)), None
    whole = [(reader, record) for reader, record in pairs if record]
    for name in names:
        found = [
            reader.summary(record, name) if record and name in record else None
            for reader, record in pairs
        ]
        texts = [one.text if one else "" for one in found]
        if name in changed and all(found) and texts[0] == texts[1]:
            texts = _where_they_part(whole, name) or texts
        sides.rows.append((printable(name), *texts))
        if pictured is None and any(one and one.picture for one in found):
            pictured = name
    for title, (reader, record) in zip(titles, pairs, strict=True) if pictured else ():
        pixels = reader.thumbnail(record, pictured or "", _SIDE) if record else None
        if pixels is not None and pixels.size:
            sides.pictures.append((title, to_image(pixels)))
    if (
        pictured in changed
        and len(sides.pictures) == 2
        and (arrays := _arrays(whole, pictured or ""))
    ):
        _add_difference(sides, *arrays, None)
    sides.note = " ".join(one.message for _, record in whole for one in record.findings)
    return sides


def _arrays(pairs: list[tuple[Interpreter, StoredRecord]], name: str) -> tuple[Array, Array] | None:
    contents = [reader.reading(record).content(name) for reader, record in pairs]
    try:
        a, b = (one.item().array if one.numeric else None for one in contents)
    except (DecodeError, UnsupportedError):
        return None
    return None if a is None or b is None else (a, b)


def _where_they_part(pairs: list[tuple[Interpreter, StoredRecord]], name: str) -> list[str] | None:
    """For values that look alike in a few words."""
    contents = [reader.reading(record).content(name) for reader, record in pairs]
    if all(one.kind in (TEXT, JSON) for one in contents):
        texts = [b"\n".join(one.strings) for one in contents]
        first, second = (np.frombuffer(text, np.uint8, min(map(len, texts))) for text in texts)
        start = max(int(np.append(first != second, True).argmax()) - _CONTEXT_BYTES, 0)
        return ["…" * bool(start) + one_line(text[start:]) for text in texts]
    arrays = _arrays(pairs, name)
    change = arrays and array_change(name, *arrays)
    if not change or is_picture(contents[0]):
        return None
    if not change.largest:
        return [change.a, change.b]
    most = change.largest[0]
    more = f" and {change.differing - 1:,} more" * (change.differing > 1)
    return [f"{exact_text(value)} at {list(most.index)}{more}" for value in (most.a, most.b)]


def _add_difference(sides: Sides, a: Array, b: Array, through: tuple[int, ...] | None) -> str:
    """Returns the place that is shown."""
    if (image := difference_image(a, b, through, _SIDE)) is None:
        return ""
    scale = f", up to {number_text(image.most, 3)}" if image.most else ""  # NaN has no size
    sides.pictures.append((f"Difference{scale}", to_image(image.pixels)))
    sides.spot = image.spot if through else None
    return image.place


def array_sides(
    readers: tuple[Interpreter, Interpreter], change: ArrayChange, element: int
) -> Sides:
    """The pictures are of the plane through one of the largest differences."""
    sides = Sides(("Largest at", "A", "B", "Difference"), note=change.text)
    sides.rows = [
        (str(list(one.index)), exact_text(one.a), exact_text(one.b), number_text(one.difference))
        for one in change.largest
    ]
    if change.largest:
        arrays = array_pairs(readers[0].dataset, readers[1].dataset)[change.name]
        through = change.largest[element].index
        axes = default_axes(arrays[0].shape, arrays[0].dtype)
        if all(map(is_numeric, arrays)) and axes[1] is not None:
            planes = [_plane(array, through, axes) for array in arrays]
            ends = [automatic_levels(real_values(plane)) for plane in planes]
            # One scale for both, or a single outlier would make all of B look changed.
            display = Display(levels=(min(one[0] for one in ends), max(one[1] for one in ends)))
            for title, plane in zip("AB", planes, strict=True):
                sides.pictures.append((title, to_image(render(plane, display).pixels)))
        if place := _add_difference(sides, *arrays, through):
            sides.note += (
                f". The pictures show {printable(change.name)}{place}; black is no difference."
            )
    return sides


def _plane(array: Array, through: tuple[int, ...], axes: tuple[int | None, ...]) -> NumpyArray:
    """By rows, columns and any colour, and thinned out if it is large."""
    sizes = array.readable_rows, *array.shape[1:]
    step = max(size for n, size in enumerate(sizes) if n in axes) // (2 * _SIDE) + 1
    index = tuple(
        slice(0, size, step if n in axes[:2] else 1) if n in axes else through[n]
        for n, size in enumerate(sizes)
    )
    shown = [n for n in axes if n is not None]
    return array[index].transpose([sorted(shown).index(n) for n in shown])


def feature_sides(change: FeatureChange) -> Sides:
    if not change.bars:
        return Sides(
            ("Feature", "A", "B"), [(printable(change.name), change.a or "", change.b or "")], 1
        )
    totals = sum(bar[1] for bar in change.bars), sum(bar[2] for bar in change.bars)
    tallest = max(max(a / totals[0], b / totals[1]) for _, a, b in change.bars)

    def bar(count: int, total: int) -> str:
        return f"{'█' * round(14 * count / total / tallest)} {count / total:.1%}"

    rows = [(label, bar(a, totals[0]), bar(b, totals[1])) for label, a, b in change.bars]
    return Sides((printable(change.name), "A", "B"), [*rows], note=change.text)
