import os
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.support import example, flipped, write_recordio, write_tfrecord
from tests.support.systems import needs_change_time
from viewer.core.app_dirs import cache_folder
from viewer.dataset.dataset import ShardSet
from viewer.dataset.index import cache
from viewer.dataset.index.indexer import Indexer
from viewer.dataset.options import Options
from viewer.dataset.schema import FeatureType, Schema
from viewer.storage.local import FileSource

PAYLOADS = [
    example({"id": number, "data": random.Random(number).randbytes(20_000)})
    for number in range(300)
]


@pytest.fixture
def path(tmp_path):
    return write_tfrecord(tmp_path / "a.tfrecord", PAYLOADS[:100], damaged=[3, 77])


def opened(path, **options):
    dataset = ShardSet([path], Options(**options))
    Indexer(dataset, read_cache=True, write_cache=True).wait()
    assert dataset.done and not dataset.errors
    return dataset


def cached(path, **options):
    return opened(path, **options).shards[0].from_cache


def outcome(dataset):
    last = dataset.record_number(dataset.rows - 1)
    return dataset.rows, dataset.intact, list(dataset.findings()), last.payload


def entries():
    return sorted((cache_folder() / "index").iterdir())


def test_index_findings_and_schema_come_back(path):
    first = opened(path)
    first.shards[0].schema = Schema({"id": FeatureType({"int64": 98}, 98, 1)})
    cache.save(first.shards[0])
    second = opened(path)
    assert (first.shards[0].from_cache, second.shards[0].from_cache) == (False, True)
    assert outcome(second) == outcome(first) and second.shards[0].table.findings.errors == 2
    assert second.shards[0].schema == first.shards[0].schema
    assert list(path.parent.iterdir()) == [path]


@needs_change_time
def test_a_changed_file_is_scanned_again_even_with_its_old_size_and_time(path):
    before, status = opened(path), path.stat()
    path.write_bytes(flipped(path.read_bytes(), 50))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert opened(path).intact == before.intact - 1


def test_a_changed_sidecar_option_or_version_misses(tmp_path, monkeypatch):
    path = write_recordio(tmp_path / "a.rec", PAYLOADS[:2], index=True)
    assert not cached(path) and cached(path)
    path.with_suffix(".idx").write_text("0\t0\n")
    assert not cached(path) and not cached(path, verify=False) and not cached(path, payload="bytes")
    monkeypatch.setattr(cache, "VERSION", cache.VERSION + 1)
    assert not cached(path) and cached(path)


def test_any_damage_to_an_entry_means_a_fresh_scan(path):
    expected = outcome(opened(path))
    (entry,) = entries()
    sound = entry.read_bytes()
    places = range(0, len(sound), 23)
    for data in [*(flipped(sound, at) for at in places), *(sound[:at] for at in places)]:
        entry.write_bytes(data)
        again = opened(path)
        assert not again.shards[0].from_cache and outcome(again) == expected
        assert entry.read_bytes() == sound


def test_a_cache_folder_that_cannot_be_made_changes_nothing(path):
    cache_folder().parent.mkdir(parents=True)
    cache_folder().write_text("in the way")
    assert opened(path).rows == 100 and not cached(path)
    cache.prune()


def test_two_windows_may_save_read_and_prune_at_once(path):
    expected = outcome(first := opened(path))

    def work(turn):
        cache.save(first.shards[0])
        found = outcome(opened(path))
        cache.prune(0 if turn % 3 == 0 else cache.MAX_BYTES)
        return found

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(40))) == [expected] * 40
    assert len(entries()) <= 1


def test_pruning_keeps_what_was_used_last(tmp_path):
    paths = [write_tfrecord(tmp_path / f"{number}.tfrecord", [b"x"]) for number in range(5)]
    for path in paths:
        opened(path)
    for entry in entries():
        os.utime(entry, (1, 1))
    assert cached(paths[1]) and cached(paths[3])
    cache.prune(2 * 4096)
    assert [cached(path) for path in paths] == [False, True, False, True, False]


def test_only_a_healthy_verdict_on_an_archive_is_kept(tmp_path):
    np.savez(path := tmp_path / "a.npz", x=np.zeros((17, 1 << 20), "u1"))
    assert not cached(path) and cached(path)
    path.write_bytes(flipped(path.read_bytes(), 5000))
    assert opened(path).intact == 0 and opened(path).intact == 0


def test_checkpoints_of_a_cached_gzip_shard_are_rebuilt(tmp_path, monkeypatch):
    path = write_tfrecord(tmp_path / "a.tfrecord.gz", PAYLOADS, "gzip")
    opened(path)
    dataset, sizes, readinto = opened(path), [], FileSource.readinto
    dataset.rebuild_checkpoints([0])

    def counting(self, offset, buffer):
        sizes.append(len(buffer))
        return readinto(self, offset, buffer)

    monkeypatch.setattr(FileSource, "readinto", counting)
    assert dataset.record_number(200)["id"] == 200
    assert 0 < sum(sizes) < path.stat().st_size / 3
