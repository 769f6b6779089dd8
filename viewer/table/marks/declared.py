"""Holds an edit to what features.json declares, so that TFDS still reads the export."""

import json
from collections.abc import Iterable, Mapping

import numpy as np

from viewer.content.sidecars.reader import Sidecars
from viewer.content.sidecars.tfds_features import FEATURES_NAME, FeatureSpec
from viewer.core.errors import UsageError
from viewer.core.formatting import counted
from viewer.dataset.dataset import ShardSet
from viewer.storage.paths import folder_of

_INTEGERS = {f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32)}


def hold_to_declared(dataset: ShardSet, shards: Iterable[int], edits: Mapping[str, str]) -> None:
    """`edits` give JSON that has its feature's type. Raises UsageError."""
    for folder in {folder_of(dataset.shards[n].spec.entries[0].path) for n in shards}:
        specs = Sidecars(dataset.folders, folder, []).specs
        for name in edits.keys() & specs.keys():
            given = json.loads(edits[name])
            if demand := _unmet(specs[name], given if isinstance(given, list) else [given]):
                raise UsageError(f"{name} cannot be set: {FEATURES_NAME} gives it {demand}.")


def _unmet(spec: FeatureSpec, items: list[object]) -> str:
    if spec.role not in ("label", "tensor", "box", "text") or spec.encoding != "none":
        return ""
    if not spec.depth and spec.width and len(items) != spec.width and (items or not spec.optional):
        return counted(spec.width, "value")
    numbers = [one for one in items if isinstance(one, int)]
    if spec.role == "label" and spec.classes:
        low, high = -1, spec.classes - 1  # TFDS writes -1 for no label
    elif spec.dtype in _INTEGERS:
        low, high = np.iinfo(spec.dtype).min, np.iinfo(spec.dtype).max
    else:
        return ""
    return "" if all(low <= one <= high for one in numbers) else f"values from {low} to {high}"
