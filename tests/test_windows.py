"""What goes wrong most easily on Windows. Nearly all of it must hold on every system."""

import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import h5py
import numpy as np
import pytest

from tests.support.command import recordscope
from tests.support.containers import write_tfrecord
from tests.support.images import png
from tests.support.payloads import example
from tests.support.tables import hub_table, write_table
from tests.support.window import shown_numbers
from viewer.storage.system_files import open_shared
from viewer.tasks.repair.run import _paths_in

windows_only = pytest.mark.skipif(os.name != "nt", reason="other systems have no such rule")
TEXT, BINARY = "Zürich 東京 🙂", b"\r\n\n\x1a\x00\xff\r"


def write_shard(path):
    rows = [example({"text": TEXT, "blob": BINARY, "n": n}) for n in range(3)]
    return write_tfrecord(path, rows)


def write_hdf5(path):
    with h5py.File(path, "w") as file:
        file["x"] = np.arange(6).reshape(3, 2)


WRITERS = {
    "a.tfrecord": write_shard,
    "a.npy": lambda path: np.save(path, np.arange(6).reshape(3, 2)),
    "a.h5": write_hdf5,
    "plain.parquet": lambda path: write_table(path.parent, path.name, hub_table(3)),
}


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_shard(tmp_path / "data" / "a.tfrecord")
    write_shard(tmp_path / "data" / "東京 b.tfrecord")
    return tmp_path / "data"


def piped(*arguments):
    command = [sys.executable, "-m", "viewer", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, timeout=300)


@pytest.mark.parametrize(
    "pattern", ["data/*", "data/*.tfrecord", "d?ta", "**/*.tfrecord", "data/{a,*b}.tfrecord"]
)
def test_a_pattern_needs_no_shell(data, pattern):
    assert recordscope("check", pattern.replace("/", os.sep), "--json").json["records"] == 6


def test_a_pattern_that_matches_nothing_says_so(data):
    done = recordscope("check", data / "*.rec")
    assert done.status == 2 and "matches no record files" in done.err


@windows_only
def test_a_file_is_one_shard_however_it_is_spelled(data):
    path = str(data / "a.tfrecord")
    spellings = path, path.upper(), path.replace("\\", "/"), r"data\A.tfrecord"
    assert recordscope("check", *spellings, "--json").json["records"] == 3
    for spelling in (path.replace("\\", "//"), rf"\\?\{path}", rf"\\?\{data}"):
        assert recordscope("cat", spelling, "--records", "2").rows[0]["features"]["n"] == [2]


def test_piped_output_is_utf8_with_plain_line_ends(data):
    table = piped("sql", "SELECT text FROM records LIMIT 1", data).stdout
    assert TEXT.encode() in table and table.endswith(b"\n") and b"\r" not in table
    assert piped("check", "東京").stderr == "recordscope: 東京 does not exist.\n".encode()
    assert piped("get", data, 0, "blob", "-o", "-").stdout == BINARY


def test_output_may_be_thrown_away(data):
    """Windows takes its null device for a terminal."""
    command = [sys.executable, "-m", "viewer", "check", data]
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, timeout=300)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_command_runs_without_a_console(data):
    start = "import sys, viewer.__main__ as m; sys.stdout = sys.stderr = None; sys.exit(m.main())"
    command = [sys.executable, "-c", start, "export", data, "-o", "out.jsonl"]
    assert subprocess.run(command, timeout=300).returncode == 0
    assert len(Path("out.jsonl").read_bytes().splitlines()) == 6


def test_a_file_can_be_renamed_and_deleted_in_the_middle_of_a_read(tmp_path):
    (path := tmp_path / "東京").write_bytes(BINARY)
    with open_shared(str(path)) as file:
        path.rename(tmp_path / "other").unlink()
        assert file.read() == BINARY
    with pytest.raises(FileNotFoundError):
        open_shared(str(path))


@pytest.mark.parametrize("name", WRITERS)
def test_a_viewed_file_can_be_replaced_renamed_and_deleted(open_window, tmp_path, name):
    (folder := tmp_path / "data").mkdir()
    WRITERS[name](folder / name)
    assert shown_numbers(open_window(folder / name)) == [0, 1, 2]
    WRITERS[name](tmp_path / name)
    (tmp_path / name).replace(folder / name)
    (folder / name).rename(folder / "other").unlink()
    folder.rmdir()
    assert not list(tmp_path.iterdir())


@windows_only
@pytest.mark.parametrize("label", ["nul", "a|b", "what?", "dog."])
def test_a_label_that_cannot_name_a_folder_is_refused(tmp_path, label):
    for kind in ("cat", "dog"):
        (tmp_path / "pets" / kind).mkdir(parents=True)
        (tmp_path / "pets" / kind / "0.png").write_bytes(png())
    edit = recordscope("mark", tmp_path / "pets", "--records", "0", "--set", f'label="{label}"')
    assert edit.status == 0
    done = recordscope("export", tmp_path / "pets", "-o", f"{tmp_path}/out/")
    assert done.status == 2 and "Windows allows no file to be named" in done.err
    assert not (tmp_path / "out").exists()


def test_files_of_several_drives_and_servers_are_repaired_into_one_folder():
    places = ["http://me:secret@host:81/x/a.rec", "http://host:82/x/a.rec"]
    places += [r"C:\x\a.rec", r"D:\x\a.rec", r"\\nas\x\a.rec"] if os.name == "nt" else ["/x/a.rec"]
    paths = _paths_in(Path("out"), [SimpleNamespace(path=place) for place in places])
    tops = (
        ["host_81", "host_82", "C_", "D_", "nas"] if os.name == "nt" else ["host:81", "host:82", ""]
    )
    assert paths == [Path("out", top, "x", "a.rec") for top in tops]
