"""Many shards, many records, and rows from all over a file."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from tests.benchmarks import files
from tests.benchmarks.bench_index import index
from tests.benchmarks.harness import (
    Row,
    at_most,
    best_of_each,
    duration,
    faster,
    generated,
    in_child,
)

SCREENFUL = 30


def shards(count, records, compressed=False):
    def write(folder):
        from tests.support import tfrecord

        folder.mkdir()
        block = tfrecord(files.small_payloads(records))
        files.write_repeated(first := folder / f"train-00000-of-{count:05}", block, 1, compressed)
        for number in range(1, count):
            (folder / f"train-{number:05}-of-{count:05}").write_bytes(first.read_bytes())

    return generated(f"shards-{count}-of-{records}{'-gzip' * compressed}", write)


def two_threads_and_one(folder):
    """Ours, and then bare inflation, which shows how much of a second core the machine gives."""
    from zlib_ng import zlib_ng

    def inflated_size(path):
        return len(zlib_ng.decompress(path.read_bytes(), 31))

    def inflate(threads):
        with ThreadPoolExecutor(threads) as pool:
            sum(pool.map(inflated_size, Path(folder).iterdir()))

    ours = [partial(index, folder, threads=count) for count in (2, 1)]
    return best_of_each(*ours, partial(inflate, 2), partial(inflate, 1))


def larger_and_smaller(larger, smaller):
    return best_of_each(lambda: index(larger), lambda: index(smaller))


def first_and_second_child():
    """A call that does nothing, in a child that must start and in one that is kept."""
    from tests.support.children import end_idle_children
    from viewer.workers.pool import stream

    def first():
        end_idle_children()
        stream(id)

    return best_of_each(first, partial(stream, id), repeat=3)


def scattered_and_adjacent(path):
    """The median time of a screenful of records, with no batch in the cache."""
    dataset, chance = index(path), random.Random(0)

    def fetch(numbers):
        dataset.close()
        start = time.perf_counter()
        for number in sorted(numbers):
            assert dataset.record(dataset.key_at(number)).intact
        return time.perf_counter() - start

    starts = chance.sample(range(dataset.rows - SCREENFUL), 5)
    scattered = [fetch(chance.sample(range(dataset.rows), SCREENFUL)) for _ in starts]
    adjacent = [fetch(range(start, start + SCREENFUL)) for start in starts]
    return sorted(scattered)[2], sorted(adjacent)[2]


def run():
    (two, one, *bare), peak = in_child(two_threads_and_one, shards(64, 25_000, compressed=True))
    yield faster("64 gzip shards on 2 cores", 1.6, "one core", two, one, peak)
    gain = faster("", 1, "", *bare).measured
    yield Row("for comparison: only inflating them on 2 cores", "against one core", gain)

    for work, paths in {
        "10× the records: 5M against 500k": [files.small_records(n) for n in (5_000_000, 500_000)],
        "10× the shards: 2,000 against 200": [shards(count, 500) for count in (2000, 200)],
    }.items():
        (larger, smaller), peak = in_child(larger_and_smaller, *paths)
        yield at_most(work, 12, "the time", larger, smaller, peak)

    paths = shards(2000, 500), files.small_records(1_000_000)
    (many, single), peak = in_child(larger_and_smaller, *paths)
    each = (many - single) / 2000
    reach, measured = "0.3 ms a shard beyond one file", f"{duration(each)} a shard"
    yield Row("1M records in 2,000 shards", reach, measured, met=each <= 0.0003, peak=peak)

    (first, second), peak = in_child(first_and_second_child)
    yield faster("start a pass in a kept child process", 10, "a new one", second, first, peak)

    for title, path in (
        ("plain", files.small_records()),
        ("gzip", files.small_records(1_000_000, compressed=True)),
    ):
        (scattered, adjacent), peak = in_child(scattered_and_adjacent, path)
        measured = f"{duration(scattered)} against {duration(adjacent)}"
        yield Row(
            f"fetch {SCREENFUL} scattered records, {title}",
            "against adjacent ones",
            measured,
            peak=peak,
        )
