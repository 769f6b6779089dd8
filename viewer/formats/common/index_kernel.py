# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False
"""Reads the lines of a text index without the GIL: it has one for each record of its shard."""

import cython

COMPILED = cython.compiled

_LARGEST = cython.declare(cython.longlong, 922337203685477579)  # takes one more digit


def read_pairs(
    text: cython.const[cython.uchar][::1],  # type: ignore[valid-type]
    firsts: cython.longlong[::1],
    seconds: cython.longlong[::1],
) -> cython.longlong:
    """Count the lines that start with two integers. A line that does not gives -1 - its place.

    Blank lines and further columns are passed over.
    """
    size: cython.longlong = len(text)
    room: cython.longlong = min(len(firsts), len(seconds))
    at: cython.longlong = 0
    count: cython.longlong = 0
    column: cython.longlong = 0
    with cython.nogil:
        while at <= size:
            byte: cython.int = text[at] if at < size else 10
            if byte == 10 or byte == 13:
                if column == 1:
                    break
                count, column = count + (column > 0), 0
                at += 1
            elif byte == 32 or byte == 9 or column == 2:
                at += 1
            else:
                start: cython.longlong = at + (byte == 45)  # a minus sign
                end: cython.longlong = start
                number: cython.longlong = 0
                while end < size and 48 <= text[end] <= 57 and number <= _LARGEST:
                    number = 10 * number + (text[end] - 48)
                    end += 1
                if end == start or count >= room or (end < size and text[end] > 32):
                    break
                if column:
                    seconds[count] = -number if start > at else number
                else:
                    firsts[count] = -number if start > at else number
                at, column = end, column + 1
    return count if at > size else -1 - at
