"""Which types of number some bytes without a header may be."""

import numpy as np

from viewer.core.values import NumpyArray

_BY_WIDTH = {
    1: ("uint8", "int8"),
    2: ("bfloat16", "float16", "uint16", "int16"),
    4: ("float32", "int32", "uint32"),
    8: ("float64", "int64"),
}


def likely_types(data: bytes) -> list[str]:
    """All the usual ones, the likeliest first."""
    width = _width(np.frombuffer(data, np.uint8, len(data) // 8 * 8).reshape(-1, 8))
    ranks = {
        name: (size != width, "float" in name and not _plausible(data, name, size))
        for size, names in _BY_WIDTH.items()
        for name in names
    }
    return sorted(ranks, key=ranks.__getitem__)


def _width(octets: NumpyArray) -> int:
    """The bytes of a number each have a distribution of their own, which repeats with its width."""
    if len(octets) < 4:
        return 1
    shares = np.array([np.bincount(one >> 4, minlength=16) for one in octets.T]) / len(octets)
    chance = 6 / np.sqrt(len(octets))
    apart = {size: np.abs(shares[size:] - shares[:-size]).sum(axis=1).max() for size in (1, 2, 4)}
    return next((size for size in apart if apart[size] <= min(chance + 0.03, 0.9)), 8)


def _plausible(data: bytes, name: str, size: int) -> bool:
    """Measured values span a few powers of ten. Integers read as floats span many, or are tiny."""
    import ml_dtypes

    dtype = ml_dtypes.bfloat16 if name == "bfloat16" else np.dtype(name)
    with np.errstate(all="ignore"):
        values = np.abs(np.frombuffer(data, dtype, len(data) // size).astype(float))
    values = values[(values > 0) & np.isfinite(values)]
    if not len(values):
        return False
    low, middle, high = np.percentile(np.log10(values), [5, 50, 95])
    return bool(high - low < 4.5 and (-3 if name == "float16" else -9) < middle < 12)
