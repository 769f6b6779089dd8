import random

import pytest

from tests.support import example, recordscope, tfrecord
from viewer.storage.local import FileSource
from viewer.storage.paths import LocalStorage
from viewer.storage.uncached import UncachedFile, can_read_uncached
from viewer.tasks.check import again

WHOLE = tfrecord([example({"id": [n], "blob": [bytes(200)]}) for n in range(9)])


def test_damage_in_the_file_stays_where_it_was(tmp_path):
    (path := tmp_path / "a.tfrecord").write_bytes(WHOLE[:100] + b"!" + WHOLE[101:])
    assert "in the same places in 1 file" in recordscope("check", path, "--again").out


def test_a_misread_is_blamed_on_the_machine_and_is_not_remembered(tmp_path, monkeypatch):
    (path := tmp_path / "a.tfrecord").write_bytes(WHOLE)
    if not can_read_uncached(str(path)):
        pytest.skip("this file system has no direct reads")
    read = FileSource.readinto

    def misread(self, offset, buffer):
        count = read(self, offset, buffer)
        if offset <= 100 < offset + count:
            buffer[100 - offset] ^= 1
        return count

    with monkeypatch.context() as patched:
        patched.setattr(FileSource, "readinto", misread)
        assert "is most likely in this machine" in recordscope("check", path, "--again").out
    assert '"damaged"' not in recordscope("cat", path).out


def test_it_says_when_it_could_not_get_around_the_page_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(again, "can_read_uncached", lambda _: False)
    (path := tmp_path / "a.tfrecord").write_bytes(WHOLE[:-3])
    said = recordscope("check", path, "--again").out
    assert "not ruled out" in said and "in the stored bytes" not in said


def test_direct_reads_give_any_stretch(tmp_path):
    draw = random.Random(0)
    (path := tmp_path / "a").write_bytes(data := draw.randbytes(20_000))
    if not can_read_uncached(str(path)):
        pytest.skip("this file system has no direct reads")
    source = UncachedFile(LocalStorage().stat(str(path)))
    for _ in range(50):
        start, length = draw.randrange(21_000), draw.randrange(10_000)
        assert source.read(start, length) == data[start : start + length]
