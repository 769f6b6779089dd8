import gzip
import io
import random
import tarfile
from itertools import pairwise

import numpy as np
import pytest

from tests.support import example, recordio, recordscope, tfrecord
from viewer.cli import follow
from viewer.core.errors import ReadError
from viewer.dataset.dataset import ShardSet
from viewer.dataset.index.growth import GrowthFinder
from viewer.storage.local import FileSource


def tar(payloads):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w", format=tarfile.USTAR_FORMAT) as archive:
        for number, payload in enumerate(payloads):
            for ending in ("bin", "raw"):
                member = tarfile.TarInfo(f"{number:04}.{ending}")
                member.size = len(payload)
                archive.addfile(member, io.BytesIO(payload))
    return out.getvalue()


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


def followed(path):
    dataset = ShardSet([path])
    dataset.index()
    finder = GrowthFinder(dataset)
    dataset.take_in(finder.look())
    return dataset, lambda **how: dataset.take_in(finder.look(**how))


@pytest.mark.parametrize("write", [tfrecord, recordio, tar])
def test_a_file_that_grows_in_any_steps_reads_as_if_it_were_opened_whole(tmp_path, write):
    chance, path = random.Random(1), tmp_path / "data"
    payloads = [b"%d " % number * chance.choice([1, 50, 9000]) for number in range(200)]
    data = write(payloads)
    cuts = [*sorted(chance.sample(range(5000, len(data)), 25)), len(data)]
    path.write_bytes(data[: cuts[0]])
    dataset, grow = followed(path)
    seen = [dict(record) for _, record in dataset.records()]
    for start, stop in pairwise(cuts):
        append(path, data[start:stop])
        added = grow()
        seen += [dict(dataset.record(key)) for key in added.keys(0, len(added)).tolist()]
        assert not list(dataset.findings())
    whole = ShardSet([path])
    assert seen == [dict(record) for _, record in whole.records()]
    assert dataset.shards[0].table.positions == whole.shards[0].table.positions
    assert dataset.intact == dataset.rows == 200


def test_old_records_are_not_read_again(tmp_path, monkeypatch):
    path, counts, read = tmp_path / "a.tfrecord", [], FileSource.readinto
    path.write_bytes(tfrecord([bytes(1000)] * 100) * 100)
    _, grow = followed(path)
    monkeypatch.setattr(FileSource, "readinto", lambda *a: counts.append(read(*a)) or counts[-1])
    append(path, tfrecord([b"new"]))
    assert len(grow()) == 1 and sum(counts) < 2_000_000


def test_an_unfinished_record_is_damage_again_after_the_last_look(tmp_path):
    path = tmp_path / "a.tfrecord"
    path.write_bytes(tfrecord([b"a", b"b", b"c" * 40])[:-9])
    dataset, grow = followed(path)
    assert (dataset.rows, dataset.shards[0].being_written) == (2, True)
    assert not GrowthFinder(dataset).look()
    grow(last=True)
    assert [(number, one.kind) for _, number, one in dataset.findings()] == [(2, "truncated")]


def test_new_shards_go_last_and_a_compressed_one_waits_until_it_is_whole(tmp_path):
    (tmp_path / "b.tfrecord").write_bytes(tfrecord([b"b"]))
    dataset, grow = followed(tmp_path)
    packed = gzip.compress(tfrecord([b"c"] * 3))
    (tmp_path / "a.tfrecord").write_bytes(tfrecord([b"a", b"a"])[:-2])
    (tmp_path / "c.tfrecord.gz").write_bytes(packed[:-4])
    assert [len(grow()) for _ in range(3)] == [1, 0, 0]
    append(tmp_path / "c.tfrecord.gz", packed[-4:])
    assert [len(grow()) for _ in range(3)] == [0, 3, 0]
    assert [record.payload for _, record in dataset.records()] == [b"b", b"a", b"c", b"c", b"c"]


@pytest.mark.parametrize("payloads", [[b"x", b"y", b"z"], [b"a"]])
def test_a_rewritten_file_is_reported(tmp_path, payloads):
    (path := tmp_path / "a.tfrecord").write_bytes(tfrecord([b"a", b"b"]))
    _, grow = followed(path)
    path.write_bytes(tfrecord(payloads))
    with pytest.raises(ReadError, match="changed while it was open"):
        grow()


def test_cat_prints_each_match_once_as_it_becomes_whole(tmp_path, monkeypatch):
    path, data = tmp_path / "a.tfrecord", tfrecord([example({"n": [n]}) for n in range(12)])
    pieces = iter([data[start : start + 50] for start in range(70, len(data), 50)])
    path.write_bytes(data[:70])
    monkeypatch.setattr(follow, "_rest", lambda _: append(path, next(pieces)))
    result = recordscope("cat", path, "--follow", "--where", "n % 3 = 0", "--records", "0:12")
    assert [(row["record"], row["status"]) for row in result.rows] == [
        (n, "ok") for n in (0, 3, 6, 9)
    ]
    assert (result.status, result.err) == (0, "")


def test_cat_says_what_cannot_be_followed(tmp_path):
    np.save(tmp_path / "a.npy", np.arange(3))
    result = recordscope("cat", tmp_path / "a.npy", "--follow")
    assert result.status == 2 and "a.npy cannot be followed: NPY files" in result.err
