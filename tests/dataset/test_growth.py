import gzip
import io
import lzma
import random
import tarfile
import zlib
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support import example, recordio, recordscope, tfrecord
from viewer.cli import follow
from viewer.core.errors import ReadError
from viewer.dataset.dataset import ShardSet
from viewer.dataset.index.growth import GrowthFinder
from viewer.dataset.tables import file_table
from viewer.dataset.tables.file_table import FileTable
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


def packed_tfrecord(payloads):
    return gzip.compress(tfrecord(payloads), 0)


def zlib_tfrecord(payloads):
    return zlib.compress(tfrecord(payloads), 0)


def packed_tar(payloads):
    return gzip.compress(tar(payloads), 0)


def arrow(payloads, new=pa.ipc.new_stream):
    out, table = io.BytesIO(), pa.table({"n": payloads})
    with new(out, table.schema) as writer:
        writer.write_table(table, max_chunksize=3)
    return out.getvalue()


def arrow_file(payloads):
    return arrow(payloads, pa.ipc.new_file)


def parquet(values):
    pq.write_table(pa.table({"n": values}), out := io.BytesIO())
    return out.getvalue()


def npy(value):
    np.save(out := io.BytesIO(), np.full(4, value))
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


@pytest.mark.parametrize(
    "write",
    [tfrecord, recordio, tar, packed_tfrecord, zlib_tfrecord, packed_tar, arrow, arrow_file],
)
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
        elsewhere = ShardSet([path], layout=dataset.layout)  # as a worker opens it
        elsewhere.index()
        assert not [*dataset.findings(), *elsewhere.findings()] and elsewhere.rows == len(seen)
    whole = ShardSet([path])
    assert seen == [dict(record) for _, record in whole.records()]
    tables = dataset.shards[0].table, whole.shards[0].table
    starts = [list(map(one.start_of, range(one.block_count + 1))) for one in tables]
    assert starts[0] == starts[1] and not dataset.shards[0].being_written
    assert dataset.intact == dataset.rows == 200


@pytest.mark.parametrize("write", [tfrecord, recordio, tar, packed_tfrecord, arrow])
def test_old_records_are_not_read_again(tmp_path, monkeypatch, write):
    path, counts, read = tmp_path / "data", [], FileSource.readinto
    data = write([b"x" * 50_000] * 400)
    path.write_bytes(data[:-30_000])
    _, grow = followed(path)
    monkeypatch.setattr(FileSource, "readinto", lambda *a: counts.append(read(*a)) or counts[-1])
    append(path, data[-30_000:])
    assert len(grow()) == 1 and sum(counts) < len(data) / 4


@pytest.mark.parametrize(("bits", "name"), [(31, "a.tfrecord.gz"), (15, "a.tfrecord")])
def test_each_flushed_record_of_a_gzip_or_zlib_stream_shows(tmp_path, bits, name):
    packer, path = zlib.compressobj(wbits=bits), tmp_path / name
    path.write_bytes(packer.flush(zlib.Z_SYNC_FLUSH))
    dataset, grow = followed(path)
    for count in (1, 2, 3):
        if dataset.rows or bits == 31:  # zlib has no magic, and is known only by what it holds
            assert dataset.shards[0].being_written and not list(dataset.findings())
        append(path, packer.compress(tfrecord([b"a"])) + packer.flush(zlib.Z_SYNC_FLUSH))
        assert (len(grow()), dataset.intact) == (1, count)
    assert not len(grow(last=True))
    assert [one.kind for *_, one in dataset.findings()] == ["truncated"]


def test_a_parquet_shard_without_its_footer_is_being_written(tmp_path):
    first, second, data = tmp_path / "a.parquet", tmp_path / "b.parquet", parquet([1, 2, 3])
    first.write_bytes(data[:4])
    dataset, grow = followed(tmp_path)
    append(first, data[4:-3])
    second.write_bytes(data[:50])
    assert not len(grow()) and not list(dataset.findings())
    assert [shard.being_written for shard in dataset.shards] == [True, True]
    append(first, data[-3:])
    assert len(grow()) == 3 and not dataset.shards[0].being_written
    assert not GrowthFinder(dataset).look()
    grow(last=True)
    assert [(path, one.kind) for path, _, one in dataset.findings()] == [(str(second), "truncated")]


def test_a_damaged_batch_stays_damaged_as_its_stream_grows(tmp_path):
    data, path = arrow(["a", "b", "mark"] + ["c"] * 6).replace(b"mark", b"\xff" * 4), tmp_path / "a"
    path.write_bytes(data[:-20])
    dataset, grow = followed(path)
    append(path, data[-20:])
    assert (len(grow()), dataset.rows, dataset.intact) == (3, 9, 6)
    assert [(number, one.kind) for _, number, one in dataset.findings()] == [(0, "framing")]


def test_an_empty_file_may_become_one_of_any_format(tmp_path):
    (path := tmp_path / "a.npy").touch()
    dataset, grow = followed(tmp_path)
    path.write_bytes(npy(7))
    assert [len(grow()) for _ in range(3)] == [0, 4, 0] and not list(dataset.findings())


def test_new_pictures_join_their_table_once_they_are_at_rest(tmp_path, monkeypatch):
    (tmp_path / "dog").mkdir()
    (tmp_path / "dog/m.png").write_bytes(b"old")
    (tmp_path / "dog/z.png").touch()
    dataset, grow = followed(tmp_path)
    read, opened = FileTable.read, []
    monkeypatch.setattr(FileTable, "read", lambda *a: opened.append(a[1]) or read(*a))
    (tmp_path / "cat").mkdir()
    (tmp_path / "cat/a.png").write_bytes(b"ne")
    (tmp_path / "dog/z.png").write_bytes(b"late")
    assert not len(grow())
    append(tmp_path / "cat/a.png", b"w")
    assert [len(grow()) for _ in range(3)] == [1, 1, 0] and 0 not in opened
    assert [(*one["image"], *one["label"]) for _, one in dataset.records()] == [
        (b"old", b"dog"),
        (b"late", b"dog"),
        (b"new", b"cat"),
    ]
    assert len(dataset.shards) == 1 and dataset.intact == 3 and not list(dataset.findings())
    (tmp_path / "dog/m.png").unlink()
    with pytest.raises(ReadError, match=r"m\.png changed while it was open"):
        grow()


@pytest.mark.parametrize("start", [30, 40])
def test_new_array_files_are_each_taken_once_and_whole(tmp_path, monkeypatch, start):
    monkeypatch.setattr(file_table, "_BLOCK_BYTES", 9000)
    for number in range(start):
        (tmp_path / f"s{number}.npy").write_bytes(npy(number))
    dataset, grow = followed(tmp_path)
    for first in (start, start + 9):
        for number in range(first, first + 9):
            (tmp_path / f"s{number}.npy").write_bytes(
                npy(number)[: 140 if number % 9 == 1 else None]
            )
        assert [len(grow()) for _ in range(4)] == [0, 8, 0, 0]
        for number in (one for one in range(first, first + 9) if one % 9 == 1):
            append(tmp_path / f"s{number}.npy", npy(number)[140:])
        assert [len(grow()) for _ in range(3)] == [0, 1, 0]
    values = [int(value[0]) for _, record in dataset.records() for value in record.values()]
    assert sorted(values) == list(range(start + 18)) and dataset.intact == start + 18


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
    packed = lzma.compress(tfrecord([b"c"] * 3))
    (tmp_path / "a.tfrecord").write_bytes(tfrecord([b"a", b"a"])[:-2])
    (tmp_path / "c.tfrecord.xz").write_bytes(packed[:-4])
    assert [len(grow()) for _ in range(3)] == [1, 0, 0]
    append(tmp_path / "c.tfrecord.xz", packed[-4:])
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
