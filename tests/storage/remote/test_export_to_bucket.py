import os

import pytest

import viewer
from tests.support import example, png, recordscope, write_recordio, write_tfrecord
from tests.support.cluster import files_of, running_cluster
from tests.ui.export.test_export import export, open_dialog
from viewer.core.errors import WriteError


@pytest.fixture
def source(tmp_path):
    for name, ids in (("train-0", range(8)), ("train-1", range(8, 16)), ("val", range(16, 20))):
        payloads = [example({"id": n, "image": png()}) for n in ids]
        write_tfrecord(tmp_path / f"set/{name}.tfrecord", payloads)
    (tmp_path / "set/labels.txt").write_text("a\nb\n")
    return tmp_path / "set"


def objects(bucket, prefix=""):
    client = bucket._client
    keys = [one["Key"] for one in client.list_objects_v2(Bucket=bucket.name).get("Contents", [])]
    return {
        key.removeprefix(prefix): client.get_object(Bucket=bucket.name, Key=key)["Body"].read()
        for key in keys
    }


def written_here(source, folder, name, *flags):
    folder.mkdir()
    assert recordscope("export", source, "-o", f"{folder}/{name}", *flags).status == 0
    return {name: data for name, data in files_of(folder).items() if data is not None}


@pytest.mark.parametrize(
    "words",
    [
        ["a.tfrecord.gz"],
        ["a [1].jsonl" if os.name == "nt" else "a [1]*.jsonl"],
        ["a.parquet"],
        ["pictures/"],
        ["shards", "--shards", 3, "--order-by", "hash(_record)"],
    ],
)
def test_the_bucket_gets_what_a_folder_gets(bucket, source, tmp_path, words):
    url = f"{bucket.url}/out/{words[0]}"
    result = recordscope("export", source, "-o", url, *words[1:])
    assert result.status == 0 and f"20 records to {url}." in result.out
    assert objects(bucket, "out/") == written_here(source, tmp_path / "here", *words)


def test_an_index_goes_along(bucket, tmp_path):
    write_recordio(tmp_path / "a.rec", [b"one", b"two"], index=True)
    assert recordscope("export", tmp_path / "a.rec", "-o", f"{bucket.url}/b.rec").status == 0
    assert set(objects(bucket)) == {"b.rec", "b.idx"}


def test_replacing_is_asked_for_and_never_mixes_two_sets(bucket, source):
    words = ["export", source, "-o", f"{bucket.url}/out", "--shards"]
    recordscope(*words, 2)
    before = objects(bucket)
    assert "is not empty" in recordscope(*words, 2).err
    assert "holds other shards" in recordscope(*words, 3, "--force").err
    assert objects(bucket) == before
    assert recordscope(*words, 2, "--force", "--where", "id % 2 = 0").status == 0
    assert objects(bucket).keys() == before.keys()
    assert recordscope("check", f"{bucket.url}/out", "--json").json["records"] == 10


@pytest.mark.parametrize("scheme", ["s3", "s3a"])
@pytest.mark.parametrize("words", [["in", "--shards", 1], ["in/a-00000-of-00001.tfrecord"]])
def test_the_source_is_never_replaced(bucket, source, scheme, words):
    bucket.put("in/a-00000-of-00001.tfrecord", (source / "val.tfrecord").read_bytes())
    before, out = objects(bucket), f"{scheme}://{bucket.name}/{words[0]}"
    flags = ["--force", "--records", "0:1", *words[1:]]
    result = recordscope("export", f"{bucket.url}/in", "-o", out, *flags)
    assert result.status == 2 and "never changed" in result.err and objects(bucket) == before


def test_a_failure_at_the_last_step_restores_the_old_set(bucket, source, monkeypatch):
    from viewer.storage.remote import writing

    words = ["export", source, "-o", f"{bucket.url}/out", "--shards", 2, "--force"]
    recordscope(*words)
    before, copy = objects(bucket), writing.copy

    def failing(origin, url):
        if "/new/val-00001" in origin:
            raise WriteError("The bucket is full.")
        copy(origin, url)

    monkeypatch.setattr(writing, "copy", failing)
    result = recordscope(*words, "--where", "id % 2 = 0")
    assert (result.status, result.out) == (2, "") and "is full" in result.err
    assert objects(bucket) == before


def test_copies_that_may_not_be_deleted_are_named(bucket, source, monkeypatch):
    def refuse(url):
        raise WriteError("Deleting is denied.")

    monkeypatch.setattr("viewer.storage.remote.writing.delete", refuse)
    result = recordscope("export", source, "-o", f"{bucket.url}/out", "--shards", 1)
    (hidden,) = {key.split("/")[1] for key in objects(bucket) if ".partial/" in key}
    assert result.status == 0 and "Wrote 20 records" in result.out
    assert f"are left in {bucket.url}/out/{hidden}/; delete them. Deleting is denied." in result.err


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("{bucket}-absent/a.jsonl", "could not be written to"),
        ("{bucket}//a.jsonl", "empty part"),
        ("{bucket}/x/../a.jsonl", "only dots"),
        ("s3://me:hush@bucket/a.jsonl", "no password"),
        ("http://127.0.0.1/a.jsonl", "not to http://"),
    ],
)
def test_refusals_name_the_cause(bucket, source, url, words):
    result = recordscope("export", source, "-o", url.format(bucket=bucket.url))
    assert result.status == 2 and words in result.err and "hush" not in result.err
    assert not objects(bucket)


def test_workers_fill_a_bucket_though_one_is_killed(bucket, source, tmp_path):
    with running_cluster(tmp_path / "dask") as cluster:
        cluster.kill_once_after("viewer.tasks.export.spread:send_files", tmp_path / "killed")
        flags = ["--shards", 3, "--scheduler", cluster.address]
        result = recordscope("export", source, "-o", f"{bucket.url}/out", *flags)
    assert (tmp_path / "killed").exists() and "Wrote 20 records" in result.out
    assert objects(bucket) == written_here(source, tmp_path / "here", "out", "--shards", 3)


def test_python_and_the_dialog_take_a_url(bucket, source, open_window):
    viewer.open(source).export(f"{bucket.url}/a.jsonl")
    window = open_window(source)
    export(window, open_dialog(window), f"{bucket.url}/out")
    assert window.notices.texts == [f"Wrote 20 records to {bucket.url}/out/."]
    assert objects(bucket)["a.jsonl"].count(b"\n") == 20
    assert recordscope("check", f"{bucket.url}/out", "--json").json["records"] == 20
