import gzip
import random
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import flipped
from viewer.core.source import MemorySource
from viewer.storage import inflated_source
from viewer.storage.inflated_source import InflatedSource


def wordy(size, seed=0):
    chance = random.Random(seed)
    words = [chance.randbytes(8) for _ in range(500)]
    return b"".join(chance.choices(words, k=size // 8))


SMALL, OTHER, LARGE = wordy(20_000), wordy(20_000, 1), wordy(500_000) * 12


class CountingSource(MemorySource):
    count = 0

    def readinto(self, offset, buffer):
        self.count += len(buffer)
        return super().readinto(offset, buffer)


def inflated(packed, codec="gzip"):
    source = InflatedSource(MemorySource(packed), codec)
    return source.read(0, 1 << 40), [finding.kind for finding in source.findings]


@pytest.mark.parametrize(("codec", "bits"), [("gzip", 31), ("zlib", 15), ("deflate", -15)])
def test_random_access_from_several_threads(codec, bits):
    source = InflatedSource(MemorySource(zlib.compress(LARGE, 1, bits)), codec)
    chance = random.Random(0)
    reads = [
        (chance.randrange(len(LARGE) + 9), chance.choice([1, 999, 2 << 20])) for _ in range(60)
    ]
    with ThreadPoolExecutor(3) as pool:
        parts = list(pool.map(lambda read: source.read(*read), reads))
    assert parts == [LARGE[start : start + length] for start, length in reads]
    assert source.size == len(LARGE) and not source.findings


def test_a_far_read_starts_from_a_checkpoint():
    packed = CountingSource(gzip.compress(LARGE, 1))
    source = InflatedSource(packed, "gzip")
    assert source.size == len(LARGE)
    whole, packed.count = packed.count, 0
    assert source.read(3_500_000, 10) == LARGE[3_500_000:3_500_010]
    assert 0 < packed.count < whole / 5


def test_checkpoints_stay_under_one_cap_for_all_sources(monkeypatch):
    monkeypatch.setattr(inflated_source, "_MAX_CHECKPOINTS", 8)
    monkeypatch.setattr(inflated_source, "_THIN_EVERY", 1)
    packed = gzip.compress(LARGE, 1)
    sources = [InflatedSource(MemorySource(packed), "gzip") for _ in range(12)]
    assert all(source.read(5_900_000, 9) == LARGE[5_900_000:][:9] for source in sources)
    assert sum(len(source._checkpoints) - 1 for source in sources) <= 8


def test_members_follow_each_other_and_may_be_empty():
    parts = [b"", SMALL, b"", b"x", OTHER]
    assert inflated(b"".join(map(gzip.compress, parts))) == (b"".join(parts), [])


@pytest.mark.parametrize(("codec", "bits"), [("gzip", 31), ("zlib", 15)])
def test_a_cut_anywhere_keeps_all_that_zlib_would_give(codec, bits):
    packed = zlib.compress(SMALL, 6, bits)
    for size in [*range(1, len(packed), 97), *range(len(packed) - 9, len(packed))]:
        expected = zlib.decompressobj(bits).decompress(packed[:size])
        assert inflated(packed[:size], codec) == (expected, ["truncated"])


def test_a_flipped_bit_is_told_and_keeps_what_came_before():
    packed = gzip.compress(SMALL)
    for at in range(10, len(packed), 61):
        data, kinds = inflated(flipped(packed, at, 8))
        assert kinds in (["compression"], ["truncated"])
        assert data.startswith(zlib.decompressobj(31).decompress(packed[:at]))


@pytest.mark.parametrize("at", [-8, -1])
def test_a_wrong_trailer_loses_nothing(at):
    packed = flipped(gzip.compress(SMALL), at) + gzip.compress(OTHER)
    assert inflated(packed) == (SMALL + OTHER, ["compression"])


@pytest.mark.parametrize("filler", [bytes(512), b"stray bytes"])
def test_bytes_after_a_member_are_told_and_passed(filler):
    assert inflated(gzip.compress(SMALL) + filler) == (SMALL, ["compression"])
    packed = gzip.compress(SMALL) + filler + gzip.compress(OTHER)
    assert inflated(packed) == (SMALL + OTHER, ["compression"])


@pytest.mark.parametrize("level", [0, 6])
def test_a_member_after_a_cut_one_is_read(level):
    packed = gzip.compress(SMALL, level)
    for size in [*range(30, len(packed), 499), len(packed) - 8, len(packed) - 2]:
        data, kinds = inflated(packed[:size] + gzip.compress(OTHER))
        assert data.startswith(zlib.decompressobj(31).decompress(packed[:size])), size
        assert data.endswith(OTHER) and len(kinds) == 1, size


def test_a_gzip_file_inside_a_cut_stream_is_not_taken_for_a_member():
    inner = gzip.compress(OTHER)
    for kept in (len(inner) // 2, len(inner) + 50):
        packed = gzip.compress(b"before" + inner + SMALL, 0)[: 21 + kept]
        assert inflated(packed) == ((b"before" + inner + SMALL)[: 6 + kept], ["truncated"])
