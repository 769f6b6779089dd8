"""A slice of an HDF5 dataset against h5py."""

import h5py
import numpy as np

from tests.benchmarks.harness import at_most, best_of_each, generated, in_child

ROWS, WIDTH = 320, 1 << 16  # 256 of these rows are 64 MB
STORAGES = {"contiguous": {}, "chunked": {"chunks": (8, WIDTH)}}


def write(path):
    values = np.random.default_rng(0).random((ROWS, WIDTH), np.float32)
    with h5py.File(path, "w") as file:
        for name, storage in STORAGES.items():
            file.create_dataset(name, data=values, **storage)


def measure(path, name):
    from viewer.dataset.dataset import ShardSet
    from viewer.workers.isolation import isolating

    rows = slice(ROWS // 10, ROWS * 9 // 10)
    with isolating():  # as in the window and the commands
        ours, theirs = ShardSet([path]).shards[0].open().arrays[name], h5py.File(path)[name]
        return best_of_each(lambda: ours[rows], lambda: theirs[rows], repeat=5)


def run():
    path = generated(f"slices-{ROWS}.h5", write)
    for name in STORAGES:
        (ours, peer), peak = in_child(measure, path, name)
        yield at_most(f"64 MB of a {name} HDF5 dataset", 1.5, "h5py", ours, peer, peak)
