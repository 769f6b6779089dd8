"""Values as the cells of a table, a region at a time."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from viewer.content.arrays.memory import is_numeric
from viewer.content.arrays.slicing import is_picture
from viewer.content.detect.recognise import Context, recognise
from viewer.content.model import Content, array_content
from viewer.content.record_content import Reading
from viewer.content.summaries import exact_text, summarise
from viewer.content.value_view import Focus
from viewer.core.cancel import check_cancelled
from viewer.core.errors import DecodeError
from viewer.core.formatting import printable
from viewer.core.values import Steps

_STEP_COLUMNS, _STEP_VALUES = 64, 8


@dataclass(slots=True)
class Cells:
    """`texts` fills `rows` × `columns` of a table of `shape`. `odd` cells say why they are."""

    shape: tuple[int, int]
    rows: range
    columns: range
    texts: list[list[str]]
    titles: list[str] | None = None
    odd: dict[tuple[int, int], str] = field(default_factory=dict)
    numeric: bool = False
    stepped: bool = False  # its rows are steps
    marked: int | None = None  # a row to point out


def _around(sight: range, size: int) -> range:
    """With a margin on both sides, so that a little scrolling needs no reading."""
    length = 2 * len(sight)
    start = max(min(sight.start - length // 4, size - length), 0)
    return range(start, min(start + length, size))


def value_cells(focus: Focus, rows: range, columns: range) -> Cells:
    """The region of the slice in view around these rows and columns."""
    item, slicing, labels = focus.item, focus.slicing, focus.labels
    shape = (slicing.height, slicing.width) if item.array.size else (0, 0)
    rows, columns = _around(rows, shape[0]), _around(columns, shape[1])
    cells = Cells(shape, rows, columns, [], numeric=is_numeric(item.array))
    cells.stepped = bool(focus.steps) and slicing.rows == 0 and focus.content.array is not None
    cells.marked = focus.position.row if slicing.rows == 0 else None
    if not item.array.size:
        return cells
    values = slicing.arranged(item.array.read(slicing.ranges(rows, columns)))
    named = labels if values.ndim == 2 and shape[1] == 1 and values.dtype.kind in "iuf" else None
    if (
        named
        and shape[0] == len(named.names)
        and named.is_one_hot(item.array.read(slicing.ranges()))
    ):
        named = None
    # Python's own integers print far quicker than NumPy's.
    for number, line in zip(
        rows, values.tolist() if values.dtype.kind in "iub" else values, strict=True
    ):
        if values.ndim == 3:
            texts = [", ".join(map(exact_text, pixel)) for pixel in line]
        elif named and (name := named.name_of(line[0])):
            texts, cells.numeric = [f"{exact_text(line[0])}  {printable(name)}"], False
        else:
            texts = list(map(exact_text, line))
        if item.lengths is not None:
            for place in columns[max(item.lengths[number] - columns.start, 0) :]:
                texts[place - columns.start] = ""
                cells.odd[number, place] = f"This step has only {item.lengths[number]:,} values."
        cells.texts.append(texts)
    cells.titles = ["value"] if slicing.columns is None else None
    return cells


def _step_count(reading: Reading, name: str) -> int:
    value, content = reading.features[name], reading.content(name)
    if isinstance(value, Steps | list):
        return len(value)
    return content.array.shape[0] if content.array is not None and content.array.ndim else 0


def _step(reading: Reading, name: str, step: int) -> tuple[Content, int]:
    """What one step holds, and how many values."""
    value, content = reading.features[name], reading.content(name)
    if (
        content.array is not None
        and content.item().lengths is None
        and not isinstance(value, Steps)
    ):
        return array_content(content.array[step]), 1
    if isinstance(value, Steps | list):
        held = value[step] if isinstance(value, Steps) else value[step : step + 1]
    else:
        item = content.item()
        held = item.array[step][: None if item.lengths is None else item.lengths[step]]
    count = len(held) if isinstance(held, list | Steps) else held.size
    return recognise(
        held, Context(name, reading.features, view=reading.chosen.views.get(name))
    ), count


def step_cells(
    reading: Reading, feature: str | None, rows: range, token_text: Callable[[Content], str | None]
) -> Cells:
    """A row a step, and a column for each feature that has steps."""
    counts: dict[str, int] = {}
    for name in sorted(reading.features, key=lambda name: (name != feature, name)):
        if len(counts) < _STEP_COLUMNS and reading.content(name).stepped:
            counts[name] = _step_count(reading, name)
    names = sorted(counts, key=lambda name: (not is_picture(reading.content(name)), name))
    most = max(counts.values(), default=0)
    rows = _around(rows, most)
    cells = Cells(
        (most, len(names)), rows, range(len(names)), [[] for _ in rows], names, stepped=True
    )
    for column, name in enumerate(names):
        check_cancelled()
        tokens, labels = name in reading.token_features, reading.labels(name)
        usual = None if tokens else _usual_length(reading, name)  # texts differ in length
        for step, line in zip(rows, cells.texts, strict=True):
            text = ""
            if step >= counts[name]:
                cells.odd[step, column] = f"Ragged: this feature has only {counts[name]:,} steps."
            else:
                try:
                    content, length = _step(reading, name, step)
                    words = token_text(content) if tokens else None
                    text = (
                        printable(words) if words else summarise(content, labels, _STEP_VALUES).text
                    )
                    if usual is not None and length != usual:
                        cells.odd[step, column] = f"Ragged: {length:,} here, most have {usual:,}."
                except DecodeError as error:
                    cells.odd[step, column] = str(error)
            line.append(text)
    return cells


def _usual_length(reading: Reading, name: str) -> int | None:
    value, content = reading.features[name], reading.content(name)
    if isinstance(value, Steps):
        lengths = [len(one) if isinstance(one, list | Steps) else one.size for one in value]
    elif content.array is not None and (ragged := content.item().lengths) is not None:
        lengths = ragged.tolist()
    else:
        return None
    return Counter(lengths).most_common(1)[0][0] if lengths else None
