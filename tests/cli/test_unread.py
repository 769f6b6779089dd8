"""Healthy data that a command has to leave unread is no success."""

import io
import pickle

import numpy as np
import pytest

from tests.content.images.test_tiff import values, with_tag, written
from tests.support import example, recordscope, write_tfrecord


@pytest.mark.parametrize("command", [["cat"], ["stats"], ["export", "-o", "out.jsonl"]])
def test_a_file_or_a_member_that_is_not_read(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.pkl").write_bytes(pickle.dumps([1]))
    np.savez("b.npz", n=np.arange(2), code=np.array([io.BytesIO] * 2, object))
    for name in ("a.pkl", "b.npz"):
        (tmp_path / "out.jsonl").unlink(missing_ok=True)
        result = recordscope(*command, name)
        assert result.status == 1 and "pickle" in result.err
        assert recordscope("check", name).status == 0


def test_a_member_that_was_not_asked_for_is_no_loss(tmp_path):
    np.savez(path := tmp_path / "b.npz", n=np.arange(2), code=np.array([io.BytesIO] * 2, object))
    assert recordscope("cat", path, "--feature", "n").status == 0
    assert recordscope("get", path, "all", "n", "-o", tmp_path / "n.npy").status == 0
    assert recordscope("cat", path, "--feature", "code").status == 1


def test_a_value_that_is_only_not_checked_is_no_loss(tmp_path):
    picture = with_tag(written(values("f8", 6, 7)), "Compression", 32909)
    path = write_tfrecord(tmp_path / "a.tfrecord", [example({"image": picture})])
    result = recordscope("cat", path, "--deep")
    assert result.status == 0 and "was not checked" in result.err
