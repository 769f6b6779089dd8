import io
import tarfile

import numpy as np
import pytest

from tests.support import example, jpeg, recordscope, write_tfrecord


def tar_of(path, name, data):
    with tarfile.open(path, "w") as archive:
        for number in range(5):
            (member := tarfile.TarInfo(f"{number}.{name}")).size = len(data)
            archive.addfile(member, io.BytesIO(data))


@pytest.mark.parametrize("name", ["a.tfrecord", "a.npy", "a.npz"])
def test_a_file_that_was_saved_as_text_has_one_finding(tmp_path, name):
    write_tfrecord(tmp_path / "a.tfrecord", [example({"image": jpeg()})] * 20)
    np.save(tmp_path / "a.npy", np.linspace(0, 1, 99))
    np.savez(tmp_path / "a.npz", np.linspace(0, 1, 99))
    (path := tmp_path / name).write_bytes(path.read_bytes().decode(errors="replace").encode())
    result = recordscope("check", path)
    assert result.status == 1 and "1 error" in result.out and "read as UTF-8 text" in result.out
    assert recordscope("repair", path, "-o", out := tmp_path / f"b{path.suffix}").status == 1
    assert not out.exists()


def test_records_of_such_text_are_not_blamed(tmp_path):
    tar_of(path := tmp_path / "a.tar", "txt", "\ufffd".encode() * 300)
    assert recordscope("check", path).status == 0
    path.write_bytes(path.read_bytes()[:4000])
    assert "Cut short" in recordscope("check", path).out
