"""Neighbours among vectors, a join, and the time and memory of `diff`."""

import numpy as np

import viewer
from tests.benchmarks.bench_query import empty_cache
from tests.benchmarks.files import small_records
from tests.benchmarks.harness import (
    Row,
    at_most,
    best_of,
    best_of_each,
    duration,
    generated,
    in_child,
    resident,
)
from tests.support import recordscope

VECTORS, LENGTH = 1_000_000, 128
RECORDS = 100_000


def vectors(count, seed):
    def write(path):
        np.save(path, np.random.default_rng(seed).random((count, LENGTH), np.float32))

    return generated(f"vectors-{count}-{seed}.npy", write)


def neighbours(path):
    dataset, matrix = viewer.open(path), np.load(path)
    loading = best_of(lambda: dataset.similar("array", 0), repeat=1)
    return loading, *best_of_each(lambda: dataset.similar("array", 7), lambda: matrix @ matrix[7])


def seconds_of(*arguments):
    def run():
        done = recordscope(*arguments)
        assert done.status < 2, done.err

    with empty_cache():
        return best_of(run, repeat=1)


def losses(count):
    def write(path):
        order = np.random.default_rng(0).permutation(count).tolist()
        path.write_text("_record,loss\n" + "".join(f"{n},{n % 997 / 8}\n" for n in order))

    return generated(f"losses-{count}.csv", write)


def run():
    path, many = vectors(VECTORS, 0), f"{VECTORS:,} {LENGTH}-d vectors"
    (loading, ours, product), peak = in_child(neighbours, path)
    work = f"`similar` among {many}, once loaded ({duration(loading)})"
    yield at_most(work, 2, "one NumPy product", ours, product, peak)
    query = 'SELECT _record FROM records ORDER BY distance_to("array", 7) LIMIT 10'
    seconds, peak = in_child(seconds_of, "sql", query, path)
    yield Row(
        f"sort {many} by `distance_to`, from the file", "reported", duration(seconds), None, peak
    )

    query = "SELECT _record FROM records ORDER BY loss DESC LIMIT 10"
    seconds, peak = in_child(
        seconds_of, "sql", query, small_records(RECORDS), "--join", losses(RECORDS)
    )
    yield Row(f"join a CSV of {RECORDS:,} rows and sort", "reported", duration(seconds), None, peak)

    pair = small_records(RECORDS), small_records(RECORDS // 2)
    seconds, peak = in_child(seconds_of, "diff", *pair, "--key", "id")
    yield resident(f"`diff`, {RECORDS:,} records against half ({duration(seconds)})", 400, peak)
    pair = vectors(RECORDS, 0), vectors(RECORDS, 1)
    seconds, peak = in_child(seconds_of, "diff", *pair)
    yield resident(f"`diff`, two {RECORDS:,}×{LENGTH} arrays ({duration(seconds)})", 400, peak)
