# cython: language_level=3, boundscheck=False, wraparound=False, initializedcheck=False
"""Example's per-record loops, in Cython's pure-Python mode.

They read untrusted bytes with bounds checks off, so every length is checked by hand. Buffers
must be memoryviews. They accept exactly what `Example.decode` does.

`locate` fills two tables of int64. An entry is (row, start of its value, end of its value, next
entry of the same key or -1). A key is (start, length, section, first entry or -1, last entry,
entries, bytes in their values). The section is 1 for features and 2 for feature lists.
"""

import cython

COMPILED = cython.compiled

ENTRY_WIDTH = 4
KEY_WIDTH = 7
ENTRIES_FULL = -1
KEYS_FULL = -2
UNUSUAL = -3  # a map entry repeats its key or its value, which no writer does

_UINT64 = cython.declare(cython.ulonglong, 0xFFFFFFFFFFFFFFFF)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _varint(
    data: cython.p_uchar, at: cython.longlong, end: cython.longlong
) -> tuple[cython.ulonglong, cython.longlong]:
    """The value and the place after it, which is -1 if it is cut or too long."""
    value: cython.ulonglong = 0
    shift: cython.int = 0
    while at < end and shift < 70:
        byte: cython.ulonglong = data[at]
        at += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value & _UINT64, at
        shift += 7
    return 0, -1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
@cython.locals(tag=cython.ulonglong)
def _any_field(
    data: cython.p_uchar, at: cython.longlong, end: cython.longlong
) -> tuple[cython.longlong, cython.longlong, cython.longlong]:
    tag, at = _varint(data, at, end)
    if at < 0 or tag < 8 or tag >> 32:
        return 0, end, end
    length: cython.ulonglong = 4 if tag & 7 == 5 else 8
    if tag & 7 == 2:
        length, at = _varint(data, at, end)
    elif tag & 7 == 0:
        after: cython.longlong = _varint(data, at, end)[1]
        length, at = after - at, at if after >= 0 else -1
    elif tag & 3 != 1:
        return 0, end, end
    left: cython.ulonglong = end - at
    if at < 0 or length > left:
        return 0, end, end
    return tag, at, at + length


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _field(
    data: cython.p_uchar, at: cython.longlong, end: cython.longlong
) -> tuple[cython.longlong, cython.longlong, cython.longlong]:
    """The tag of the field at `at < end`, and where its value lies. The tag is 0 if it is none."""
    tag: cython.longlong = data[at]
    if tag & 0x87 == 2 and tag > 7 and at + 2 <= end:
        length: cython.longlong = data[at + 1]
        start: cython.longlong = at + 2
        if length >= 0x80 and start < end:
            length, start = length - 0x80 + (data[start] << 7), start + 1
        if data[start - 1] < 0x80 and length <= end - start:
            return tag, start, start + length
    return _any_field(data, at, end)  # type: ignore[no-any-return]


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
def _is_key(
    data: cython.p_uchar,
    keys: cython.p_longlong,
    key: cython.longlong,
    start: cython.longlong,
    length: cython.longlong,
    section: cython.longlong,
) -> cython.bint:
    if keys[7 * key + 1] != length or keys[7 * key + 2] != section:
        return False
    # From the end, by words. The last may begin before the keys, where their tags lie.
    known: cython.longlong = keys[7 * key] - 4
    start -= 4
    while length > 4:
        if _word(data, known + length) != _word(data, start + length):
            return False
        length -= 4
    if not length:
        return True
    return not (_word(data, known + length) ^ _word(data, start + length)) >> (32 - 8 * length)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _usual_entries(
    data: cython.p_uchar,
    at: cython.longlong,
    end: cython.longlong,
    keys: cython.p_longlong,
    key: cython.longlong,
    section: cython.longlong,
    entries: cython.p_longlong,
    entry: cython.longlong,
    most: cython.longlong,
    row: cython.longlong,
) -> tuple[cython.longlong, cython.longlong]:
    """Take entries while they are under 128 bytes and follow the known keys' order from `key`.

    Gives their number and the place after them.
    """
    taken: cython.longlong = 0
    while taken < most and end - at >= 6:
        head: cython.uint = _word(data, at)
        length: cython.longlong = head >> 24
        value: cython.longlong = at + length + 6
        after: cython.longlong = at + 2 + (head >> 8 & 0xFF)
        if head & 0xFF80FF != 0x0A000A or not value <= after <= end:
            break
        if data[value - 2] != 0x12 or data[value - 1] != after - value:
            break
        if not _is_key(data, keys, key + taken, at + 4, length, section):
            break
        place: cython.longlong = 4 * (entry + taken)
        entries[place], entries[place + 3] = row, key + taken
        entries[place + 1], entries[place + 2] = value, after
        at, taken = after, taken + 1
    return taken, at


@cython.locals(
    tag=cython.longlong,
    inner=cython.longlong,
    part=cython.longlong,
    start=cython.longlong,
    row=cython.longlong,
    entry=cython.longlong,
    place=cython.longlong,
    taken=cython.longlong,
)
def locate(
    window: cython.const[cython.uchar][::1],  # type: ignore[valid-type]
    starts: cython.const[cython.longlong][::1],  # type: ignore[valid-type]
    lengths: cython.const[cython.longlong][::1],  # type: ignore[valid-type]
    entry_table: cython.longlong[::1],
    key_table: cython.longlong[::1],
    slots: cython.longlong[::1],
    seed: cython.uint,
) -> cython.longlong:
    """Find each key's last entry in each row that decodes. Count the keys, or say what is wrong.

    `slots` is a hash table of zeros, a power of two long. An odd, random `seed` keeps a file from
    choosing keys that all collide.
    """
    size: cython.longlong = len(window)
    rows: cython.longlong = min(len(starts), len(lengths))
    entry_room: cython.longlong = len(entry_table) // 4
    key_room: cython.longlong = min(len(key_table) // 7, len(slots) // 2)
    mask: cython.longlong = len(slots) - 1
    if size < 1 or entry_room < 1 or key_room < 1 or mask & (mask + 1):
        return 0
    data: cython.p_uchar = (
        cython.cast(cython.p_uchar, cython.address(window[0])) if cython.compiled else window
    )
    entries: cython.p_longlong = cython.address(entry_table[0]) if cython.compiled else entry_table
    keys: cython.p_longlong = cython.address(key_table[0]) if cython.compiled else key_table
    problem: cython.longlong = 0
    entries_full: cython.longlong = ENTRIES_FULL
    keys_full: cython.longlong = KEYS_FULL
    unusual: cython.longlong = UNUSUAL
    entry_count: cython.longlong = 0
    key_count: cython.longlong = 0
    with cython.nogil:
        for row in range(rows):
            at: cython.longlong = starts[row]
            if at < 0 or at > size or lengths[row] < 0 or lengths[row] > size - at:
                continue
            end: cython.longlong = at + lengths[row]
            first: cython.longlong = entry_count
            key: cython.longlong = -1
            sound: cython.bint = True
            while sound and at < end:
                tag, inner, at = _field(data, at, end)
                section: cython.longlong = tag >> 3
                if section > 1 and tag != 0x12:  # an unknown field
                    continue
                sound = tag in (0x0A, 0x12)
                while sound and inner < at:
                    most: cython.longlong = min(key_count - key - 1, entry_room - entry_count)
                    taken, inner = _usual_entries(
                        data, inner, at, keys, key + 1, section, entries, entry_count, most, row
                    )
                    key, entry_count = key + taken, entry_count + taken
                    if inner == at:
                        break
                    tag, part, inner = _field(data, inner, at)
                    sound = tag == 0x0A
                    name: cython.longlong = -1
                    name_end: cython.longlong = -1
                    value: cython.longlong = -1
                    value_end: cython.longlong = -1
                    while sound and part < inner:
                        tag, start, part = _field(data, part, inner)
                        if tag == 0x0A and name < 0:
                            name, name_end = start, part
                        elif tag == 0x12 and value < 0:
                            value, value_end = start, part
                        else:
                            sound = False
                            problem = unusual if tag in (0x0A, 0x12) else 0
                    if sound and entry_count == entry_room:
                        sound, problem = False, entries_full
                    if not sound:
                        break
                    length: cython.longlong = name_end - name
                    key += 1  # records mostly repeat the order of the first
                    if key >= key_count or not _is_key(data, keys, key, name, length, section):
                        mixed: cython.ulonglong = section
                        for place in range(name, name_end):
                            mixed = ((mixed ^ (mixed >> 29) ^ data[place]) * seed) & _UINT64
                        slot: cython.longlong = (mixed >> 16) & mask
                        key = slots[slot] - 1
                        while key >= 0 and not _is_key(data, keys, key, name, length, section):
                            slot = (slot + 1) & mask
                            key = slots[slot] - 1
                        if key < 0:
                            if key_count == key_room:
                                sound, problem = False, keys_full
                                break
                            key = key_count
                            slots[slot] = key_count = key + 1
                            keys[7 * key], keys[7 * key + 1] = max(name, 0), length
                            keys[7 * key + 2], keys[7 * key + 3] = section, -1
                            keys[7 * key + 5], keys[7 * key + 6] = 0, 0
                    entries[4 * entry_count], entries[4 * entry_count + 3] = row, key
                    entries[4 * entry_count + 1], entries[4 * entry_count + 2] = value, value_end
                    entry_count += 1
            if problem:
                break
            if not sound:
                entry_count = first
            for entry in range(first, entry_count):
                _link(entries, keys, entry)
    return problem if problem else key_count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _link(
    entries: cython.p_longlong, keys: cython.p_longlong, entry: cython.longlong
) -> cython.void:
    """Chain an entry to its key, whose number it has held so far in place of the link."""
    key: cython.longlong = 7 * entries[4 * entry + 3]
    start: cython.longlong = entries[4 * entry + 1]
    end: cython.longlong = entries[4 * entry + 2]
    entries[4 * entry + 3] = -1
    keys[key + 6] += end - start
    if keys[key + 3] < 0:
        keys[key + 3] = entry
    else:
        last: cython.longlong = 4 * keys[key + 4]
        if entries[last] == entries[4 * entry]:  # of a repeated key the last counts
            entries[last + 1], entries[last + 2] = start, end
            return
        entries[last + 3] = entry
    keys[key + 4] = entry
    keys[key + 5] += 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
@cython.locals(
    tag=cython.longlong,
    run=cython.longlong,
    start=cython.longlong,
    place=cython.longlong,
    value=cython.ulonglong,
)
def _feature(
    data: cython.p_uchar,
    at: cython.longlong,
    end: cython.longlong,
    wanted: cython.longlong,
    numbers: cython.p_ulonglong,
    room: cython.longlong,
    count: cython.longlong,
    copied: cython.p_uchar,
    byte_room: cython.longlong,
    size: cython.longlong,
) -> tuple[cython.longlong, cython.longlong, cython.longlong]:
    """A Feature's kind, or 0 if it does not decode, and `count` and `size` with its values added.

    Values of the wanted kind are stored as far as there is room: integers in `numbers`, floats in
    `copied`, and strings in `copied` with their ends in `numbers`.
    """
    first_count: cython.longlong = count
    first_size: cython.longlong = size
    kind: cython.longlong = 1
    sound: cython.bint = True
    begin: cython.longlong = at
    while at < end:
        later: cython.bint = at > begin
        tag, run, at = _field(data, at, end)
        if later and tag >> 3 > 3:  # an unknown field
            continue
        if tag not in (0x0A, 0x12, 0x1A):
            return 0, count, size
        if tag >> 3 != kind:  # of several kinds the last counts
            kind, count, size, sound = tag >> 3, first_count, first_size, True
        while run < at:
            tag, start, run = _field(data, run, at)
            length: cython.longlong = run - start
            if not tag:
                return 0, count, size
            if kind == 3 and tag in (0x0A, 0x08):
                while 0 <= start < run:
                    value, start = _varint(data, start, run)
                    if wanted == 3 and count < room:
                        numbers[count] = value
                    count += 1
                sound = sound and start >= 0
            elif (kind == 1 and tag == 0x0A) or (
                kind == 2 and tag in (0x0A, 0x0D) and not length & 3
            ):
                if kind == wanted and length <= byte_room - size:
                    for place in range(length):
                        copied[size + place] = data[start + place]
                size += length
                if kind == wanted == 1 and count < room:
                    numbers[count] = size
                count += 1 if kind == 1 else length >> 2
            else:
                sound = False
    return kind if sound else 0, count, size


@cython.locals(entry=cython.longlong, kind=cython.longlong)
def all_decode(
    window: cython.const[cython.uchar][::1],  # type: ignore[valid-type]
    entries: cython.longlong[::1],
) -> cython.bint:
    """Whether the value of each of these entries is a Feature."""
    limit: cython.longlong = len(window)
    if limit < 1:
        return False
    data: cython.p_uchar = (
        cython.cast(cython.p_uchar, cython.address(window[0])) if cython.compiled else window
    )
    for entry in range(len(entries) // 4):
        at: cython.longlong = entries[4 * entry + 1]
        end: cython.longlong = min(entries[4 * entry + 2], limit) if at >= 0 else at
        kind = _feature(data, at, end, 0, cython.NULL, 0, 0, cython.NULL, 0, 0)[0]
        if not kind:
            return False
    return True


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _one_integer(
    data: cython.p_uchar,
    at: cython.longlong,
    end: cython.longlong,
    numbers: cython.p_ulonglong,
    count: cython.longlong,
) -> cython.bint:
    """Store a Feature that is a single packed integer, as most labels are."""
    size: cython.longlong = end - at - 4
    if not 0 < size <= 10 or _word(data, at) != 0x0A021A + size * 0x1000100:
        return False
    numbers[count], at = _varint(data, at + 4, end)
    return at == end


@cython.locals(tag=cython.longlong, start=cython.longlong, step=cython.longlong)
def extract(
    window: cython.const[cython.uchar][::1],  # type: ignore[valid-type]
    entries: cython.longlong[::1],
    entry: cython.longlong,
    steps: cython.bint,
    wanted: cython.longlong,
    rows: cython.longlong[::1],
    ends: cython.longlong[::1],
    number_buffer: cython.ulonglong[::1],
    byte_buffer: cython.uchar[::1],
) -> tuple[cython.longlong, cython.longlong, cython.longlong, cython.longlong]:
    """Follow a key's chain, and gather the rows whose values are of the wanted kind.

    Gives the numbers of rows, values and bytes, and a bit for each kind met. If the values or the
    bytes had no room, call again with more. It stops when `rows` is full.
    """
    limit: cython.longlong = len(window)
    entry_count: cython.longlong = len(entries) // 4
    row_room: cython.longlong = min(len(rows), len(ends))
    room: cython.longlong = len(number_buffer)
    byte_room: cython.longlong = len(byte_buffer)
    if limit < 1 or room < 1 or byte_room < 1:
        return 0, 0, 0, 0
    data: cython.p_uchar = (
        cython.cast(cython.p_uchar, cython.address(window[0])) if cython.compiled else window
    )
    numbers: cython.p_ulonglong = (
        cython.address(number_buffer[0]) if cython.compiled else number_buffer
    )
    copied: cython.p_uchar = cython.address(byte_buffer[0]) if cython.compiled else byte_buffer
    held: cython.longlong = 0
    count: cython.longlong = 0
    size: cython.longlong = 0
    kinds: cython.longlong = 0
    visited: cython.longlong = 0
    integers: cython.bint = wanted == 3 and not steps
    kind: cython.longlong
    new_count: cython.longlong
    new_size: cython.longlong
    with cython.nogil:
        while 0 <= entry < entry_count and visited < row_room:
            at: cython.longlong = entries[4 * entry + 1]
            end: cython.longlong = min(entries[4 * entry + 2], limit) if at >= 0 else at
            if integers and count < room and _one_integer(data, at, end, numbers, count):
                kind, new_count, new_size = 3, count + 1, size
            elif not steps:
                kind, new_count, new_size = _feature(
                    data, at, end, wanted, numbers, room, count, copied, byte_room, size
                )
            else:
                kind, new_count, new_size = -1, count, size
                while at < end and kind:
                    tag, start, at = _field(data, at, end)
                    before: cython.longlong = new_count
                    step, new_count, new_size = _feature(
                        data, start, at, wanted, numbers, room, before, copied, byte_room, new_size
                    )
                    filled: cython.bint = new_count > before
                    if tag != 0x0A or not step or (filled and before > count and step != kind):
                        kind = 0
                    elif filled or kind < 0:  # an empty step contradicts no kind
                        kind = step
                kind = 1 if kind < 0 else kind
            kinds |= 1 << kind
            if kind == wanted:
                count, size = new_count, new_size
                rows[held], ends[held] = entries[4 * entry], count
                held += 1
            entry = entries[4 * entry + 3]
            visited += 1
    return held, count, size, kinds
