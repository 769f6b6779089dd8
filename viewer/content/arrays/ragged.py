"""TFDS's sequences of sequences: flat values, and the lengths of the rows of each level."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from viewer.content.arrays.memory import numbers_of
from viewer.content.sidecars.tfds_features import FLAT_VALUES
from viewer.core.limits import MAX_ELEMENTS, MAX_NESTING
from viewer.core.values import Integers, NumpyArray, Value
from viewer.dataset.roles import Role, role_of


def lengths_name(name: str, level: int) -> str:
    return f"{name.removesuffix(FLAT_VALUES)}/ragged_row_lengths_{level}"


def row_lengths(features: Mapping[str, Value], name: str) -> list[Integers]:
    """For flat values, each level from the outermost. None at all if they do not add up."""
    levels: list[Integers] = []
    for level in range(MAX_NESTING if name.endswith(FLAT_VALUES) else 0):
        lengths = numbers_of(features.get(lengths_name(name, level)))
        if lengths is None:
            break
        if not ((lengths >= 0) & (lengths <= MAX_ELEMENTS)).all():
            return []
        levels.append(lengths.astype(np.int64))
    return levels if all(outer.sum() == len(inner) for outer, inner in pairwise(levels)) else []


def item_places(
    features: Mapping[str, Value], name: str, frames: int
) -> tuple[Integers, Integers] | None:
    """For each item of flat values, its frame and its outermost row. None if frames do not fit.

    The outermost rows are frames, or else tracks. A track names its frames in a feature beside
    it, or has an item for every frame.
    """
    levels = row_lengths(features, name)
    values = features[name]
    if not levels or not isinstance(values, np.ndarray) or levels[-1].sum() > values.size:
        return None
    owners = np.arange(len(levels[0]))
    for lengths in levels:
        owners = np.repeat(owners, lengths)
    if Role.PER_TRACK not in role_of(name):
        return (owners, owners) if len(levels[0]) == frames else None
    parent = name.removesuffix(FLAT_VALUES).rpartition("/")[0]
    named = numbers_of(features.get(f"{parent}/frames{FLAT_VALUES}"))
    if named is not None and len(named) == len(owners):
        return named.astype(np.int64), owners
    whole = len(owners) == frames * len(levels[0]) and (levels[0] == frames).all()
    return (np.arange(len(owners)) % frames, owners) if whole else None


def frame_part(
    features: Mapping[str, Value], name: str, frame: int, frames: int
) -> NumpyArray | None:
    """The numbers of one frame: a part of flat values, or those of the tracks that are in it."""
    values = np.asarray(features[name])
    flat: str | None = name
    if not name.endswith(FLAT_VALUES):
        parent = name[: name.rfind("/") + 1]
        tracks = features if Role.PER_TRACK in role_of(name) else ()
        flat = next(
            (one for one in tracks if one.startswith(parent) and one.endswith(FLAT_VALUES)), None
        )
    places = item_places(features, flat, frames) if flat else None
    if places is None or not len(places[0]):
        return None
    chosen = places[0] == frame
    if flat != name:
        return values[places[1][chosen]] if places[1].max() < len(values) else None
    return None if values.size % len(chosen) else values.reshape(len(chosen), -1)[chosen].ravel()
