import configparser
import os
import shutil
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "packaging" / "desktop" / "install.sh"
pytestmark = pytest.mark.skipif(not shutil.which("update-mime-database"), reason="no desktop tools")


@pytest.fixture
def desktop(tmp_path):
    """Runs a command as a user whose home is empty."""
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "LANG": "C.UTF-8"}
    return lambda *command: subprocess.run(command, env=environment, capture_output=True, text=True)


@pytest.fixture
def program(tmp_path):
    (path := tmp_path / 'my "odd" $HOME\\app').write_text('#!/bin/sh\necho "opened $1"\n')
    path.chmod(0o755)
    return path


def test_the_entry_the_icon_and_the_types_come_and_go(desktop, program, tmp_path):
    data = tmp_path / ".local/share"
    assert desktop("sh", SCRIPT, program).returncode == 0
    entry = configparser.RawConfigParser()
    entry.read(data / "applications/recordscope.desktop")
    types = entry["Desktop Entry"]["MimeType"].rstrip(";").split(";")
    assert sorted(types) == sorted((data / "mime/types").read_text().split())
    assert "<svg" in (data / "icons/hicolor/scalable/apps/recordscope.svg").read_text()

    assert desktop("sh", SCRIPT, "--remove").returncode == 0
    assert (list(data.rglob("recordscope*")), (data / "mime/types").read_text()) == ([], "")


def test_a_program_that_is_not_there_is_refused(desktop, tmp_path):
    result = desktop("sh", SCRIPT, tmp_path / "absent")
    assert (result.returncode, "is no program" in result.stderr) == (1, True)


@pytest.mark.skipif(not shutil.which("gio"), reason="no GLib tools")
def test_the_desktop_knows_the_files_and_starts_the_program(desktop, program, tmp_path):
    desktop("sh", SCRIPT, program)
    for name, start, kind in [
        ("a.TFRecord", b"\1", "x-tfrecord"),
        ("mnist-train.tfrecord-00000-of-00001", b"\1", "x-tfrecord"),
        ("events.out.tfevents.17.host", b"\1", "x-tfrecord"),
        ("a.tfrecord.gz", b"\x1f\x8b", "x-compressed-tfrecord"),
        ("nameless", b"\x0a\x23\xd7\xce", "x-recordio"),
        ("array", b"\x93NUMPY\1\0", "x-npy"),
        ("a.npz", b"PK\3\4", "x-npz"),
        ("a.array_record-00000-of-00001", bytes.fromhex("83af70d10d884a3f"), "x-array-record"),
        ("a.parquet", b"PAR1", "vnd.apache.parquet"),
        ("a.feather", b"ARROW1", "vnd.apache.arrow.file"),
        ("a.h5", b"\x89HDF\r\n\x1a\n", "x-hdf"),
        ("a.safetensors", b"\2", "x-safetensors"),
    ]:
        (tmp_path / name).write_bytes(start + bytes(99))
        told = desktop("gio", "info", "-a", "standard::content-type", tmp_path / name).stdout
        assert f"application/{kind}\n" in told, name
    assert desktop("gio", "open", tmp_path / "a.npz").stdout == f"opened {tmp_path}/a.npz\n"
