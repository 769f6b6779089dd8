# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False
"""RecordIO's per-record loops, under the same rules as those of tfrecord_kernel."""

import cython

INTACT = 0
IN_PARTS = 1  # intact, to be joined
JUNK = 2
STRAY_PART = 3
OVERLAID = 4  # another record starts inside it
CUT = 5  # the file ends inside it
BAD_PADDING = 6

_MAGIC = cython.declare(cython.uint, 0xCED7230A)
_BROKEN = cython.declare(cython.longlong, -1)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _word(data: cython.p_uchar, at: cython.longlong) -> cython.uint:
    first: cython.uint = data[at]
    second: cython.uint = data[at + 1]
    third: cython.uint = data[at + 2]
    fourth: cython.uint = data[at + 3]
    return first | second << 8 | third << 16 | fourth << 24


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _part_end(data: cython.p_uchar, at: cython.longlong) -> cython.longlong:
    length: cython.longlong = _word(data, at + 4) & 0x1FFFFFFF
    return at + 8 + (length + 3 >> 2 << 2)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _record_end(
    data: cython.p_uchar, at: cython.longlong, size: cython.longlong
) -> cython.longlong:
    """Follow the parts of the record at `at`. The end may lie past `size`."""
    flag: cython.int = data[at + 7] >> 5
    at = _part_end(data, at)
    while flag == 1 or flag == 2:
        if at + 8 > size:
            return at + 8
        flag = data[at + 7] >> 5
        if _word(data, at) != _MAGIC or flag < 2 or flag > 3:
            return _BROKEN
        at = _part_end(data, at)
    return at


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _find(
    data: cython.p_uchar,
    at: cython.longlong,
    stop: cython.longlong,
    size: cython.longlong,
    at_end: cython.bint,
    grid: cython.longlong,
) -> cython.longlong:
    """The first start of a record before `stop`, or -1.

    Writers keep the magic off the four-byte grid of a payload, but not off other places, so a
    start there (after bytes were lost) counts only if it leads to another.
    """
    stop = min(stop, size - 7)
    while at < stop:
        if _word(data, at) == _MAGIC and data[at + 7] >> 5 < 2:
            end: cython.longlong = _part_end(data, at)
            if (at - grid) & 3 == 0:
                return at
            if end + 4 <= size:
                if _word(data, end) == _MAGIC:
                    return at
            elif end <= size or not at_end:
                return at
        at += 1
    return -1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _swallowed(data: cython.p_uchar, at: cython.longlong, end: cython.longlong) -> cython.longlong:
    """Where whole records begin that fill this one to its end, as after a flipped length; or -1."""
    at += 8
    while at + 8 <= end:
        if _word(data, at) == _MAGIC and data[at + 7] >> 5 < 2:
            reach: cython.longlong = at
            last: cython.longlong = at
            while reach + 8 <= end and _word(data, reach) == _MAGIC:
                last, reach = reach, _part_end(data, reach)
            if reach == end:
                return at
            at = last  # no part of that chain leads to the end either
        at += 4
    return -1


def find_start(window: cython.uchar[::1], at_end: cython.bint) -> cython.longlong:
    size: cython.longlong = len(window)
    if size < 8:
        return -1
    data: cython.p_uchar = cython.address(window[0]) if cython.compiled else window
    with cython.nogil:
        found: cython.longlong = _find(data, 0, size, size, at_end, 0)
    return found


def judge_rows(
    window: cython.uchar[::1],
    at_end: cython.bint,
    look_inside: cython.bint,
    bounds: cython.longlong[::1],
    lengths: cython.longlong[::1],
    states: cython.uchar[::1],
) -> cython.longlong:
    """Judge row after row, reading past damage, until one needs bytes beyond the window."""
    size: cython.longlong = len(window)
    room: cython.longlong = min(len(bounds) - 1, len(lengths), len(states))
    if size < 1 or room < 1:
        return 0
    data: cython.p_uchar = cython.address(window[0]) if cython.compiled else window
    intact: cython.uchar = INTACT
    in_parts: cython.uchar = IN_PARTS
    junk: cython.uchar = JUNK
    stray_part: cython.uchar = STRAY_PART
    overlaid: cython.uchar = OVERLAID
    cut: cython.uchar = CUT
    bad_padding: cython.uchar = BAD_PADDING
    at: cython.longlong = 0
    count: cython.longlong = 0
    end: cython.longlong
    inner: cython.longlong
    length: cython.longlong
    state: cython.uchar
    with cython.nogil:
        bounds[0] = 0
        while at < size and count < room:
            length, end = 0, _BROKEN
            if at + 8 > size:
                if not at_end:
                    break
                state, end = cut if data[at] == _MAGIC & 0xFF else junk, size
            else:
                state = stray_part if _word(data, at) == _MAGIC else junk
                if state == stray_part and data[at + 7] >> 5 < 2:
                    end = _record_end(data, at, size)
                if end == _BROKEN:
                    end = _find(data, at + 1, size, size, at_end, at)
                    if end < 0 and not at_end:
                        break
                    end = size if end < 0 else end
                elif end + 8 > size and not at_end:
                    break
                else:
                    followed: cython.bint = end == size or (
                        end + 4 <= size and _word(data, end) == _MAGIC
                    )
                    if not followed:
                        inner = _find(data, at + 4, end, size, at_end, at)
                    else:
                        inner = _swallowed(data, at, end) if look_inside else -1
                    claimed: cython.longlong = _word(data, at + 4) & 0x1FFFFFFF
                    if inner >= 0:
                        state, end = overlaid, inner
                    elif end > size:
                        state, end = cut, size
                    elif data[at + 7] >> 5:
                        state = in_parts
                    elif claimed & 3 and data[end - 1] and not followed:
                        state = bad_padding
                    else:
                        state, length = intact, claimed
            states[count], lengths[count] = state, length
            count += 1
            bounds[count] = at = end
    return count
