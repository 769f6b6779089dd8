import fsspec
import pytest
from fsspec.registry import _registry
from gcsfs.core import GCSFileSystem

import viewer
from tests.storage.remote.servers import WebServer, serving
from tests.storage.remote.stand_ins import GoogleHandler
from tests.support import example, flipped, recordscope, tfrecord
from viewer.storage.remote import fsspec_store

SMALL = tfrecord([example({"number": 1})] * 2)


@pytest.fixture
def google(monkeypatch):
    """Anonymous, and with gcsfs's plain class, since its default one also asks by gRPC."""
    with serving(WebServer(GoogleHandler)) as server:
        settings = {"token": "anon", "project": "none", "endpoint_url": server.url}
        for scheme in ("gs", "gcs"):
            monkeypatch.setitem(_registry, scheme, GCSFileSystem)
            monkeypatch.setitem(fsspec.config.conf, scheme, settings)
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", server.url)
        # Even when anonymous, gcsfs's telemetry may ask the machine's metadata service.
        monkeypatch.setenv("GCSFS_NO_TELEMETRY", "true")
        monkeypatch.setenv("NO_GCE_CHECK", "true")
        monkeypatch.setenv("GCE_METADATA_HOST", f"127.0.0.1:{server.server_port}")
        monkeypatch.setattr(fsspec_store, "_connections", {})
        yield server


def check(path):
    return recordscope("check", f"gs://pets/{path}", "--json")


@pytest.mark.parametrize("path", ["d", "d/", "d/a-*", "d/a@2"])
def test_prefixes_globs_and_sets_open(google, path):
    google.files = {f"d/a-0000{n}-of-00002": SMALL for n in range(2)}
    assert check(path).json["intact"] == 4


def test_damage_is_found_and_each_byte_is_fetched_once(google, shard):
    google.files["a"] = flipped(shard, 2_000_000)
    result = check("a")
    assert (result.status, result.json["intact"]) == (1, 299)
    assert google.sent < len(shard) * 1.01


@pytest.mark.parametrize("status", [401, 403])
def test_a_refusal_says_no_access(google, status):
    google.files["a"], google.fault = SMALL, lambda key, _: status
    result = check("a")
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert "no access to gs://pets/a" in result.err and "gcloud auth" in result.err
    assert len(google.requests) < 10


@pytest.mark.parametrize(("path", "records"), [("a-00000-of-00002", 2), ("a@2", 4)])
def test_a_reader_who_may_not_list_opens_files_by_name(google, path, records):
    google.files, google.listings = {f"d/a-0000{n}-of-00002": SMALL for n in range(2)}, False
    assert len(viewer.open(f"gs://pets/d/{path}")) == records
    assert "no access" in check("d").err


def test_an_absent_object_is_told_as_that(google):
    assert "does not exist" in check("a").err


def test_an_object_that_is_replaced_is_not_called_damaged(google, shard):
    google.files["a"] = shard
    dataset = viewer.open("gs://pets/a")
    google.files["a"] = shard[::-1]
    with pytest.raises(viewer.ReadError, match="changed on the server"):
        len(dataset)
