"""Web servers that redirect, ignore ranges or cap them."""

import base64
import gzip
import io

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import viewer
from tests.storage.remote.servers import WebServer, serving
from tests.support import recordscope

SIGNED = "/%61%2Cb?Policy=x%7Ey%2Fz%3D&name=%22a%2cb%22%3B+c&Key=~_-"


@pytest.fixture
def other():
    with serving(WebServer()) as server:
        yield server


def intact(*words, **how):
    result = recordscope("check", *words, "--json", **how)
    assert (result.status, result.err) == (0, "")
    return result.json["intact"]


def test_a_signed_redirect_is_followed_as_spelled_and_only_once(web, other, shard):
    other.files["a,b"] = shard
    web.redirect = {"/a": other.url + SIGNED}.get
    assert intact(f"{web.url}/a") == 300
    assert {path for path, _ in other.requests} == {SIGNED}
    assert [path for path, _ in web.requests].count("/a") == 1


def test_a_signature_that_has_lapsed_is_asked_for_again(web, other, shard):
    other.files = {"old": shard, "new": shard}
    web.redirect = {"/a": f"{other.url}/old"}.get
    dataset = viewer.open(f"{web.url}/a")
    web.redirect = {"/a": f"{other.url}/new"}.get
    other.fault = lambda name, end: 403 if name == "old" else None
    assert (len(dataset), dataset.findings()) == (300, [])


@pytest.mark.parametrize("given_in", ["url", "netrc", "settings"])
def test_credentials_do_not_follow_a_redirect_to_another_server(
    web, other, shard, given_in, tmp_path, monkeypatch
):
    url, login = f"{web.url}/a", "Basic " + base64.b64encode(b"ada:hunter2").decode()
    if given_in == "url":
        url = url.replace("//", "//ada:hunter2@")
    elif given_in == "netrc":
        (tmp_path / "netrc").write_text("default login ada password hunter2\n")
        monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    else:
        headers = {"Authorization": login, "X-Key": "hunter2"}
        monkeypatch.setitem(fsspec.config.conf, "http", {"headers": headers})
    other.files["c"] = shard
    web.redirect = {"/a": "/b", "/b": f"{other.url}/c"}.get
    assert intact(url) == 300
    assert {headers["Authorization"] for _, headers in web.requests} == {login}
    seen = {name.lower() for _, headers in other.requests for name in headers}
    assert "range" in seen and not seen & {"authorization", "cookie", "x-key"}


@pytest.mark.parametrize(
    ("location", "told"), [("/a", "more than 20 times"), ("file:///a", "no web address")]
)
def test_a_redirect_that_leads_nowhere_is_named(web, location, told):
    web.redirect = lambda path: location
    result = recordscope("check", f"{web.url}/a")
    assert (result.status, told in result.err) == (2, True)


def downloads(web):
    """Each answer of a server without ranges holds a whole file."""
    return web.sent / sum(map(len, web.files.values()))


@pytest.mark.parametrize("etags", [True, False])
@pytest.mark.parametrize("lengths", [True, False])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_server_without_ranges_sends_the_file_once(web, shard, pack, lengths, etags):
    web.files["a"], web.ranges, web.lengths, web.etags = pack(shard), False, lengths, etags
    assert intact(f"{web.url}/a", "--deep") == 300
    assert downloads(web) == 1


@pytest.mark.parametrize("name", ["a.tfrecord", "a.parquet"])
def test_worker_processes_share_one_download(web, shard, tmp_path, monkeypatch, name):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    if name == "a.parquet":  # which is always read in a child
        blobs = [shard[start : start + 10_000] for start in range(0, 3_000_000, 10_000)]
        pq.write_table(pa.table({"blob": blobs}), out := io.BytesIO(), row_group_size=50)
        shard = out.getvalue()
    web.files[name], web.ranges = shard, False
    assert intact(f"{web.url}/{name}", "--deep", process=True) == 300
    assert downloads(web) == 1
    assert not list(tmp_path.rglob("downloads/*"))


def test_a_download_that_breaks_off_goes_on(web, shard):
    web.files["a"], web.ranges = shard, False
    faults = ["cut"]
    web.fault = lambda name, end: faults.pop() if faults and name == "a" else None
    assert (intact(f"{web.url}/a"), downloads(web)) == (300, 2)


@pytest.mark.parametrize("status", [None, 413, 416])
def test_a_server_may_cap_the_size_of_a_range(web, shard, status):
    web.files["a"], web.cap, web.cap_status = shard, 100_000, status
    assert intact(f"{web.url}/a") == 300
    assert downloads(web) < 1.01
