"""Folders with a file for each record."""

import io
import os

import numpy as np

from tests.benchmarks.harness import at_most, best_of_each, generated, in_child, resident

FILES = 100_000


def folder_of(ending, data, count):
    def write(folder):
        folder.mkdir()
        for number in range(count):
            (folder / f"sample_{number}.{ending}").write_bytes(data)

    return generated(f"loose-{count}-{ending}", write)


def first_rows_and_listing(folder):
    from viewer.dataset.discovery.file_names import natural_key
    from viewer.dataset.options import Options
    from viewer.ui.session.loading import open_dataset

    return best_of_each(
        lambda: open_dataset([str(folder)], Options(), use_cache=False),
        lambda: sorted(os.listdir(folder), key=natural_key),
        repeat=3,
    )


def checking_and_reading(folder):
    from viewer.dataset.dataset import ShardSet

    def read():
        for entry in os.scandir(folder):
            with open(entry, "rb") as file:
                file.read()

    return best_of_each(lambda: ShardSet([folder]).index(), read, repeat=2)


def run(count=FILES):
    from tests.support import png

    pictures = folder_of("png", png(np.zeros((8, 8, 3), np.uint8)), count)
    (ours, floor), peak = in_child(first_rows_and_listing, pictures)
    work = f"first rows of {count:,} loose files"
    yield at_most(work, 2, "listing and sorting them", ours, floor, peak)
    yield resident(work, 300, peak)

    np.save(array := io.BytesIO(), np.zeros((4, 4)))
    (ours, floor), peak = in_child(checking_and_reading, folder_of("npy", array.getvalue(), count))
    yield at_most(f"check {count:,} NPY files", 3, "reading them", ours, floor, peak)
