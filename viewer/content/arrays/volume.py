"""Three slices through one place of an array."""

from dataclasses import replace

from viewer.content.arrays.slicing import Slicing

_LEAST_SIDE = 4


def volume_axes(slicing: Slicing, stepped: bool) -> list[int]:
    """The two shown and the longest other one, in order; none if it is no volume."""
    others = [axis for axis in slicing.sliding if axis or not stepped]
    if not others or slicing.rows is None or slicing.columns is None:
        return []
    axes = sorted((slicing.rows, slicing.columns, max(others, key=slicing.shape.__getitem__)))
    return axes if min(slicing.shape[axis] for axis in axes) >= _LEAST_SIDE else []


def cuts_through(slicing: Slicing, axes: list[int], place: list[int]) -> list[Slicing]:
    """One across each of the axes."""
    cuts = []
    for across, at in zip(axes, place, strict=True):
        rows, columns = (axis for axis in axes if axis != across)
        index = dict(enumerate(slicing.index)) | {across: at, rows: 0, columns: 0}
        cuts.append(replace(slicing, rows=rows, columns=columns).at(index))
    return cuts
