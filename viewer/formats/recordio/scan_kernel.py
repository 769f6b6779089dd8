# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False
"""RecordIO's per-record loops, under the same rules as those of tfrecord_kernel."""

import cython

COMPILED = cython.compiled

INTACT = 0
IN_PARTS = 1  # intact, to be joined
JUNK = 2
ZEROS = 3
STRAY_PART = 4
BAD_PADDING = 5
SHORTENED = 6  # one more bit in its length would lead to the next record
OVERLAID = 7  # another record starts inside it
CUT = 8  # the file ends inside it

_MAGIC = cython.declare(cython.uint, 0xCED7230A)
_BROKEN = cython.declare(cython.longlong, -1)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _word(data: cython.p_uchar, at: cython.longlong) -> cython.uint:
    # From one pointer, the C compiler sees that these are a single load.
    here: cython.p_uchar = cython.address(data[at]) if cython.compiled else data[at:]
    first: cython.uint = here[0]
    second: cython.uint = here[1]
    third: cython.uint = here[2]
    fourth: cython.uint = here[3]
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
def _swallowed(
    data: cython.p_uchar, at: cython.longlong, end: cython.longlong, size: cython.longlong
) -> cython.longlong:
    """The first record inside one whose length was altered; or -1.

    SageMaker's writer leaves the magic in payloads, so it takes whole records that fill this one
    to its end, or three in a row, or many starts in a record that would be longer than the window.
    """
    stop: cython.longlong = min(end, size)
    first: cython.longlong = -1
    starts: cython.longlong = 0
    outsized: cython.bint = end - at > size
    at += 8
    while at + 8 <= stop:
        if _word(data, at) == _MAGIC and data[at + 7] >> 5 < 2:
            first, starts = at if first < 0 else first, starts + 1
            reach: cython.longlong = at
            links: cython.int = 0
            while links < 4 and reach + 8 <= stop and _word(data, reach) == _MAGIC:
                reach, links = _part_end(data, reach), links + 1
            if reach == end or links == 4 or (outsized and starts > 16):
                return first
        at += 4
    return -1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_zero(data: cython.p_uchar, at: cython.longlong, end: cython.longlong) -> cython.bint:
    while at < end and data[at] == 0:
        at += 1
    return at == end


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _has_bad_padding(data: cython.p_uchar, at: cython.longlong) -> cython.bint:
    used: cython.int = data[at + 4] & 3
    return (used != 0) & (_word(data, _part_end(data, at) - 4) >> 8 * used != 0)  # no branch


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _lost_a_bit(
    data: cython.p_uchar, at: cython.longlong, end: cython.longlong, following: cython.longlong
) -> cython.bint:
    """Whether the bytes up to the following record are best explained as this one's own.

    They are not if they are zeros, or could be a record that lost its magic or its whole header.
    """
    gap: cython.longlong = following - end
    if gap <= 0 or gap & (gap - 1) or gap & (_word(data, at + 4) | 3) or gap == end - at:
        return False
    if gap >= 8 and (_word(data, end) == _MAGIC or _part_end(data, end) == following):
        return False
    return not _is_zero(data, end, following)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_plainly_whole(
    data: cython.p_uchar, at: cython.longlong, size: cython.longlong
) -> cython.bint:
    """The common case, tested with as little as it takes."""
    if at + 8 > size or _word(data, at) != _MAGIC or data[at + 7] >> 5:
        return False
    end: cython.longlong = _part_end(data, at)
    return end + 8 <= size and _word(data, end) == _MAGIC and not _has_bad_padding(data, at)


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
    verify: cython.bint,
    look_inside: cython.bint,
    bounds: cython.longlong[::1],
    lengths: cython.longlong[::1],
    states: cython.uchar[::1],
) -> cython.longlong:
    """Judge row after row, reading past damage, until one needs bytes beyond the window.

    `lengths` gets a whole record's payload length, and the size that a cut or overlaid one claims.
    """
    size: cython.longlong = len(window)
    room: cython.longlong = min(len(bounds) - 1, len(lengths), len(states))
    if size < 1 or room < 1:
        return 0
    data: cython.p_uchar = cython.address(window[0]) if cython.compiled else window
    intact: cython.uchar = INTACT
    in_parts: cython.uchar = IN_PARTS
    junk: cython.uchar = JUNK
    zeros: cython.uchar = ZEROS
    stray_part: cython.uchar = STRAY_PART
    bad_padding: cython.uchar = BAD_PADDING
    shortened: cython.uchar = SHORTENED
    overlaid: cython.uchar = OVERLAID
    cut: cython.uchar = CUT
    at: cython.longlong = 0
    count: cython.longlong = 0
    end: cython.longlong
    inner: cython.longlong
    length: cython.longlong
    state: cython.uchar
    with cython.nogil:
        bounds[0] = 0
        while at < size and count < room:
            if _is_plainly_whole(data, at, size):
                end = _part_end(data, at)
                if not look_inside or _swallowed(data, at, end, size) < 0:
                    states[count], lengths[count] = intact, _word(data, at + 4)
                    count += 1
                    bounds[count] = at = end
                    continue
            length, end = 0, _BROKEN
            marked: cython.bint = at + 8 <= size and _word(data, at) == _MAGIC
            if marked and data[at + 7] >> 5 < 2:
                end = _record_end(data, at, size)
            if end == _BROKEN:
                end = _find(data, at + 1, size, size, at_end, at)
                if end < 0 and not at_end:
                    break
                end = size if end < 0 else end
                if marked:
                    state = stray_part
                elif at + 8 > size and data[at] == _MAGIC & 0xFF:
                    state = cut
                else:
                    state = zeros if _is_zero(data, at, end) else junk
            elif end + 8 > size and not at_end:
                inner = _swallowed(data, at, end, size) if look_inside and end > size else -1
                if inner < 0:
                    break
                state, length, end = overlaid, end - at, inner
            else:
                followed: cython.bint = end == size or (
                    end + 4 <= size and _word(data, end) == _MAGIC
                )
                following: cython.longlong = end
                if followed:
                    inner = _swallowed(data, at, end, size) if look_inside else -1
                else:
                    inner = _find(data, at + 4, end, size, at_end, at)
                    if inner < 0 and end < size:
                        following = _find(data, end, size, size, at_end, at)
                        if following < 0 and count and not at_end:
                            break  # the next window shows more of what follows
                        following = size if following < 0 and at_end else following
                if inner >= 0:
                    state, length, end = overlaid, end - at, inner
                elif end > size:
                    state, length, end = cut, end - at, size
                elif data[at + 7] >> 5:
                    state = in_parts
                elif not followed and _lost_a_bit(data, at, end, following):
                    state, end = shortened, following
                elif (verify or not followed) and _has_bad_padding(data, at):
                    state = bad_padding
                else:
                    state, length = intact, _word(data, at + 4)
            states[count], lengths[count] = state, length
            count += 1
            bounds[count] = at = end
    return count
