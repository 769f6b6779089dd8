import os
import shutil
from functools import partial

import numpy as np
import pytest

from tests.formats.test_raw import write_megatron
from tests.support import (
    example,
    flipped,
    jpeg,
    picture,
    png,
    recordscope,
    write_recordio,
    write_tfrecord,
)
from tests.support.cluster import (
    dead_address,
    files_of,
    run_until_cancelled,
    running_cluster,
    wait_for,
)
from tests.support.copies import flawed_set, photo, split_arrays
from tests.support.tables import hub_table, write_table
from viewer.cli import common
from viewer.core.errors import ClusterError, UsageError
from viewer.dataset.dataset import ShardSet
from viewer.dataset.row_set import EVERYTHING
from viewer.table.recipe import Recipe, family_of
from viewer.table.spread import errands
from viewer.table.table_pass import TablePass
from viewer.workers import cluster as connection
from viewer.workers import cluster_call

COMMANDS = {
    "check": ["check", "--deep"],
    "stats": ["stats"],
    "duplicates": ["duplicates"],
    "audit": ["audit"],
}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("dask")) as running:
        yield running


@pytest.fixture(autouse=True)
def small_pieces(tmp_path, monkeypatch):
    monkeypatch.setattr(errands, "PIECE_BYTES", 1)
    monkeypatch.chdir(tmp_path)  # the workers stay where they were


@pytest.fixture
def data(tmp_path):
    image = jpeg(picture(320, 240))
    payloads = [example({"image": image, "x": 0.5})] * 40
    payloads[5], payloads[9] = (
        example({"image": image[:999], "x": np.nan}),
        example({"image": image}),
    )
    for number in range(11):
        name = f"data/a-{number}-of-12.tfrecord"
        write_tfrecord(tmp_path / name, payloads, "gzip" if number % 2 else None, [20 + number])
    write_recordio(tmp_path / "data/b.rec", [b"one", b"two"])
    (tmp_path / "data/b.idx").write_text("0\t0\n1\t16\n")
    (tmp_path / "data/c.tfrecord").write_text("<html></html>")
    np.savez(tmp_path / "d.npz", x=np.full(99, np.inf), y=np.arange(99))
    archive = (tmp_path / "d.npz").read_bytes()
    (tmp_path / "data/d.npz").write_bytes(flipped(archive, archive.index(b"y.npy") + 400))
    return "data"


def records(folder):
    for n in range(3):
        payloads = [example({"id": 10 * n + row, "text": f"t{row % 7}"}) for row in range(10)]
        name = f"train-{n}-of-3.tfrecord.gz"
        write_tfrecord(folder / name, payloads, "gzip", damaged=[4] * (n == 1))
    write_tfrecord(
        folder / "val.tfrecord", [example({"id": n, "text": "v"}) for n in range(30, 34)]
    )
    (folder / "labels.txt").write_text("a\nb\n")


def recordio(folder):
    write_recordio(folder / "a.rec", [b"%d" % (n % 9) for n in range(12)], index=True)


def parquet(folder):
    for n in range(2):
        write_table(folder, "plain.parquet", hub_table(13), 5).rename(folder / f"train-{n}.parquet")


def arrow(folder):
    write_table(folder, "file.arrow", hub_table(13), 5)


def hdf5(folder):
    import h5py

    with h5py.File(folder / "demos.hdf5", "w") as file:
        for n in range(7):
            file[f"data/demo_{n}/actions"] = np.full((4, 2), n % 5, np.float32)


def safetensors(folder):
    from safetensors.numpy import save_file

    save_file({f"w{n}": np.full(3, n % 4, np.float32) for n in range(6)}, folder / "m.safetensors")


def arrays(folder):
    np.savez(folder / "a.npz", x=np.arange(40).reshape(10, 4) % 12, y=np.arange(10) % 3)


def loose(folder):
    for n in range(6):
        (folder / f"class{n % 2}").mkdir(exist_ok=True)
        (folder / f"class{n % 2}/{n}.png").write_bytes(png(np.asarray(photo(n % 5))))


def npz_splits(folder):
    split_arrays(folder / "a.npz")


SHARDABLE = [records, recordio, parquet, arrow, hdf5, safetensors, arrays, write_megatron]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "set").mkdir()
    return tmp_path / "set"


@pytest.fixture
def both(cluster, private_folders):
    """Runs a command here and on the cluster, each with nothing saved, and compares all output."""

    def run(*words, out=None):
        results = []
        for flags in ([], ["--scheduler", cluster.address]):
            shutil.rmtree(private_folders / "cache", ignore_errors=True)
            cluster.finished.clear()
            result = recordscope(*words, *flags, *(["-o", out] if out else []))
            results.append((result.status, result.out, result.err, out and files_of(out)))
            if out and not flags:
                shutil.rmtree(out)
        assert results[1] == results[0]
        assert result.status < 2 and cluster.finished, result.err
        return result

    return run


def test_the_report_equals_the_local_one(both, data):
    result = both("check", data, "--json")
    assert result.status == 1 and len({one["kind"] for one in result.json["findings"]}) == 4


@pytest.mark.parametrize("make", [*SHARDABLE, flawed_set, loose, npz_splits])
def test_every_source_gives_the_local_results(both, folder, make):
    make(folder)
    for words in COMMANDS.values():
        assert both(*words, "set", "--json").json


@pytest.mark.parametrize(
    ("command", "function"),
    [
        ("check", "viewer.tasks.check.inspect:_count_holders"),
        ("stats", "viewer.table.spread.errands:_reading"),
        ("duplicates", "viewer.table.spread.columns:work_on_unit"),
        ("audit", "viewer.tasks.check.inspect:_count_holders"),
    ],
)
def test_a_worker_killed_midway_changes_nothing(both, cluster, folder, tmp_path, command, function):
    flawed_set(folder)
    cluster.kill_once_after(function, tmp_path / "killed")
    both(*COMMANDS[command], "set", "--json")
    assert (tmp_path / "killed").exists()


@pytest.mark.parametrize(
    "words", [["stats"], ["duplicates"], ["audit"], ["export", "--shards", 1, "-o", "out"]]
)
def test_what_the_workers_found_is_saved_here(cluster, folder, words):
    recordscope(*words, flawed_set(folder), "--scheduler", cluster.address)
    dataset = ShardSet([folder])
    assert not errands.unsurveyed(dataset) and all(one.from_cache for one in dataset.shards)
    assert TablePass(Recipe(dataset, frozenset([family_of("label")])), EVERYTHING).is_saved()
    asked = recordscope("sql", "SELECT sum(label) AS n FROM records", folder)
    assert asked.rows == [{"n": 8}]


def test_a_second_search_for_duplicates_needs_no_worker(cluster, folder):
    words = ["duplicates", flawed_set(folder), "--json", "--scheduler", cluster.address]
    first = recordscope(*words)
    cluster.finished.clear()
    assert recordscope(*words) == first and not cluster.finished


@pytest.mark.parametrize("make", SHARDABLE)
@pytest.mark.parametrize("order", [[], ["--order-by", "hash(_record)"]], ids=["kept", "shuffled"])
def test_shards_equal_the_local_ones(both, folder, tmp_path, make, order):
    make(folder)
    result = both("export", "set", "--shards", 3, *order, out=tmp_path / "out")
    written = recordscope("check", "out", "--json").json["records"]
    assert result.out.startswith(f"Wrote {written} ")


@pytest.mark.parametrize(
    ("flags", "ids"),
    [
        (["--records", "8:32"], [8, 9, 10, 11, 12, 13, *range(15, 32)]),
        (["--where", "id % 10 = 3", "--order-by", "id DESC"], [23, 13, 3, 33]),
    ],
)
def test_the_choice_and_the_edits_reach_the_workers(both, folder, tmp_path, flags, ids):
    records(folder)
    recordscope("mark", "set", "--records", "13:14", "--set", 'text="new"', "--tag", "rejected")
    result = both("export", "set", "--shards", 5, *flags, out=tmp_path / "out")
    assert "edits of 1 record" in result.out and "1 rejected record" in result.err
    texts = recordscope("sql", "SELECT id, text FROM records", "out").rows
    assert [one["id"] for one in texts] == ids and {"id": 13, "text": "new"} in texts


def test_faulty_content_is_left_out_of_the_shards(both, folder, tmp_path):
    result = both("export", flawed_set(folder), "--deep", "--shards", 2, out=tmp_path / "out")
    assert "Wrote 15 records" in result.out and "1 record with faulty content" in result.out


def test_a_worker_killed_after_a_shard_leaves_no_part_or_double(both, cluster, folder, tmp_path):
    records(folder)
    cluster.kill_once_after("viewer.tasks.export.shard_run:write_records", tmp_path / "killed")
    result = both("export", "set", "--shards", 12, out=tmp_path / "out")
    assert (tmp_path / "killed").exists() and "Wrote 33 records" in result.out
    assert len(files_of(tmp_path / "out")) == 12 + 4 + 1


def test_the_workers_never_replace_the_source(cluster, folder):
    write_tfrecord(folder / "a-00000-of-00001.tfrecord", [example({"id": n}) for n in range(3)])
    before, flags = files_of(folder), ["--force", "--scheduler", cluster.address]
    result = recordscope("export", "set", "-o", "set", "--shards", 1, "--records", "0:1", *flags)
    assert result.status == 2 and "a source file" in result.err and files_of(folder) == before


def test_one_file_is_written_here_and_that_is_said(cluster, folder):
    records(folder)
    result = recordscope("export", "set", "-o", "a.jsonl", "--scheduler", cluster.address)
    assert "Wrote 33 records" in result.out and "this machine writes" in result.err


def test_a_scheduler_that_is_not_there_is_named(data, monkeypatch):
    monkeypatch.setattr(connection, "_CONNECT_SECONDS", 0.3)
    with dead_address() as address:
        result = recordscope("check", data, "--scheduler", address)
    assert result.status == 2 and f"{address} cannot be reached: it does not answer." in result.err


@pytest.mark.parametrize("address", ["tcp://", "127.0.0.1", "tcp://me:hush@127.0.0.1:1"])
def test_what_is_no_address_is_refused(data, address):
    result = recordscope("stats", data, "--scheduler", address)
    assert result.status == 2 and "scheduler's" in result.err and "hush" not in result.err


@pytest.mark.parametrize(
    "address", ["head:8786", "tls://[::1]:8786", "wss://hub/user/ada/", "gateway://hub:443/name"]
)
def test_an_address_goes_to_dask_as_it_is(address):
    assert connection.scheduler_address(address) == address


def test_a_web_proxys_password_is_neither_shown_nor_kept(folder, monkeypatch):
    records(folder)
    monkeypatch.setattr(connection, "_CONNECT_SECONDS", 0.3)
    with dead_address() as address:
        secret = address.replace("tcp://", "ws://me:hush@") + "/?token=hush"
        result = recordscope("check", folder, "--scheduler", secret)
    assert result.status == 2 and "cannot be reached" in result.err and "hush" not in result.err
    with pytest.raises(UsageError, match="takes no user name"):
        connection.scheduler_address(secret, kept=True)


def test_another_version_is_named(cluster, folder, monkeypatch):
    records(folder)
    monkeypatch.setattr(cluster_call, "__version__", "0.1")
    result = recordscope("check", folder, "--scheduler", cluster.address)
    assert result.status == 2 and "but this is 0.1. Install the same version" in result.err
    assert not result.out


def test_a_path_that_a_worker_lacks_is_named(cluster, folder, monkeypatch):
    records(folder)
    monkeypatch.setattr(errands, "shared_paths", lambda _: [str(folder / "elsewhere")])
    result = recordscope(
        "export", folder, "--shards", 1, "-o", "out", "--scheduler", cluster.address
    )
    assert result.status == 2 and f"cannot see {folder / 'elsewhere'}. Every worker" in result.err
    assert not result.out and not list(folder.parent.glob("*partial")) and not os.path.exists("out")


def test_a_command_waits_for_a_worker_and_the_window_does_not(folder, tmp_path, monkeypatch):
    records(folder)
    monkeypatch.setattr(connection, "_WORKER_SECONDS", 0)
    watched, count, said = [], connection.Cluster._count_workers, []
    with running_cluster(tmp_path / "dask", workers=0) as empty:
        with connection.Cluster(empty.address) as brief, pytest.raises(ClusterError) as refusal:
            brief.try_out()

        async def join_late(self):
            watched.append(await count(self))
            assert len(watched) < 400  # which ends the wait, should no worker ever start
            if len(watched) == 3:
                empty.start_worker()

        monkeypatch.setattr(connection.Cluster, "_count_workers", join_late)
        monkeypatch.setattr(common, "say", said.append)
        result = recordscope("check", folder, "--json", "--scheduler", empty.address)
    assert str(refusal.value).endswith("has no workers. Start some, and try again.")
    assert said == [f"The Dask scheduler at {empty.address} has no workers. Waiting for one."]
    assert result.json["records"] == 34


@pytest.mark.parametrize("leaving", [False, True])
def test_a_worker_stops_what_is_no_longer_wanted(cluster, tmp_path, leaving):
    with connection.Cluster(cluster.address) as client:
        work = client.submit(partial(run_until_cancelled, tmp_path))
        wait_for(tmp_path / "begun", lambda: work.done() and work.result())
        client.shutdown() if leaving else work.cancel()
        wait_for(tmp_path / "stopped")
