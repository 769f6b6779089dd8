import subprocess
import sys

import pytest

import viewer
from tests.storage.remote.conftest import SECRET
from tests.support import example, flipped, recordscope, tfrecord

SMALL = tfrecord([example({"number": 1})] * 2)


def check(path, **options):
    return recordscope("check", path, "--json", **options)


def names_in(path):
    return [one["path"].split("/", 3)[3] for one in check(path).json["files"]]


def test_objects_prefixes_globs_and_sets_open(bucket):
    train = [f"v1/train-0000{n}-of-00002" for n in range(2)]
    for key in [*train, "v1/odd name+ü.tfrecord", "v2/deep/test.tfrecord"]:
        bucket.put(key, SMALL)
    bucket.put("v1/", b"")
    assert names_in(f"{bucket.url}/v1") == ["v1/odd name+ü.tfrecord", *train]
    assert names_in(f"{bucket.url}/v1/train-*") == names_in(f"{bucket.url}/v?/train*") == train
    assert names_in(f"{bucket.url}/v1/train@2") == train
    assert names_in(f"{bucket.url}/**/test.tfrecord") == ["v2/deep/test.tfrecord"]
    assert check(bucket.url).json["intact"] == 8
    assert "does not exist" in check(f"{bucket.url}/absent").err
    assert "does not exist" in check(f"{bucket.url}-absent/a").err


def test_damage_is_found_where_it_lies(bucket, shard):
    url = bucket.put("a", flipped(shard, len(shard) - 99))
    result = check(url, process=True)
    assert [(one["kind"], one["record"]) for one in result.json["findings"]] == [("checksum", 299)]
    assert (result.status, result.err) == (1, "")
    assert SECRET not in result.out


def test_the_first_rows_need_only_the_first_ranges(bucket, shard):
    url = bucket.put("a", shard * 4)
    bucket.server.requests.clear()
    assert viewer.open(url)[0]["number"] == 0
    ends = [
        int(one["HTTP_RANGE"].split("-")[1])
        for one in bucket.server.requests
        if "HTTP_RANGE" in one
    ]
    assert max(ends) < 1_500_000


def test_dropped_connections_are_retried_and_never_a_finding(bucket, shard, monkeypatch):
    monkeypatch.setattr("s3fs.S3FileSystem.retries", 1)
    monkeypatch.setattr("viewer.storage.remote.storage._PATIENCE", 600)  # for a slow machine
    url = bucket.put("a", shard)
    bucket.server.cuts = 2
    assert (check(url).json["intact"], bucket.server.cuts) == (300, 0)

    bucket.server.cuts = 1000
    result = check(url)
    assert (result.status, result.json["findings"]) == (2, [])
    assert "could not be fetched" in result.err


@pytest.mark.parametrize("length", [None, 1000])
def test_an_object_that_is_replaced_is_not_called_damaged(bucket, shard, length):
    dataset = viewer.open(bucket.put("a", shard))
    bucket.put("a", shard[::-1][:length])
    with pytest.raises(viewer.ReadError, match="changed on the server"):
        len(dataset)


def test_a_public_object_needs_no_credentials(bucket, monkeypatch):
    public, private = bucket.put("a", SMALL, ACL="public-read"), bucket.put("b", SMALL)
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    assert check(public).json["intact"] == 2
    assert "was refused" in check(private).err

    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "dummy")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    monkeypatch.setattr("viewer.storage.remote.fsspec_store.SIGN_IN_SECONDS", 0)
    assert check(private).json["intact"] == 2


FORKING = """
import multiprocessing, sys, viewer
datasets = [viewer.open(url) for url in sys.argv[1:]]
def last(number): return int(datasets[number][-1]["number"][0])
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(last, range(len(datasets))))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_forked_data_loader_makes_its_own_connections(bucket, web, shard):
    web.files["a"] = shard
    command = [sys.executable, "-c", FORKING, bucket.put("a", shard), f"{web.url}/a"]
    assert subprocess.check_output(command, text=True, timeout=60) == "[299, 299]\n"


def test_keys_typed_into_the_address_are_not_repeated(bucket):
    result = check(f"s3://AKIADUMMY:hush1/hush2@{bucket.name}/a")
    assert result.status == 2
    assert "hush" not in result.err
    assert "AKIADUMMY" not in result.err
