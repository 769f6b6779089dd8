"""A mask with the shape of the array that it labels, which is sliced along with it."""

from viewer.content.annotations.masks import Mask, semantic_mask
from viewer.content.arrays.slicing import Slicing, read_plane
from viewer.content.model import Item
from viewer.content.record_content import Reading
from viewer.core.values import Array
from viewer.dataset.roles import Role, role_of

_SIDE, _TRIED = 2048, 16


def aligned_mask(reading: Reading, name: str, slicing: Slicing) -> Mask | None:
    """It reads only the slice that is shown."""
    if (found := find_aligned(reading, name, slicing)) is None:
        return None
    return semantic_mask(found[0], read_plane(Item(found[1]), found[2], _SIDE).values)


def find_aligned(
    reading: Reading, name: str, slicing: Slicing
) -> tuple[str, Array, Slicing] | None:
    """The mask's name and array, and the slicing of it that lies over the picture."""
    chosen = reading.chosen.overlay.mask
    if name == chosen or Role.MASK in role_of(name):
        return None
    named = sorted(one for one in reading.features if Role.MASK in role_of(one))
    for one in [chosen] if chosen else named[:_TRIED]:
        array = reading.content(one).array
        if array is None or array.dtype.kind not in "biuf" or not array.size:
            continue
        if alike := _sliced_alike(slicing, array.shape):
            return one, array, alike
    return None


def _sliced_alike(slicing: Slicing, shape: tuple[int, ...]) -> Slicing | None:
    """The picture may have one more axis, of channels: the last, the first or the second."""
    ours, theirs = (
        [axis for axis, size in enumerate(one) if size != 1] for one in (slicing.shape, shape)
    )
    for dropped in (None, *ours[-1:], *ours[:2]):
        kept = [axis for axis in ours if axis != dropped]
        if [slicing.shape[axis] for axis in kept] != [shape[axis] for axis in theirs]:
            continue
        places: dict[int | None, int] = dict(zip(kept, theirs, strict=True))
        if slicing.rows in places and slicing.columns in places:
            axes = places[slicing.rows], places[slicing.columns], places.get(slicing.colour)
            return Slicing(shape, *axes, ()).at({places[one]: slicing.index[one] for one in kept})
    return None
