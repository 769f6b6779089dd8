"""Generated files that several benchmarks read."""

import random

from tests.benchmarks.harness import generated

_BLOCK = 50_000  # distinct records; a file repeats them, too far apart for gzip to notice
_WORDS = ["cat", "dog", "bird", "horse", "ship", "truck", "frog", "deer", "plane", "car"]


def small_payloads(count=_BLOCK):
    """Examples of about 200 B: int64 `id` and `label` (0 to 9), float `score`, 27 floats in
    `vector`, and text in `name`."""
    from tests.support import example

    chance = random.Random(0)
    return [
        example(
            {
                "id": number,
                "label": chance.randrange(10),
                "score": chance.random(),
                "vector": [chance.randrange(256) / 256 for _ in range(27)],
                "name": f"{chance.choice(_WORDS)}-{chance.randrange(10**6)}",
            }
        )
        for number in range(count)
    ]


def large_payloads(count=100):
    """Examples of about 100 KB."""
    from tests.support import example

    chance = random.Random(0)
    return [
        example({"label": number % 10, "data": chance.randbytes(chance.randrange(80_000, 120_000))})
        for number in range(count)
    ]


def write_repeated(path, block, times, compressed=False):
    from zlib_ng import gzip_ng

    with gzip_ng.open(path, "wb", 6) if compressed else open(path, "wb") as file:
        for _ in range(times):
            file.write(block)


def _records(name, payloads, block, count, container, compressed=False):
    def write(path):
        from tests import support

        distinct = min(block, count)
        frames = getattr(support, container)(payloads(distinct))
        write_repeated(path, frames, count // distinct, compressed)

    return generated(f"{name}-{count}.{container}{'.gz' * compressed}", write)


def small_records(count=2_000_000, container="tfrecord", compressed=False):
    """`container` is tfrecord or recordio. A count over 50,000 must be a multiple of it."""
    return _records("small", small_payloads, _BLOCK, count, container, compressed)


def large_records(count=10_000, container="tfrecord"):
    """About 1 GB at the usual count."""
    return _records("large", large_payloads, 100, count, container)
