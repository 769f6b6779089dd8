"""Damages files at random, in the ways that disks, downloads and writers do."""

from tests.support.containers import flipped


def flip_bit(chance, data):
    return flipped(data, chance.randrange(len(data)), 1 << chance.randrange(8))


def _stretch(chance, data):
    start = chance.randrange(len(data))
    return start, min(start + chance.choice([1, 5, 13, 60, 300, 1100]), len(data))


def zero_stretch(chance, data):
    start, end = _stretch(chance, data)
    return data[:start] + bytes(end - start) + data[end:]


def overwrite(chance, data):
    start, end = _stretch(chance, data)
    return data[:start] + chance.randbytes(end - start) + data[end:]


def insert_junk(chance, data):
    start, end = _stretch(chance, data)
    return data[:start] + chance.randbytes(end - start) + data[start:]


def lose_bytes(chance, data):
    start, end = _stretch(chance, data)
    return data[:start] + data[end:]


def cut(chance, data):
    return data[: chance.randrange(len(data) // 2, len(data))]


FAULTS = (flip_bit, flip_bit, zero_stretch, overwrite, insert_junk, lose_bytes, cut)


def damaged(chance, data, most=4):
    for _ in range(chance.randint(1, most)):
        data = chance.choice(FAULTS)(chance, data) if data else data
    return data


def distinct_payloads(chance, count):
    """Payloads of mixed sizes, some of them mostly zeros. No two are alike."""
    fillers = (chance.randbytes, chance.randbytes, bytes)
    sizes = (chance.randrange(chance.choice([8, 60, 60, 900])) for _ in range(count))
    return [chance.randbytes(6) + chance.choice(fillers)(size) for size in sizes]
