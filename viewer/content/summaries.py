"""A value in a few words, for a cell of the table."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from viewer.content.annotations.labels import Labels
from viewer.content.arrays.memory import MemoryArray, is_numeric
from viewer.content.arrays.slicing import is_picture
from viewer.content.images.render import real_values
from viewer.content.model import AUDIO, BYTES, JSON, TEXT, Content
from viewer.core.formatting import printable
from viewer.core.values import NumpyArray

SPARK_POINTS = 48
_TEXT_BYTES = 400
_TEXT_CHARACTERS = 200
_LISTED = {"f": 4, "c": 1}  # other kinds: 8


@dataclass(frozen=True, slots=True)
class Summary:
    """`picture` says that there is a thumbnail; `numeric` that it is one bare number."""

    text: str
    picture: bool = False
    spark: NumpyArray | None = None
    numeric: bool = False


def exact_text(item: Any) -> str:
    """One element of an array, in the fewest digits that give it back."""
    if isinstance(item, np.void):
        return f"0x{item.tobytes()[:64].hex()}"
    if isinstance(item, bytes):
        return one_line(item)
    if isinstance(item, str):
        return printable(item[:_TEXT_CHARACTERS])
    return str(item).strip("()")


def short_text(item: Any, digits: int = 6, grouped: bool = False) -> str:
    """Rounded to significant digits, but never within its whole part.

    `grouped` puts commas between thousands, for a figure that stands alone.
    """
    if grouped and isinstance(item, np.integer | int) and not isinstance(item, np.timedelta64):
        return f"{item:,}" if abs(int(item)) >= 10_000 else str(item)
    if isinstance(item, np.complexfloating | complex):
        return f"{item.real:.{digits - 2}g}{item.imag:+.{digits - 2}g}j"
    if not isinstance(item, np.floating | float):
        return exact_text(item)
    number = float(item)
    if number != number:
        return "NaN"
    whole = 10**digits <= abs(number) < 1e13
    return format(number, f"{',' * grouped}.0f" if whole else f".{digits}g")


def one_line(data: bytes) -> str:
    text = data[:_TEXT_BYTES].decode(
        errors="backslashreplace" if len(data) <= _TEXT_BYTES else "ignore"
    )
    cut = len(data) > _TEXT_BYTES or len(text) > _TEXT_CHARACTERS
    return printable(text[:_TEXT_CHARACTERS]) + "…" * cut


def summarise(content: Content, labels: Labels | None, listed: int = 0) -> Summary:
    """A few numbers are spelled out: more than usual if `listed` says so."""
    if content.kind in (TEXT, JSON):
        return Summary(_texts(content.strings, content.kind))
    array = content.array
    if array is None or content.kind == BYTES or is_picture(content):
        return Summary(content.label, is_picture(content))
    if not array.size:
        return Summary("[]" if array.ndim == 1 else content.label)
    plain = content.item().lengths is None and array.size == max(array.shape, default=1)
    if plain and array.size <= (listed or _LISTED.get(array.dtype.kind, 8)):
        return _listed(array[()].reshape(-1), labels)
    spark = None
    if plain and is_numeric(array) and isinstance(array, MemoryArray):
        spark = _spark(array.values.reshape(-1))
    if content.kind == AUDIO and (rate := content.item().rate):
        return Summary(f"audio {max(array.shape) / rate:,.2f} s, {rate / 1000:g} kHz", spark=spark)
    return Summary(content.label, spark=spark)


def _texts(strings: list[bytes], kind: str) -> str:
    if len(strings) == 1:
        data = strings[0]
        text = one_line(b" ".join(data[:2000].split()) if kind == JSON else data)
        return text if text.strip() else f'"{text}"'
    if len(strings) > 2 and strings[:1000].count(strings[0]) == len(strings):
        return f"{len(strings):,} × {one_line(strings[0])}"
    shown = ", ".join(map(one_line, strings[:12]))
    cut = len(strings) > 12 or len(shown) > _TEXT_CHARACTERS
    return f"[{shown[:_TEXT_CHARACTERS]}, …] ({len(strings):,})" if cut else f"[{shown}]"


def _listed(items: NumpyArray, labels: Labels | None) -> Summary:
    named = (
        labels if labels and items.dtype.kind in "iuf" and not labels.is_one_hot(items) else None
    )
    names = [named and named.name_of(item) for item in items]
    if len(items) == 1:
        text = short_text(items[0], 7)
        if names[0]:
            return Summary(f"{text} {printable(names[0])}")
        return Summary(text, numeric=is_numeric(items) and not labels)
    if not all(names):
        return Summary(f"[{', '.join(short_text(item, 4) for item in items)}]")
    return Summary(f"[{printable(', '.join(map(str, names)))}]")


def _spark(values: NumpyArray) -> NumpyArray | None:
    """Lows and highs in turn, so that a waveform keeps its outline."""
    with np.errstate(all="ignore"):
        points = real_values(values[:: len(values) // 8192 + 1]).astype(np.float64)
    finite = np.isfinite(points)
    if not finite.any():
        return None
    points[~finite] = points[finite].min()
    if len(points) <= SPARK_POINTS:
        return points
    starts = np.linspace(0, len(points), SPARK_POINTS // 2, endpoint=False).astype(int)
    pairs = np.column_stack(
        [np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)]
    )
    falling = points[starts] > points[np.append(starts[1:], len(points)) - 1]
    pairs[falling] = pairs[falling, ::-1]
    return pairs.reshape(-1)
