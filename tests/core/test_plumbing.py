import io
import os

import numpy as np
import pytest

from viewer.core.atomic import replacing
from viewer.core.batch import BATCH_BYTES, Batch, Frame, damaged_rows
from viewer.core.cancel import Cancelled, CancelToken, check_cancelled
from viewer.core.errors import ReadError, UsageError, explain
from viewer.core.findings import Finding, RowFindings
from viewer.core.formatting import byte_size, counted, printable
from viewer.core.lru import LruCache
from viewer.core.source import MemorySource, SliceSource, SourceFile
from viewer.core.values import LazyFeatures
from viewer.storage.local import FileSource


def test_reads_past_the_end_are_short_and_allocate_nothing(tmp_path):
    (path := tmp_path / "file").write_bytes(b"0123456789 and what came later")
    inner = SliceSource(MemorySource(b"xx0123456789yy"), 2, 10)
    for source in (FileSource(str(path), 10), MemorySource(b"0123456789"), inner):
        assert (source.size, source.read(7, 1 << 60), source.read(1 << 64, 5)) == (10, b"789", b"")
        file = SourceFile(source)
        assert file.seek(-2, io.SEEK_END) == 8 and file.read(1 << 60) == b"89"


def test_a_file_that_shrinks_or_goes_is_an_error_that_says_so(tmp_path):
    (path := tmp_path / "file").write_bytes(bytes(100))
    source = FileSource(str(path), 100)
    path.write_bytes(bytes(10))
    with pytest.raises(ReadError, match="shrank"):
        source.read(0, 100)
    with pytest.raises(ReadError, match=r"No such file|not found|cannot find"):
        FileSource(str(tmp_path / "gone"), 1).read(0, 1)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_shares_no_file_position(tmp_path, monkeypatch):
    monkeypatch.delattr(os, "preadv", raising=False)  # which has no use for a position
    (path := tmp_path / "file").write_bytes(b"0123456789")
    source = FileSource(str(path), 10)
    source.read(0, 1)
    if not (child := os.fork()):
        os._exit(source.read(7, 1)[0])
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == ord("7")
    assert source._borrow().tell() == 1


def test_a_token_stops_the_next_read_of_its_thread_alone(tmp_path):
    (path := tmp_path / "file").write_bytes(b"x")
    token, told = CancelToken(), []
    with token.on_cancel(lambda: told.append(True)):
        token.cancel()
    with token.active(), pytest.raises(Cancelled):
        FileSource(str(path), 1).read(0, 1)
    check_cancelled()
    assert told == [True]


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (target := tmp_path / "out").write_text("old")
    with pytest.raises(KeyError), replacing(target) as partial:
        partial.write_text("half")
        raise KeyError
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
    with replacing(target) as partial:
        partial.write_text("new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["new"]


def test_the_cache_drops_what_was_used_least_but_keeps_the_newest():
    cache = LruCache(10)
    for key in "abc":
        cache.put(key, key, 4)
        cache.get("a")
    assert [cache.get(key) for key in "abc"] == ["a", None, "c"]
    cache.put("huge", 1, 99)
    assert (cache.get("huge"), cache.get("a"), cache.used) == (1, None, 99)


def test_frames_are_gathered_into_batches_with_their_findings_placed():
    size = BATCH_BYTES // 2
    frames = [Frame(number * size, size, bytes([number])) for number in range(4)]
    frames[3].finding = Finding("checksum", "bad")
    first, second = Batch.gather(frames)
    assert (first.end, second.end, second.payload(1)) == (2 * size, 4 * size, b"\3")
    assert list(second.findings) == [Finding("checksum", "bad", 3 * size, size, 1)]
    assert damaged_rows(second.findings).tolist() == [1]


def test_findings_as_columns_read_like_a_list():
    listed = [Finding("checksum", "a", 10, 5, 2), Finding("unsupported", "b", 90, 7, 8)]
    columns = RowFindings(*np.array([[2, 8], [10, 90], [5, 7]]), [one.wording for one in listed])
    assert list(columns) == listed and columns[1:] == listed[1:]
    assert [one.severity for one in columns] == ["error", "warning"]


def test_a_lazy_feature_is_decoded_once_and_only_when_asked_for():
    calls = []
    features = LazyFeatures({name: lambda name=name: calls.append(name) for name in "ab"})
    assert "a" in features and list(features) == ["a", "b"] and not calls
    assert features["b"] is features["b"] and calls == ["b"]


def test_wording():
    assert [byte_size(n) for n in (999, 1000, 999_600, 2**40)] == [
        "999 B",
        "1.0 kB",
        "1.0 MB",
        "1.1 TB",
    ]
    assert (counted(1, "row"), counted(1200, "row")) == ("1 row", "1,200 rows")
    assert printable("a\x1b[2J\u202e\ud800é") == "a\\x1b[2J\\u202e\\ud800é"
    assert explain(UsageError("No.")) == "No." and explain(OSError(2, "Gone", "x")) == "x: Gone"
