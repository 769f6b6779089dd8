"""Indexing and verifying: clean files, damaged files, and the search for the next header."""

import random
from functools import partial

from tests.benchmarks import files
from tests.benchmarks.harness import (
    at_most,
    best_of,
    best_of_each,
    faster,
    generated,
    in_child,
    in_tensorflow,
    read_and_checksum,
)

TITLES = {"tfrecord": "TFRecord", "recordio": "RecordIO"}


def index(*paths, threads=None):
    """Open and verify as the window does, without the cache."""
    from viewer.dataset.dataset import ShardSet
    from viewer.dataset.index.indexer import Indexer

    dataset = ShardSet(paths)
    Indexer(dataset, threads=threads).wait()
    assert dataset.done and not dataset.errors, dataset.errors
    return dataset


def against_floor(path, intact, threads=None):
    assert index(path).intact == intact
    return best_of_each(
        partial(index, path, threads=threads), lambda: read_and_checksum(path), repeat=11
    )


def against_clean(path, clean):
    dataset = index(path)
    assert 0.985 < dataset.intact / index(clean).intact < 0.995
    return best_of_each(lambda: index(path), lambda: index(clean))


def tensorflow_reads(path, compression, count):
    """Seconds for the faster of TensorFlow's two readers. Both verify checksums."""
    import tensorflow as tf

    def batched():
        records = tf.data.TFRecordDataset(path, compression, buffer_size=1 << 20)
        assert sum(int(batch.shape[0]) for batch in records.batch(4096)) == count

    def iterated():
        assert sum(1 for _ in tf.compat.v1.io.tf_record_iterator(path, compression)) == count

    next(iter(tf.data.TFRecordDataset(path, compression).batch(2)))
    return min(best_of(batched, 2), best_of(iterated, 2))


def damaged_records(container):
    """One record in a hundred has a flipped bit: anywhere in it, or in RecordIO's header."""

    def write(path):
        from tests import support

        chance, frame = random.Random(1), getattr(support, f"{container}_frame")
        frames = [frame(payload) for payload in files.small_payloads()]
        for number in chance.sample(range(len(frames)), len(frames) // 100):
            at = chance.randrange(len(frames[number]) if container == "tfrecord" else 8)
            frames[number] = support.flipped(frames[number], at, 1 << chance.randrange(8))
        files.write_repeated(path, b"".join(frames), 2_000_000 // len(frames))

    return generated(f"damaged.{container}", write)


def long_gap(filler):
    """1 GB of no records between two runs of them."""

    def write(path):
        from tests import support

        records = support.tfrecord(files.small_payloads(100))
        chance = random.Random(2)
        block = bytes(10**7) if filler == "zeros" else chance.randbytes(10**7)
        with open(path, "wb") as file:
            file.writelines([records, *[block] * 100, records])

    return generated(f"gap-of-{filler.replace(' ', '-')}.tfrecord", write)


def run():
    for container, title in TITLES.items():
        path = files.small_records(container=container)
        (seconds, floor), peak = in_child(against_floor, path, 2_000_000)
        work = f"{title}: index and verify 2M records of 200 B"
        yield at_most(work, 1.5, "the floor", seconds, floor, peak)
        if container == "tfrecord":
            peer = in_tensorflow(tensorflow_reads, path, "", 2_000_000)
            yield faster(work, 10, "TensorFlow", seconds, peer, peak)

        (seconds, clean), peak = in_child(against_clean, damaged_records(container), path)
        yield at_most(f"{title}: the same, 1% damaged", 3, "the clean file", seconds, clean, peak)

        path = files.large_records(container=container)
        (seconds, floor), peak = in_child(against_floor, path, 10_000, 1)
        work = f"{title}: 10k records of 100 KB, on one thread"
        yield at_most(work, 1.3, "the floor", seconds, floor, peak)
        (seconds, floor), peak = in_child(against_floor, path, 10_000)
        yield at_most(f"{title}: 10k records of 100 KB", 1.0, "the floor", seconds, floor, peak)

    path = files.small_records(1_000_000, compressed=True)
    (seconds, _), peak = in_child(against_floor, path, 1_000_000)
    peer = in_tensorflow(tensorflow_reads, path, "GZIP", 1_000_000)
    yield faster("TFRecord: 1M small records, gzip", 2.5, "TensorFlow", seconds, peer, peak)

    for filler in ("zeros", "random bytes"):
        (seconds, floor), peak = in_child(against_floor, long_gap(filler), 200)
        work = f"search 1 GB of {filler} for the next header"
        yield at_most(work, 25, "the floor", seconds, floor, peak)
