"""Compressed records against bare decompression, and object arrays and samples against NumPy."""

import random
from pathlib import Path

import numpy as np

from tests.benchmarks.harness import Row, best_of_each, duration, generated, in_child
from tests.support import tfrecord

RECORDS, LISTS, SAMPLES = 8_000, 10_000, 5_000


def write_packed(path, codec):
    from viewer.storage.compression.codecs import CODECS

    chance, packer = random.Random(0), CODECS[codec].packer()
    data = tfrecord([chance.randbytes(2_000).hex().encode() for _ in range(RECORDS)])
    Path(path).write_bytes(packer.compress(data) + packer.flush())


def measure_packed(path, codec):
    import viewer
    from viewer.core.source import MemorySource
    from viewer.storage.compression.codecs import CODECS

    def bare():
        reader = CODECS[codec].reader(MemorySource(Path(path).read_bytes()), {})
        while not reader.ended:
            reader.step()

    return best_of_each(lambda: len(viewer.open(path)), bare, repeat=3)


def write_lists(path):
    chance, lists = np.random.default_rng(0), np.empty(LISTS, object)
    lists[:] = [chance.integers(0, 20_000, chance.integers(50, 400)).tolist() for _ in lists]
    with open(path, "wb") as file:
        np.save(file, lists)


def measure_lists(path):
    import viewer

    peer = lambda: np.load(path, allow_pickle=True)  # noqa: E731
    return best_of_each(lambda: len(viewer.open(path)), peer, repeat=2)


def write_samples(folder):
    Path(folder).mkdir(exist_ok=True)
    for number in range(SAMPLES):
        np.savez(Path(folder, f"{number}.npz"), image=np.zeros((16, 16, 3), "u1"), label=number)


def measure_samples(folder):
    import viewer

    def peer():
        for path in Path(folder).iterdir():
            with np.load(path) as sample:
                dict(sample)

    return best_of_each(lambda: len(viewer.open(folder)), peer, repeat=2)


def against(work, what, seconds, baseline, peak):
    measured = (
        f"{seconds / baseline:.2f}× {what} ({duration(seconds)} against {duration(baseline)})"
    )
    return Row(work, "no target", measured, peak=peak)


def run():
    for codec in ("zstd", "snappy"):
        path = generated(f"packed-{RECORDS}.{codec}", lambda to, c=codec: write_packed(to, c))
        (ours, bare), peak = in_child(measure_packed, path, codec)
        yield against(f"index a {codec} TFRecord", "decompressing it", ours, bare, peak)
    (ours, peer), peak = in_child(measure_lists, generated(f"lists-{LISTS}.npy", write_lists))
    yield against(f"open {LISTS:,} ragged lists", "unpickling them", ours, peer, peak)
    (ours, peer), peak = in_child(measure_samples, generated(f"samples-{SAMPLES}", write_samples))
    yield against(f"index {SAMPLES:,} NPZ samples", "numpy.load of each", ours, peer, peak)
