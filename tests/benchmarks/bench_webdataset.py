"""Indexing WebDataset, against the tarfile stream that the webdataset library reads through."""

import io
import random
import tarfile

from tests.benchmarks.harness import best_of_each, faster, generated, in_child

SETS = {"40k small samples": (40_000, 500), "2k samples of 100 KB": (2_000, 100_000)}


def write(path, count, size):
    chance = random.Random(0)
    with tarfile.open(path, "w") as archive:
        for number in range(count):
            for field, data in (("cls", b"%d" % (number % 10)), ("bin", chance.randbytes(size))):
                member = tarfile.TarInfo(f"{number:08}.{field}")
                member.size, member.mtime = len(data), 1.5  # a fraction, as its writer stores
                archive.addfile(member, io.BytesIO(data))


def measure(path, count):
    import viewer

    def ours():
        assert len(viewer.open(path)) == count

    def peer():
        with tarfile.open(path, "r|") as archive:
            for member in archive:
                archive.extractfile(member).read()
                archive.members = []

    return best_of_each(ours, peer, repeat=2)


def run():
    for title, (count, size) in SETS.items():
        path = generated(f"webdataset-{count}.tar", lambda to, n=count, s=size: write(to, n, s))
        (ours, peer), peak = in_child(measure, path, count)
        yield faster(f"index WebDataset, {title}", 1, "Python's tarfile", ours, peer, peak)
