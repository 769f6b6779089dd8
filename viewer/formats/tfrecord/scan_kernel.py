# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
"""TFRecord's per-record loops, in Cython's pure-Python mode.

They read untrusted bytes with bounds checks off, so every length is checked by hand. Buffers
must be memoryviews: interpreted, those yield Python integers, which do not overflow.
Rows are contiguous, so `bounds[i]` and `bounds[i + 1]` say where row i starts and ends.
"""

import cython

COMPILED = cython.compiled

INTACT = 0
BAD_PAYLOAD = 1  # its checksum fails
BAD_HEADER = 2  # the length's checksum fails, the payload's holds
BAD_LENGTH = 3  # the length is wrong, and its checksum fits the distance to the next record
JUNK = 4
ZEROS = 5
OVERLAID = 6  # another record starts inside it
CUT = 7  # the file ends inside it
UNVERIFIED = 8  # between two valid headers; `settle_rows` says whether its payload is good

_MASK_DELTA = cython.declare(cython.uint, 0xA282EAD8)
_ONES = cython.declare(cython.uint, 0xFFFFFFFF)
_TO_ONES = cython.declare(cython.uint, 0x641F6454)  # takes a CRC register from zero to all ones
_FAR = cython.declare(cython.longlong, 0x10000000000000)  # past any file, yet safe to add to
_TABLE = cython.declare(cython.uint[4096])  # CRC32C, sliced by 16


def _fill_table() -> None:
    global _TABLE
    table = []
    for byte in range(256):
        crc = byte
        for _ in range(8):
            crc = (crc >> 1) ^ (0x82F63B78 if crc & 1 else 0)
        table.append(crc)
    for place in range(4096 - 256):
        table.append((table[place] >> 8) ^ table[table[place] & 0xFF])
    _TABLE = table


_fill_table()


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
def _put_word(data: cython.p_uchar, at: cython.longlong, word: cython.uint) -> cython.void:
    here: cython.p_uchar = cython.address(data[at]) if cython.compiled else data[at:]
    here[0] = word & 0xFF
    here[1] = word >> 8 & 0xFF
    here[2] = word >> 16 & 0xFF
    here[3] = word >> 24


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _length(data: cython.p_uchar, at: cython.longlong) -> cython.longlong:
    high: cython.longlong = _word(data, at + 4)
    return high << 32 | _word(data, at) if high < 0x100000 else _FAR


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _masked(crc: cython.uint) -> cython.uint:
    return ((crc >> 15 | crc << 17) + _MASK_DELTA) & _ONES


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _unmasked(stored: cython.uint) -> cython.uint:
    turned: cython.uint = (stored - _MASK_DELTA) & _ONES
    return (turned >> 17 | turned << 15) & _ONES


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _spread(word: cython.uint, words_after: cython.size_t) -> cython.uint:
    """What four bytes add to a CRC register when so many more words follow them."""
    base: cython.size_t = 1024 * words_after
    return (
        _TABLE[base + 768 + (word & 0xFF)]
        ^ _TABLE[base + 512 + (word >> 8 & 0xFF)]
        ^ _TABLE[base + 256 + (word >> 16 & 0xFF)]
        ^ _TABLE[base + (word >> 24)]
    )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _length_crc(low: cython.uint, high: cython.uint) -> cython.uint:
    return _masked(_spread(low ^ _ONES, 1) ^ _spread(high, 0) ^ _ONES)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _header_holds(data: cython.p_uchar, at: cython.longlong) -> cython.bint:
    return _length_crc(_word(data, at), _word(data, at + 4)) == _word(data, at + 8)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _payload_crc(data: cython.p_uchar, at: cython.longlong, end: cython.longlong) -> cython.uint:
    crc: cython.uint = _ONES
    at += 12
    end -= 4
    while at + 16 <= end:
        rest: cython.uint = _spread(_word(data, at + 4), 2) ^ _spread(_word(data, at + 8), 1)
        crc = (rest ^ _spread(_word(data, at + 12), 0)) ^ _spread(_word(data, at) ^ crc, 3)
        at += 16
    while at + 4 <= end:
        crc = _spread(_word(data, at) ^ crc, 0)
        at += 4
    while at < end:
        crc = crc >> 8 ^ _TABLE[(crc ^ data[at]) & 0xFF]
        at += 1
    return crc ^ _ONES


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _payload_holds(data: cython.p_uchar, at: cython.longlong, end: cython.longlong) -> cython.bint:
    return _masked(_payload_crc(data, at, end)) == _word(data, end - 4)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_zero_block(data: cython.p_uchar, at: cython.longlong) -> cython.bint:
    """Sixteen bytes."""
    return _word(data, at) | _word(data, at + 4) | _word(data, at + 8) | _word(data, at + 12) == 0


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _find(
    data: cython.p_uchar, at: cython.longlong, stop: cython.longlong, size: cython.longlong
) -> cython.longlong:
    """The first valid header that starts before `stop`, or -1."""
    stop = min(stop, size - 11)
    while at < stop:
        if data[at + 7]:
            at += 4  # that byte rules out the next three places too
        elif at + 24 <= size and _is_zero_block(data, at + 8):
            at += 13  # only one length in four billion has a checksum of zero
        elif _word(data, at + 4) == 0 and _header_holds(data, at):
            return at
        else:
            at += 1
    return -1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _could_be_header(
    data: cython.p_uchar, at: cython.longlong, size: cython.longlong
) -> cython.bint:
    """Without checksums: a short run of empty records is a writer's, a long one is zero fill."""
    stop: cython.longlong = min(at + 1024, size - 11)
    first: cython.longlong = at
    while at < stop and _length(data, at) == 0 and _word(data, at + 8) == 0:
        at += 16
    return at < stop and _word(data, at + 4) == 0 and (at == first or not _header_holds(data, at))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _is_zero(data: cython.p_uchar, at: cython.longlong, end: cython.longlong) -> cython.bint:
    while at < end and data[at] == 0:
        at += 1
    return at == end


def find_header(window: cython.uchar[::1]) -> cython.longlong:
    size: cython.longlong = len(window)
    if size < 12:
        return -1
    data: cython.p_uchar = cython.address(window[0]) if cython.compiled else window
    with cython.nogil:
        found: cython.longlong = _find(data, 0, size, size)
    return found


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _fold(data: cython.p_uchar, at: cython.longlong) -> cython.void:
    _put_word(data, at, _unmasked(_word(data, at)) ^ _ONES ^ _TO_ONES)


def follow_lengths(
    window: cython.uchar[::1], bounds: cython.longlong[::1], fold: cython.bint
) -> cython.longlong:
    """Trust the lengths, and count the rows whose header is here. The last may end outside.

    `fold` does on the way what `fold_checksums` does, while each row is in the processor's cache.
    """
    size: cython.longlong = len(window)
    room: cython.longlong = len(bounds) - 1
    if size < 12 or room < 1:
        return 0
    data: cython.p_uchar = cython.address(window[0]) if cython.compiled else window
    at: cython.longlong = 0
    count: cython.longlong = 0
    with cython.nogil:
        bounds[0] = 0
        while at + 12 <= size and count < room:
            end: cython.longlong = at + 16 + _length(data, at)
            if fold and end <= size:
                _fold(data, at + 8)
                _fold(data, end - 4)
            count += 1
            bounds[count] = at = end
    return count


def fold_checksums(
    window: cython.uchar[::1], bounds: cython.longlong[::1], undo: cython.bint
) -> None:
    """Rewrite stored checksums so that one library call verifies all rows, or undo that.

    A CRC is linear. A span followed by its own register leaves that register at zero; followed
    by the register with `_TO_ONES` mixed in, it leaves it as it started. So the CRC of rows
    folded in that way is that of no bytes, 0, exactly when every span in them is good.
    """
    size: cython.longlong = len(window)
    count: cython.longlong = len(bounds) - 1
    if size < 16:
        return
    data: cython.p_uchar = cython.address(window[0]) if cython.compiled else window
    change: cython.uint = _ONES ^ _TO_ONES
    row: cython.longlong
    with cython.nogil:
        for row in range(count):
            at: cython.longlong = bounds[row]
            last: cython.longlong = bounds[row + 1] - 4
            if at < 0 or at > size or last < at + 12 or last > size - 4:
                continue
            if undo:
                _put_word(data, at + 8, _masked(_word(data, at + 8) ^ change))
                _put_word(data, last, _masked(_word(data, last) ^ change))
            else:
                _fold(data, at + 8)
                _fold(data, last)


def judge_rows(
    window: cython.uchar[::1],
    at_end: cython.bint,
    verify: cython.bint,
    bounds: cython.longlong[::1],
    claims: cython.longlong[::1],
    states: cython.uchar[::1],
) -> cython.longlong:
    """Judge row after row, reading past damage, until one needs bytes beyond the window.

    `claims` gets the size that the header of a cut or overlaid row states, else 0.
    """
    size: cython.longlong = len(window)
    room: cython.longlong = min(len(bounds) - 1, len(claims), len(states))
    if size < 1 or room < 1:
        return 0
    data: cython.p_uchar = cython.address(window[0]) if cython.compiled else window
    intact: cython.uchar = INTACT
    bad_payload: cython.uchar = BAD_PAYLOAD if verify else INTACT
    bad_header: cython.uchar = BAD_HEADER if verify else INTACT
    bad_length: cython.uchar = BAD_LENGTH
    unverified: cython.uchar = UNVERIFIED if verify else INTACT
    junk: cython.uchar = JUNK
    zeros: cython.uchar = ZEROS
    overlaid: cython.uchar = OVERLAID
    cut: cython.uchar = CUT
    at: cython.longlong = 0
    count: cython.longlong = 0
    end: cython.longlong
    inner: cython.longlong
    following: cython.longlong = 0  # the next valid header, kept so that no byte is searched twice
    followed: cython.bint = False
    state: cython.uchar
    with cython.nogil:
        bounds[0] = 0
        while at < size and count < room:
            end = at + 16 + _length(data, at) if at + 12 <= size else _FAR
            claim: cython.longlong = end - at if at + 12 <= size else 0
            seen_past: cython.bint = at_end or end + 12 <= size
            valid: cython.bint = followed or at + 12 > size or _header_holds(data, at)
            followed = valid and end + 12 <= size and _header_holds(data, end)
            if followed or (valid and at_end and end == size):
                state = unverified  # never look inside: a payload may hold framed records
            elif valid:
                if end <= size and _payload_holds(data, at, end):
                    state = intact
                elif not seen_past:
                    break
                else:
                    inner = _find(data, at + 12, end, size)
                    if inner >= 0:
                        state, end = overlaid, inner
                    elif end > size:
                        state, end = cut, size
                    else:
                        state = bad_payload
            elif (
                not verify
                and seen_past
                and end <= size
                and _could_be_header(data, at, size)
                and (end + 12 > size or _word(data, end + 4) == 0)
            ):
                state = intact
            else:
                if 0 <= following <= at:
                    following = _find(data, at + 1, size, size)
                inner = size if following < 0 and at_end else following
                gap: cython.longlong = inner - at - 16
                if gap >= 0 and inner != end and _length_crc(gap & _ONES, 0) == _word(data, at + 8):
                    state, end = bad_length, inner
                elif end <= size and _payload_holds(data, at, end):
                    state = bad_header
                elif inner < 0 or (not seen_past and _word(data, at + 4) == 0):
                    break
                else:
                    state, end = zeros if _is_zero(data, at, inner) else junk, inner
            states[count], claims[count] = state, claim if state in (overlaid, cut) else 0
            count += 1
            bounds[count] = at = end
    return count


def settle_rows(
    window: cython.uchar[::1],
    bounds: cython.longlong[::1],
    states: cython.uchar[::1],
    group: cython.longlong,
    failed: cython.uchar[::1],
) -> None:
    """Verify the unverified rows of a folded window, given which groups of so many have failed."""
    size: cython.longlong = len(window)
    count: cython.longlong = min(len(bounds) - 1, len(states), group * len(failed))
    if size < 16 or group < 1:
        return
    data: cython.p_uchar = cython.address(window[0]) if cython.compiled else window
    intact: cython.uchar = INTACT
    bad_payload: cython.uchar = BAD_PAYLOAD
    unverified: cython.uchar = UNVERIFIED
    change: cython.uint = _ONES ^ _TO_ONES
    row: cython.longlong
    with cython.nogil:
        for row in range(count):
            at: cython.longlong = bounds[row]
            end: cython.longlong = bounds[row + 1]
            if states[row] == unverified and 0 <= at <= size and at + 16 <= end <= size:
                good: cython.bint = not failed[row // group] or (
                    group > 1 and _payload_crc(data, at, end) ^ change == _word(data, end - 4)
                )
                states[row] = intact if good else bad_payload
