import io

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from huggingface_hub import constants

import viewer
from tests.storage.remote.servers import WebServer, serving
from tests.storage.remote.stand_ins import HubHandler
from tests.support import recordscope
from viewer.storage.remote import hub as hub_storage

PETS = "hf://datasets/ada/pets"


def parquet(numbers):
    pq.write_table(pa.table({"number": numbers}), out := io.BytesIO())
    return out.getvalue()


@pytest.fixture
def hub(web, monkeypatch, tmp_path):
    """The library reads its variables on import, so its constants are set as well."""
    with serving(WebServer(HubHandler)) as server:
        server.store, server.token = web, None
        server.files = {
            ".gitattributes": b"*.parquet filter=lfs\n",
            "README.md": b"# Pets\n",
            "data/test-00000-of-00001.parquet": parquet([7]),
            "data/train-00000-of-00001.parquet": parquet(range(1000)),
        }
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.setenv("HF_HOME", str(tmp_path))
        for name in ("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"):
            monkeypatch.delenv(name, raising=False)
        for name, value in {
            "ENDPOINT": server.url,
            "HUGGINGFACE_CO_URL_TEMPLATE": server.url + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_TOKEN_PATH": str(tmp_path / "token"),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_TELEMETRY": True,
        }.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setattr(hub_storage, "_systems", {})
        hub_storage._address.cache_clear()
        assert hub_storage.HfFileSystem(skip_instance_cache=True).endpoint == server.url
        assert hub_storage.hf_hub_url("ada/pets", "a").startswith(server.url)
        yield server


@pytest.mark.parametrize(
    ("rest", "records"),
    [
        ("", 1001),
        ("/", 1001),
        ("@v1", 1001),
        ("@v1/data/train-*", 1000),
        ("/data/test-00000-of-00001.parquet", 1),
    ],
)
def test_a_dataset_a_revision_a_glob_and_a_file_open(hub, rest, records):
    dataset = viewer.open(PETS + rest)
    assert len(dataset) == records
    assert (
        sum(record["number"] for record in dataset) == {1: 7, 1000: 499_500, 1001: 499_507}[records]
    )
    assert len(hub.requests) < 16


def test_a_gated_dataset_needs_a_token_which_stays_with_the_hub(hub, monkeypatch):
    hub.token = "hf_notreal"
    result = recordscope("check", PETS)
    assert (result.status, "no access" in result.err, "HF_TOKEN" in result.err) == (2, True, True)
    monkeypatch.setenv("HF_TOKEN", hub.token)
    assert recordscope("check", PETS, "--json").json["intact"] == 1001
    assert {headers["Authorization"] for _, headers in hub.store.requests} == {None}


@pytest.mark.parametrize(
    ("url", "told"),
    [
        ("hf://datasets/ada/cats", "private, or does not exist"),
        (PETS + "@v2", "no such branch"),
        (PETS + "/absent.parquet", "does not exist"),
        ("hf://datasets/ada", "hf://datasets/OWNER/NAME"),
    ],
)
def test_a_wrong_address_is_explained(hub, url, told):
    result = recordscope("check", url)
    assert (result.status, told in result.err) == (2, True), result.err


def test_a_file_that_is_replaced_is_not_called_damaged(hub, shard):
    hub.files["a.tfrecord"] = shard
    dataset = viewer.open(f"{PETS}/a.tfrecord")
    hub.files["a.tfrecord"] = shard[::-1]
    hub.store.files.clear()
    with pytest.raises(viewer.ReadError, match=r"pets/a\.tfrecord.* changed on the server"):
        len(dataset)
