"""Filters on inner fields and under a protobuf schema, against the loops that they replace."""

import io
import json
import os
import struct
import tarfile
import tempfile
from pathlib import Path
from unittest import mock

from tests.benchmarks.bench_query import command
from tests.benchmarks.harness import at_most, best_of_each, faster, generated
from tests.support import write_tfrecord
from tests.support.schemas import trip, write_schema


def write_samples(path, count):
    with tarfile.open(path, "w") as tar:
        for number in range(count):
            facts = {"url": f"https://example.com/{number}.jpg", "width": 640, "height": 480}
            facts |= {"score": number * 7 % 100 / 10, "meta": {"camera": f"c{number % 5}"}}
            members = {"jpg": bytes(3000), "json": json.dumps(facts).encode(), "txt": b"a caption"}
            for ending, data in members.items():
                member = tarfile.TarInfo(f"{number:08}.{ending}")
                member.size = len(data)
                tar.addfile(member, io.BytesIO(data))


def tar_loop(path):
    with tarfile.open(path) as tar:
        documents = (json.loads(tar.extractfile(m).read()) for m in tar if m.name.endswith(".json"))
        return sum(one["score"] > 7 for one in documents)


def class_loop(path, parse, test):
    """It verifies nothing."""
    matches = 0
    with open(path, "rb") as file:
        while header := file.read(12):
            payload = file.read(struct.unpack_from("<Q", header)[0])
            file.read(4)
            matches += test(parse(payload))
    return matches


def count_where(condition, *arguments):
    command("sql", f"SELECT count(*) FROM records WHERE {condition}", *map(str, arguments))


def first_time(*query):
    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, XDG_CACHE_HOME=cache):
        count_where(*query)


def run(samples=20_000, trips=300_000):
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    from viewer.content.proto.files import read_schema

    path = generated(f"json-{samples}.tar", lambda target: write_samples(target, samples))
    query = '"json/score" > 7', path
    count_where(*query)
    first, again, loop = best_of_each(
        lambda: first_time(*query), lambda: count_where(*query), lambda: tar_loop(path), repeat=3
    )
    yield faster(f"filter {samples:,} samples on a JSON field", 3, "a tarfile loop", first, loop)
    yield faster("the same filter again, from saved columns", 10, "a tarfile loop", again, loop)

    def write(target):
        write_tfrecord(target, [trip(number) for number in range(1000)] * (trips // 1000))

    path = generated(f"trips-{trips}.tfrecord", write)
    with tempfile.TemporaryDirectory() as folder:
        data = read_schema(str(write_schema(Path(folder)))).descriptors
        (schema := Path(folder, "trip.desc")).write_bytes(data)
        pool = descriptor_pool.DescriptorPool()
        for file in descriptor_pb2.FileDescriptorSet.FromString(data).file:
            pool.Add(file)
        parse = message_factory.GetMessageClass(pool.FindMessageTypeByName("geo.Trip")).FromString
        filters = {
            "a field": ("coins > 2", lambda one: one.coins > 2),
            "a repeated message": (
                'list_max(flatten("legs/points/x")) > 5',
                lambda one: any(point.x > 5 for leg in one.legs for point in leg.points),
            ),
        }
        for what, (condition, test) in filters.items():
            times = best_of_each(
                lambda condition=condition: first_time(condition, path, "--proto", schema),
                lambda test=test: class_loop(path, parse, test),
                repeat=2,
            )
            work = f"--proto filter on {what}, {trips:,} records"
            yield at_most(work, 1, "a loop over the generated class", *times)
