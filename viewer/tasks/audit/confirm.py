"""Decides whether two sketches show the same picture. Each function takes many pairs at once."""

import numpy as np

from viewer.content.images.sketch import COLOUR_SIDE, SIDE
from viewer.core.values import NumpyArray

_STEPS = 4
_LEAST_SHIFT, _MOST_SHIFT = 0.01, 0.15  # of a side: how far a slight crop moves an edge
_MARGIN = 3  # cells along the edges, which a crop may have taken
_HOPELESS = 0.5  # correlation, before the two are lined up
_DETAIL_ERROR = 0.4  # of the slopes, beside their own size
_SPOT_ERROR, _SPOT_LEVELS = 0.45, 3  # of the worst spot, beside the picture's contrast
_PLAIN_ERROR = 0.08  # of the worst cell, beside the picture's range
_GREY_CHROMA = 2
_COLOUR_ERROR, _COLOUR_LEVELS = 0.3, 6
_CLIPPED, _RELIT_LEVELS = 215, 12


def are_copies(first: NumpyArray, second: NumpyArray) -> NumpyArray:
    """Plain pictures must agree cell by cell: a digit that is moved is another."""
    one, other = first["grey"].astype(np.float32), second["grey"].astype(np.float32)
    plain = first["plain"] | second["plain"]
    worst = np.abs(one - other).max(axis=(1, 2))
    same: NumpyArray = plain & (worst <= _PLAIN_ERROR * np.ptp(one, axis=(1, 2)))
    hopeful = np.flatnonzero(~plain & (_correlation(one, other) > _HOPELESS))
    moves = np.zeros((len(one), 4), np.float32)
    same[hopeful], moves[hopeful] = _lined_up(one[hopeful], other[hopeful])
    lined = first[same]
    moved = _moved_colours(lined["colour"], moves[same])
    # After a crop, the cells along the edges do not show the same.
    cropped = np.abs(moves[same]).max(axis=1) > _LEAST_SHIFT
    lined["colour"][cropped] = second["colour"][same][cropped]
    lined["colour"][..., 1:-1, 1:-1] = moved[..., 1:-1, 1:-1]
    same[same] = colours_agree(lined, second[same])
    return same


def _centred(values: NumpyArray) -> NumpyArray:
    centred: NumpyArray = values - values.mean(axis=(1, 2), keepdims=True)
    return centred


def _size(values: NumpyArray) -> NumpyArray:
    size: NumpyArray = np.sqrt(np.square(values).mean(axis=(1, 2))) + 1e-6
    return size


def _correlation(one: NumpyArray, other: NumpyArray) -> NumpyArray:
    one, other = _centred(one), _centred(other)
    correlation: NumpyArray = (one * other).mean(axis=(1, 2)) / _size(one) / _size(other)
    return correlation


def _offsets(shift: NumpyArray, stretch: NumpyArray, side: int) -> NumpyArray:
    """How far the place that each cell is taken from lies from every cell of the axis."""
    cells = np.arange(side, dtype=np.float32)
    at = cells + side * shift[:, None] + 2 * stretch[:, None] * (cells - cells.mean())
    offsets: NumpyArray = at.clip(0, side - 1)[:, :, None] - cells
    return offsets


def _moved_colours(colour: NumpyArray, moves: NumpyArray) -> NumpyArray:
    down, across = (
        np.maximum(1 - np.abs(_offsets(moves[:, at], moves[:, at + 1], COLOUR_SIDE)), 0)[:, None]
        for at in (0, 2)
    )
    moved: NumpyArray = (down @ colour @ across.swapaxes(2, 3)).round()
    return moved


def _sampler(shift: NumpyArray, stretch: NumpyArray) -> NumpyArray:
    """Matrices that resample an axis. Their bell is equally wide wherever a sample falls."""
    weights = np.exp(-np.minimum(np.square(_offsets(shift, stretch, SIDE)), 30))
    sampler: NumpyArray = weights / weights.sum(axis=2, keepdims=True)
    return sampler


def _moved(grey: NumpyArray, moves: NumpyArray) -> NumpyArray:
    down, across = _sampler(moves[:, 0], moves[:, 1]), _sampler(moves[:, 2], moves[:, 3])
    moved: NumpyArray = down @ grey @ across.transpose(0, 2, 1)
    return moved


def _lined_up(one: NumpyArray, other: NumpyArray) -> tuple[NumpyArray, NumpyArray]:
    """Whether they agree, once least squares have found a tone curve and the moves; and those."""
    count, inner = len(one), (slice(None), slice(_MARGIN, -_MARGIN), slice(_MARGIN, -_MARGIN))
    moves = np.zeros((count, 4), np.float32)
    target = _centred(_moved(other, moves)[inner])
    from_middle = 2 * np.arange(SIDE, dtype=np.float32) - (SIDE - 1)
    for _ in range(_STEPS):
        moved = _centred(_moved(one, moves))
        moved /= _size(moved)[:, None, None]
        down, across = np.gradient(moved, axis=(1, 2))
        terms = [SIDE * down, down * from_middle[:, None], SIDE * across, across * from_middle]
        terms += [moved, moved * moved, moved * moved * moved, np.ones_like(moved)]
        basis = np.stack(
            [term[inner].reshape(count, (SIDE - 2 * _MARGIN) ** 2) for term in terms], 1
        )
        normal = (basis @ basis.transpose(0, 2, 1)).astype(np.float64) + 1e-2 * np.eye(len(terms))
        fit = np.linalg.solve(normal, basis @ target.reshape(count, basis.shape[2], 1))
        gain = _size(target) / _size(_centred(moved[inner]))
        moves = (moves + fit[:, :4, 0] / gain[:, None]).astype(np.float32)
        moves = moves.clip(-_MOST_SHIFT, _MOST_SHIFT)
    error = target - (fit.transpose(0, 2, 1) @ basis).reshape(target.shape)
    slight = (np.abs(moves[:, ::2]) + np.abs(moves[:, 1::2])).max(axis=1) < _MOST_SHIFT
    spot = np.abs(error).max(axis=(1, 2))
    agree: NumpyArray = slight & (_detail(error) <= _DETAIL_ERROR * _detail(target))
    # Brightening clips each colour by itself, which no curve of the luma follows.
    relit = np.abs(one.mean(axis=(1, 2)) - other.mean(axis=(1, 2))) > _RELIT_LEVELS
    return agree & (spot <= _SPOT_LEVELS + _SPOT_ERROR * (1 + 1.5 * relit) * _size(target)), moves


def _detail(values: NumpyArray) -> NumpyArray:
    detail: NumpyArray = _size(np.diff(values, axis=1)) + _size(np.diff(values, axis=2))
    return detail


def _chroma(sketches: NumpyArray) -> NumpyArray:
    chroma: NumpyArray = sketches["colour"].astype(np.float32) - 128
    return chroma


def is_coloured(sketches: NumpyArray) -> NumpyArray:
    coloured: NumpyArray = np.abs(_chroma(sketches)).max(axis=(1, 2, 3)) > _GREY_CHROMA
    return coloured


def colours_agree(first: NumpyArray, second: NumpyArray) -> NumpyArray:
    """A grey picture agrees with any. Colours may be stronger or paler, but not of another hue."""
    one, other = _chroma(first), _chroma(second)
    cell = SIDE // COLOUR_SIDE
    brighter = np.maximum(first["grey"], second["grey"])
    lit = brighter.reshape(-1, 1, COLOUR_SIDE, cell, COLOUR_SIDE, cell).mean(axis=(3, 5))
    sizes = [np.sqrt(np.square(each).mean(axis=(1, 2, 3), keepdims=True)) for each in (one, other)]
    gain = np.sqrt(((sizes[1] + 0.1) / (sizes[0] + 0.1)).clip(0.5, 2))
    one, other = one * gain, other / gain
    # Lining up is rough, so each cell may lie between its match and those around it.
    error = np.maximum(_beyond(one, other), _beyond(other, one))
    strength = np.maximum(np.abs(one), np.abs(other)).max(axis=1, keepdims=True)
    room = _COLOUR_LEVELS + _COLOUR_ERROR * strength * np.where(lit > _CLIPPED, 3, 1)
    agree: NumpyArray = (error <= room).all(axis=(1, 2, 3))
    return agree | ~(is_coloured(first) & is_coloured(second))


def _beyond(one: NumpyArray, other: NumpyArray) -> NumpyArray:
    """How far each cell lies outside what its match would be, moved by up to half a cell."""
    padded = np.pad(other, [(0, 0), (0, 0), (1, 1), (1, 1)], "edge")
    around = np.lib.stride_tricks.sliding_window_view(padded, (COLOUR_SIDE,) * 2, axis=(2, 3))
    low, high = (around.min(axis=(2, 3)) + other) / 2, (around.max(axis=(2, 3)) + other) / 2
    beyond: NumpyArray = np.maximum(low - one, one - high)
    return beyond
