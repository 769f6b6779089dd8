"""The colours and ranges of curves."""

from math import ceil, floor, log10

import numpy as np
from PySide6.QtGui import QColor

from viewer.content.images.colours import object_colour
from viewer.content.images.render import finite_range
from viewer.core.values import NumpyArray
from viewer.ui.widgets import theme
from viewer.ui.widgets.colour_bar import Key

_DRAWN_LIMIT = 1e100  # Qt squares coordinates
_CURVE_COLOURS = (7, 2, 1, 5, 6, 8, 11, 9, 10, 4, 12)  # blue comes first, as the accent


def curve_colour(number: int) -> QColor:
    if not number:
        return theme.colour("accent")
    colour = QColor(*object_colour(_CURVE_COLOURS[(number - 1) % 11] + 12 * (number > 11)))
    return colour if theme.is_dark() else colour.darker(118)


def key_for(colour: QColor, text: str) -> Key:
    return (colour.red(), colour.green(), colour.blue()), text


def drawable(values: NumpyArray, logarithmic: bool = False) -> NumpyArray:
    """What has no place on the axis becomes NaN, which is drawn as a gap."""
    with np.errstate(all="ignore"):
        points = np.log10(values, dtype=np.float64) if logarithmic else values.astype(np.float64)
    return np.where(np.isfinite(points), points.clip(-_DRAWN_LIMIT, _DRAWN_LIMIT), np.nan)


def span_of(values: NumpyArray) -> tuple[float, float]:
    """A range to show, with some height even for no values or one."""
    low, high = finite_range(values) or (0.0, 1.0)
    if high - low > max(abs(low) * 1e-12, 1 / _DRAWN_LIMIT):
        return low, high
    margin = abs(low) * 0.1 if abs(low) > 10 / _DRAWN_LIMIT else 1.0
    return low - margin, high + margin


def ticks(low: float, high: float, most: float, whole: bool = False) -> list[float]:
    least = max((high - low) / max(most, 1), 1 if whole else 0)
    step = next(one for n in (1, 2, 5, 10) if (one := n * 10.0 ** floor(log10(least))) >= least)
    return [at * step for at in range(ceil(low / step), floor(high / step) + 1)]
