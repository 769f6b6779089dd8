# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False
"""Finds where raw Snappy data can be cut, without decompressing it."""

import cython

COMPILED = cython.compiled


def packed_length(
    data: cython.const[cython.uchar][::1],  # type: ignore[valid-type]
    wanted: cython.longlong,
) -> cython.longlong:
    """How many bytes of whole elements unpack to exactly `wanted` bytes, or -1."""
    size: cython.longlong = len(data)
    at: cython.longlong = 0
    with cython.nogil:
        while wanted > 0 and at < size:
            kind: cython.int = data[at] & 3
            count: cython.longlong = data[at] >> 2
            at += 1
            if kind == 0:  # a literal, whose length may follow in up to four bytes
                if count >= 60:
                    width: cython.longlong = count - 59
                    if at + width > size:
                        break
                    place: cython.longlong = width
                    count = 0
                    while place:
                        place -= 1
                        count = count * 256 + data[at + place]
                    at += width
                at += count + 1
            elif kind == 1:
                count = (count & 7) + 3
                at += 1
            else:
                at += 2 if kind == 2 else 4
            wanted -= count + 1
    return at if wanted == 0 and at <= size else -1
