"""Finds hashes that lie close together, without comparing all against all.

The hashes are sorted many times, each time with their bits in another order, and each is compared
with the few that follow it. Two that differ in few bits are neighbours in some of those orders.
"""

from math import comb

import numpy as np

from viewer.content.images.sketch import MIRROR_BITS
from viewer.core.cancel import check_cancelled
from viewer.core.values import Integers, NumpyArray

_DISTANCES = range(14, 9, -1)  # in bits
_STRANGERS = 0.1  # a hash: how many may be that close by chance
_ORDERS = 40
_NEIGHBOURS = 4
_KEPT = 6  # a hash, so that a crowd of look-alikes costs no more than as many strangers
_SLAB = 1 << 15  # what stays in the processor's cache
_PLACE_BITS = 29


def close_pairs(hashes: NumpyArray) -> tuple[Integers, Integers, NumpyArray]:
    """Two places for each pair, closest first, and whether one must be mirrored to be close."""
    count, most = len(hashes), _reach(len(hashes))
    both = np.concatenate([hashes, hashes ^ MIRROR_BITS])
    random, found = np.random.default_rng(0), [np.empty(0, np.int64)]
    for _ in range(_ORDERS if count > 1 else 0):
        check_cancelled()
        keys = _sorted_keys(both, random.permutation(64))
        found += [_close_in(keys[at : at + _SLAB + _NEIGHBOURS], both, most) for at in _slabs(keys)]
        if sum(map(len, found)) > 2 * _KEPT * count:
            found = [_closest(np.concatenate(found))]
    pairs = _closest(np.concatenate(found))
    pairs = pairs[np.argsort(pairs >> (_PLACE_BITS + 1) & 15, kind="stable")]
    return pairs >> (_PLACE_BITS + 5), pairs >> 1 & (1 << _PLACE_BITS) - 1, (pairs & 1) > 0


def _reach(count: int) -> int:
    """The more hashes there are, the closer two must be to be worth a look."""
    chances = {most: sum(comb(64, bits) for bits in range(most + 1)) / 2**64 for most in _DISTANCES}
    return next((most for most in chances if count * chances[most] <= _STRANGERS), _DISTANCES[-1])


def _slabs(values: NumpyArray) -> range:
    return range(0, len(values), _SLAB)


def _place_mask(hashes: NumpyArray) -> np.uint64:
    return np.uint64((1 << len(hashes).bit_length()) - 1)


def _sorted_keys(hashes: NumpyArray, order: Integers) -> NumpyArray:
    """The shuffled bits of each hash, with its place for the last of them."""
    bits = np.arange(256, dtype=np.uint64)[:, None] >> np.arange(8, dtype=np.uint64) & np.uint64(1)
    of_bytes = (bits << order.astype(np.uint64).reshape(8, 1, 8)).sum(axis=2) & ~_place_mask(hashes)
    keys, parts = np.arange(len(hashes), dtype=np.uint64), hashes.view(np.uint8).reshape(-1, 8)
    for at in _slabs(keys):
        for byte, table in enumerate(of_bytes):
            keys[at : at + _SLAB] |= table.take(parts[at : at + _SLAB, byte])
    keys.sort()
    return keys


def _close_in(keys: NumpyArray, both: NumpyArray, most: int) -> Integers:
    """Each pair as one number: the later place, the distance, the earlier place, the mirroring."""
    places, count, pairs = (keys & _place_mask(both)).view(np.int64), len(both) // 2, []
    hashes = both.take(places)
    for step in range(1, _NEIGHBOURS + 1):
        distance = np.bitwise_count(hashes[step:] ^ hashes[:-step])
        close = np.flatnonzero(distance <= most)
        turned, one = np.divmod(places[close], count)
        also, other = np.divmod(places[close + step], count)
        packed = np.maximum(one, other) << 4 | distance[close]
        packed = (packed << _PLACE_BITS | np.minimum(one, other)) << 1 | turned ^ also
        pairs.append(packed[one != other])
    return np.concatenate(pairs)


def _closest(pairs: Integers) -> Integers:
    """Each once, and for each later place only the closest few."""
    pairs.sort()
    pairs = pairs[np.diff(pairs, prepend=-1) != 0]
    later, kept = pairs >> (_PLACE_BITS + 5), np.ones(len(pairs), bool)
    kept[_KEPT:] = later[_KEPT:] != later[:-_KEPT]
    closest: Integers = pairs[kept]
    return closest
