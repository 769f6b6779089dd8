# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
"""Turns the bounds of rows into a batch's arrays, in Cython's pure-Python mode.

It keeps the GIL. NumPy would let go of it for each array, and with two threads at work, getting
it back takes longer than the arithmetic.
"""

import cython

COMPILED = cython.compiled


def lay_out(
    bounds: cython.longlong[::1],
    position: cython.longlong,
    header: cython.longlong,
    framing: cython.longlong,
    out: cython.longlong[::1],
) -> None:
    """Fill the quarters of `out` with the payloads' starts and lengths, and offsets and sizes."""
    count: cython.longlong = min(len(bounds) - 1, len(out) // 4)
    row: cython.longlong
    for row in range(count):
        begin: cython.longlong = bounds[row]
        size: cython.longlong = bounds[row + 1] - begin
        out[row] = begin + header
        out[count + row] = size - framing
        out[2 * count + row] = begin + position
        out[3 * count + row] = size
