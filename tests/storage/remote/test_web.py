import base64
import gzip
import io
import json
import threading
import traceback

import numpy as np
import pytest

import viewer
from tests.support import example, flipped, recordscope, tfrecord
from viewer.core.cancel import Cancelled, CancelToken
from viewer.dataset.dataset import ShardSet
from viewer.dataset.index.indexer import Indexer
from viewer.storage.remote.web import spool

SMALL = tfrecord([example({"number": 1})] * 2)


def check(*paths):
    return recordscope("check", *paths, "--json")


def files_of(path):
    return [one["path"].split("/", 3)[3] for one in check(path).json["files"]]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_remote_file_gives_the_report_and_the_rows_of_a_local_one(web, shard, tmp_path, pack):
    web.files["a"] = data = pack(flipped(shard, 2_000_000))
    (local := tmp_path / "a").write_bytes(data)
    url = f"{web.url}/a"
    assert check(url).out.replace(url, json.dumps(str(local))[1:-1]) == check(local).out
    assert check(url).json["intact"] == 299
    assert recordscope("cat", url).out == recordscope("cat", local).out


def test_the_first_rows_need_only_the_first_ranges(web, shard):
    web.files["a.tfrecord"] = shard * 20
    assert viewer.open(f"{web.url}/a.tfrecord")[0]["number"] == 0
    assert web.sent < 1_500_000


def test_a_scan_fetches_each_byte_once_in_few_requests(web, shard):
    web.files["a"] = shard * 10
    assert len(viewer.open(f"{web.url}/a")) == 3000
    assert web.sent < len(shard) * 10 * 1.01
    assert sum(path == "/a" for path, _ in web.requests) < 15


def test_a_row_of_an_archive_needs_only_its_own_ranges(web):
    np.savez(out := io.BytesIO(), x=np.arange(4_000_000).reshape(-1, 4))
    web.files["a.npz"] = out.getvalue()
    (array,) = ShardSet([f"{web.url}/a.npz"]).shards[0].open().arrays.values()
    assert array[500_000].tolist() == [2_000_000, 2_000_001, 2_000_002, 2_000_003]
    assert web.sent < 1_500_000


def test_folders_and_globs_go_by_the_listing(web):
    for name in ("d/train/a 2.tfrecord", "d/train/a 10.tfrecord", "d/test/b.tfrecord"):
        web.files[name] = SMALL
    web.files["d/train/README.md"] = b"hello"
    train = ["d/train/a%202.tfrecord", "d/train/a%2010.tfrecord"]
    assert files_of(f"{web.url}/d/train") == files_of(f"{web.url}/d/train/") == train
    assert files_of(f"{web.url}/d") == ["d/test/b.tfrecord", *train]
    assert files_of(f"{web.url}/d/*/a *.tfrecord") == train
    assert files_of(f"{web.url}/**/b*") == ["d/test/b.tfrecord"]


def test_a_set_of_shards_needs_no_listing(web):
    web.listings = False
    web.files = {f"d/a-0000{n}-of-00003": SMALL for n in (0, 2)}
    report = check(f"{web.url}/d/a@3").json
    assert (report["intact"], [one["kind"] for one in report["findings"]]) == (4, ["shard"])
    assert "offers no listing" in check(f"{web.url}/d/a-*").err


def test_opening_one_file_does_not_visit_its_neighbours(web):
    web.files = {f"d/{n}.tfrecord": SMALL for n in range(50)}
    assert len(viewer.open(f"{web.url}/d/7.tfrecord")) == 2
    assert len(web.requests) < 15


@pytest.mark.parametrize("listings", [True, False])
def test_sidecars_apply(web, listings):
    web.listings = listings
    web.files = {"d/a.tfrecord": SMALL, "d/a.idx": b"0 5\n"}
    assert [one["kind"] for one in check(f"{web.url}/d/a.tfrecord").json["findings"]] == ["index"]


@pytest.mark.parametrize("fault", ["drop", "cut", 503])
def test_a_passing_failure_is_retried_unseen(web, shard, fault):
    web.files["a"] = shard
    failed = set()

    def once(name, end):
        if (name, end) not in failed:
            failed.add((name, end))
            return fault

    web.fault = once
    result = check(f"{web.url}/a")
    assert (result.status, result.json["intact"], result.json["findings"]) == (0, 300, [])


@pytest.mark.parametrize("lengths", [True, False])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("fault", ["drop", "cut", 503])
def test_a_lasting_failure_is_an_error_and_never_a_finding(web, shard, fault, pack, lengths):
    web.files["a"], web.lengths = pack(shard), lengths
    web.fault = lambda name, end: fault if end > 2_500_000 else None
    result = check(f"{web.url}/a")
    assert (result.status, result.json["findings"]) == (2, [])
    assert "could not be fetched" in result.err

    dataset = viewer.open(f"{web.url}/a")
    with pytest.raises(viewer.ReadError, match="try again"):
        len(dataset)
    web.fault = lambda name, end: None
    assert (len(dataset), dataset.findings()) == (300, [])


@pytest.mark.parametrize("listings", [True, False])
@pytest.mark.parametrize("failing", ["a-00001-of-00002", "a-00000-of-00002.idx"])
def test_a_failure_is_never_taken_for_a_missing_file(web, listings, failing):
    web.files = {f"d/a-0000{n}-of-00002": SMALL for n in range(2)} | {f"d/{failing}": SMALL}
    web.listings = listings
    web.fault = lambda name, end: "drop" if name == f"d/{failing}" else None
    result = check(f"{web.url}/d/a@2")
    assert result.status == 2
    assert "could not be fetched" in result.err
    assert '"kind"' not in result.out


def test_absence_refusal_and_silence_are_told_apart(web):
    web.fault = lambda name, end: {"secret": 403, "silent": "drop"}.get(name)
    assert "does not exist" in check(f"{web.url}/absent").err
    assert "was refused (the server answers 403" in check(f"{web.url}/secret").err
    assert "could not be fetched" in check(f"{web.url}/silent").err


@pytest.mark.parametrize("lengths", [True, False])
def test_a_server_without_ranges_is_read_up_to_a_limit(web, shard, monkeypatch, lengths):
    web.files["a"], web.ranges, web.lengths = shard, False, lengths
    assert viewer.open(f"{web.url}/a")[-1]["number"] == 299
    monkeypatch.setattr(spool, "MAX_UNRANGED_BYTES", 1_000_000)
    result = check(f"{web.url}/a")
    assert (result.status, "ignores range requests" in result.err) == (2, True)


def test_a_page_in_place_of_every_file_is_no_sidecar_and_no_dataset(web):
    web.files["a.tfrecord"], web.catch_all = SMALL, True
    assert check(f"{web.url}/a.tfrecord").json["findings"] == []
    assert "HTML page" in check(f"{web.url}/b.tfrecord").json["findings"][0]["message"]


def test_an_empty_file_is_empty(web):
    web.files["a"] = b""
    assert [one["kind"] for one in check(f"{web.url}/a").json["findings"]] == ["empty"]


def test_a_file_that_is_replaced_is_not_called_damaged(web, shard):
    web.files["a"] = shard
    dataset = viewer.open(f"{web.url}/a")
    web.files["a"] = shard[::-1]
    with pytest.raises(viewer.ReadError, match="changed on the server"):
        len(dataset)


def test_cancel_interrupts_a_request_that_hangs(web):
    web.fault = lambda name, end: "stall"
    token = CancelToken()
    canceller = threading.Thread(target=lambda: (web.stalled.wait(30), token.cancel()))
    canceller.start()
    with token.active(), pytest.raises(Cancelled):
        ShardSet([f"{web.url}/a"])
    canceller.join()
    assert len(web.requests) == 1


def test_credentials_reach_the_server_and_nothing_else(web, shard, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("WIN_PD_OVERRIDE_LOCAL_APPDATA", str(tmp_path))
    caplog.set_level("DEBUG")
    web.files["a"] = flipped(shard, 5000)
    query = "?X-Signature=hush%2Fhush%3D&when=1"
    url = web.url.replace("//", "//ada:hunter2@") + "/a" + query
    told = [recordscope(*words, url) for words in (["check"], ["check", "--json"], ["cat"])]
    path, headers = web.requests[0]
    assert path == "/a" + query
    assert headers["Authorization"] == "Basic " + base64.b64encode(b"ada:hunter2").decode()

    Indexer(ShardSet([url]), write_cache=True).wait()
    saved = [file for file in tmp_path.rglob("*") if file.is_file()]
    assert saved
    texts = [f"{file}{file.read_bytes()}" for file in saved]
    for fault in ("drop", "cut", 403, 404):
        web.fault = lambda name, end, fault=fault: fault
        told.append(check(url))
        with pytest.raises(viewer.RecordscopeError) as raised:
            viewer.open(url)
        texts += traceback.format_exception(raised.value)
    everything = "".join([*texts, caplog.text, *(one.out + one.err for one in told)])
    assert f"{web.url}/a" in everything
    assert "hunter2" not in everything
    assert "hush" not in everything


def test_worker_processes_read_remote_shards(web, shard):
    web.files = {f"d/{n}.tfrecord": shard for n in range(2)}
    result = recordscope("check", f"{web.url}/d", "--deep", "--json", process=True)
    assert (result.status, result.json["intact"], result.err) == (0, 600, "")


def test_marks_on_a_remote_shard_store_no_credentials(web, shard, tmp_path):
    web.files["a"] = shard
    url = web.url.replace("//", "//ada:hunter2@") + "/a?X-Signature=hush"
    viewer.open(url, marks=(stored := tmp_path / "m")).mark(200, tag="odd")
    assert list(viewer.open(f"{web.url}/a", marks=stored).marks()) == [200]
    assert "hunter2" not in stored.read_text() and "hush" not in stored.read_text()
