"""Everyday reading, against the script that a user would write, and against a file copy."""

import json
import os
import random
import shutil
import struct

from tests.benchmarks.bench_query import command
from tests.benchmarks.files import small_records
from tests.benchmarks.harness import at_most, best_of_each, faster, scratch


def script_rows(path):
    """It walks the frames, verifies nothing, and parses with the protobuf library."""
    from tests.formats.protos import example_class

    parse = example_class().FromString
    with open(path, "rb") as file:
        while header := file.read(12):
            payload = file.read(struct.unpack_from("<Q", header)[0])
            file.read(4)
            features = parse(payload).features.feature
            yield {
                name: list(getattr(feature, feature.WhichOneof("kind")).value)
                for name, feature in features.items()
            }


def script_pass(path):
    for _ in script_rows(path):
        pass


def script_cat(path, target):
    with open(target, "w") as out:
        for row in script_rows(path):
            out.write(json.dumps(row, default=bytes.decode) + "\n")


def api_pass(path):
    import viewer

    with viewer.open(path) as dataset:
        for record in dataset:
            dict(record)


def durable_copy(path, target):
    """An export waits for the disk before it takes its name, so the copy does too."""
    shutil.copyfile(path, target)
    with open(target, "rb+") as file:
        os.fsync(file.fileno())


def fetch_times(path):
    """Each turn starts with empty caches, and an index."""
    import viewer

    dataset, chance = viewer.open(path), random.Random(0)
    count = len(dataset)

    def fetch(numbers):
        dataset.close()
        for number in numbers:
            assert dataset[number].status == "ok"

    return best_of_each(
        lambda: fetch(chance.sample(range(count), 30)),
        lambda: fetch(range(count // 2, count // 2 + 30)),
        repeat=30,
    )


def run(count=100_000, copied=2_000_000):
    path, out = str(small_records(count)), str(scratch() / "rows-out")
    records = f"{count:,} small records"
    times = best_of_each(lambda: api_pass(path), lambda: script_pass(path), repeat=3)
    yield faster(f"dict(record) for {records}", 2, "a script", *times)
    cat, export, script = best_of_each(
        lambda: command("cat", path),
        lambda: command("export", path, "-o", f"{out}.jsonl", "--force"),
        lambda: script_cat(path, f"{out}.jsonl"),
        repeat=3,
    )
    os.remove(f"{out}.jsonl")
    yield faster(f"cat {records}", 4, "a script", cat, script)
    yield faster(f"export {records} as JSON Lines", 4, "a script", export, script)

    path, out = str(small_records(copied)), f"{out}.tfrecord"
    times = best_of_each(
        lambda: command("export", path, "-o", out, "--force"),
        lambda: durable_copy(path, out),
        repeat=3,
    )
    os.remove(out)
    yield at_most(f"export {copied:,} small records as TFRecord", 2, "a file copy", *times)
    yield at_most("fetch 30 scattered records", 5, "adjacent ones", *fetch_times(path))
