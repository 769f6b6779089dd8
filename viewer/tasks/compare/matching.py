"""Pairs the records of two datasets. It holds a few numbers for each record, and no values."""

import hashlib
from array import array
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from viewer.core.errors import UsageError
from viewer.core.values import Column, Integers, NumpyArray
from viewer.dataset.columns import values_by_row
from viewer.dataset.dataset import ShardSet
from viewer.dataset.row_set import EVERYTHING, Choice, picks
from viewer.dataset.rows import KeySet
from viewer.table.chunks import Chunk
from viewer.table.functions.digests import DIGEST_BYTES, SAMPLE_KEY, digest_name
from viewer.table.lasting_name import feature_bytes
from viewer.table.recipe import Recipe
from viewer.table.sql_columns import EXTRAS, family
from viewer.table.table_pass import TablePass
from viewer.workers.events import Report

_DIGEST = np.dtype(f"S{DIGEST_BYTES}")


@dataclass(slots=True)
class ComparedDigests:
    """For each record in order. One that cannot be read has no `content`, and `names` are keys."""

    keys: Integers
    content: NumpyArray
    names: NumpyArray


def fingerprints(dataset: ShardSet, key: str | None, report: Report) -> ComparedDigests:
    whole, named = digest_name([]), family(key or "")
    wanted = {whole, family(SAMPLE_KEY), named} - {"", *EXTRAS}
    recipe = Recipe(dataset, frozenset(wanted))
    keys, contents, names = [np.empty(0, np.int64)], [np.empty(0, _DIGEST)], [np.empty(0, _DIGEST)]
    for chunk in TablePass(recipe, EVERYTHING).chunks(None, report):
        content, readable = np.zeros((len(chunk), 2), np.uint64), np.zeros(len(chunk), bool)
        for column in chunk.features.get(whole, ()):
            content[column.rows] = np.frombuffer(column.values.tobytes(), np.uint64).reshape(-1, 2)
            readable[column.rows] = True
        # A renamed sample is a duplicate of the old one, but it is not the same record.
        content ^= _digests(chunk.features.get(SAMPLE_KEY, ()), len(chunk))
        if key:
            name = _digests(_key_columns(dataset, chunk, key), len(chunk))
            content += name
            name[~readable] = 0
            names.append(name.view(_DIGEST).reshape(-1))
        content[~readable] = 0
        keys.append(chunk.keys)
        contents.append(content.view(_DIGEST).reshape(-1))
    found = ComparedDigests(*map(np.concatenate, (keys, contents, names)))
    if key and (found.content != b"").any() and not (found.names != b"").any():
        known = ", ".join(sorted(recipe.met)[:20])
        raise UsageError(f"No record of {dataset.paths[0]} has a feature {key!r}. It has {known}.")
    return found


def _key_columns(dataset: ShardSet, chunk: Chunk, key: str) -> list[Column]:
    if key in chunk.features:
        return chunk.features[key]
    if family(key) in EXTRAS:
        return [chunk.extra(dataset, family(key))]
    return next((one for n, one in chunk.features.items() if family(n) == family(key)), [])


def _digests(columns: Iterable[Column], count: int) -> NumpyArray:
    """Two words a row, and zeros where it has no value. The width of a number does not count."""
    words = np.zeros((count, 2), np.uint64)
    for column in columns:
        kind, counts = column.values.dtype.kind, np.diff(column.bounds)
        if column.byte_bounds is None and kind in "biuf":
            values = column.values.astype(np.float64 if kind == "f" else np.int64)
            single = counts == 1
            words[column.rows[single], 0] = values[column.bounds[:-1][single]].view(np.uint64)
            words[column.rows[single], 1] = 1 + (kind == "f")
            if single.all():
                continue
            column = Column(column.rows, column.bounds, values)
        for row, items in values_by_row(column):
            if len(items) and not words[row, 1]:
                data = b"".join(feature_bytes({"": items}))
                words[row] = np.frombuffer(hashlib.sha256(data).digest(), np.uint64, 2)
    return words


def paired(first: NumpyArray, second: NumpyArray) -> tuple[Integers, Integers]:
    """The places of equal digests, by the first's order. Repeats pair in turn; blanks never."""
    order, other_order = np.argsort(first, kind="stable"), np.argsort(second, kind="stable")
    first, second = first[order], second[other_order]
    places = np.arange(len(first)) - first.searchsorted(first) + second.searchsorted(first)
    found = (places < second.searchsorted(first, "right")) & (first != b"")
    left, right = order[found], other_order[places[found]]
    by_left = np.argsort(left)
    return left[by_left], right[by_left]


def changed_features(
    sides: Iterable[tuple[ShardSet, Integers, Report]],
) -> tuple[list[str], NumpyArray]:
    """For pairs of records by their keys: names, and sorted rows of (pair, place among those)."""
    names: dict[str, int] = {}
    first, second = (_feature_digests(*side, names) for side in sides)
    odd = [
        one[~np.isin(one[:, 2], other[:, 2]), :2]
        for one, other in ((first, second), (second, first))
    ]
    return list(names), np.unique(np.concatenate(odd), axis=0)


def _feature_digests(
    dataset: ShardSet, keys: Integers, report: Report, names: dict[str, int]
) -> NumpyArray:
    """Rows of (pair, name, a digest of both and of the value)."""
    order, chosen, found = np.argsort(keys), KeySet(), array("q")
    chosen.add(keys[order])
    pairs = iter(order.tolist())
    for block, rows in picks(dataset, Choice(chosen), report):
        for row, pair in zip(rows.tolist(), pairs, strict=False):
            for name, value in block.record(row).readable()[0].items():
                digest = hashlib.sha256(b"%d:" % pair)
                for data in feature_bytes({name: value}):
                    digest.update(data)
                word = int.from_bytes(digest.digest()[:8], signed=True)
                found.extend((pair, names.setdefault(name, len(names)), word))
    return np.array(found, np.int64).reshape(-1, 3)
