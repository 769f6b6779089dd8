import random
import sys

import fsspec
import pytest
from fsspec.implementations.memory import MemoryFileSystem

import viewer
from tests.support import example, recordscope, tfrecord, write_tfrecord
from viewer.storage.paths import folder_of, join, name_of, public_path
from viewer.storage.remote.source import RemoteSource
from viewer.storage.remote.storage import reason_of


def test_a_refused_connection_is_told_in_words():
    error = ConnectionRefusedError(111, "Connect call failed ('127.0.0.1', 22)")
    assert reason_of(error, "sftp://lab/a") == "the server refused the connection"


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("https://ada:pw@host.test:8080/d/a?sig=x/y@z#f", "https://host.test:8080/d/a"),
        ("https://token@host.test/a@4", "https://host.test/a@4"),
        ("https://ada:p?a/s@s@host.test/a", "https://host.test/a"),
        ("https://host.test:8080/a@4", "https://host.test:8080/a@4"),
        ("http://[::1]:8080/a@4", "http://[::1]:8080/a@4"),
        ("s3://key:se/cr+et@bucket/a@4", "s3://bucket/a@4"),
        ("s3://bucket/12:30/a?.tfrecord@4", "s3://bucket/12:30/a?.tfrecord@4"),
        ("abfs://box/a?sv=1&sig=x", "abfs://box/a"),
        ("sftp://ada:pw@host.test/a", "sftp://ada@host.test/a"),
        ("/data/ada:pw@host?a=b", "/data/ada:pw@host?a=b"),
    ],
)
def test_a_path_is_shown_without_its_credentials(given, shown):
    assert public_path(given) == public_path(shown) == shown


def test_a_neighbour_keeps_the_login_but_not_the_signature():
    url = "https://ada:pw@host.test/d/a.rec?sig=x/y"
    assert name_of(url) == "a.rec"
    assert join(folder_of(url), "a.idx") == "https://ada:pw@host.test/d/a.idx"


def test_reads_of_any_span_give_the_file_s_bytes():
    chance = random.Random(0)
    data = chance.randbytes(1_500_000)
    for _ in range(20):
        source = RemoteSource("a", len(data), lambda start, end: data[start:end])
        for _ in range(20):
            start, length = chance.randrange(1_600_000), chance.choice([0, 1, 131_072, 700_000])
            assert source.read(start, length) == data[start : start + length]


def test_a_file_url_opens(tmp_path):
    write_tfrecord(tmp_path / "a.tfrecord", [example({"n": 1})] * 3)
    assert len(viewer.open(f"file://{tmp_path.as_posix()}/*.tfrecord")) == 3


class Connected(MemoryFileSystem):
    """Like FTP: it blocks, and a connection that broke stays broken."""

    protocol = "connected"
    made = []  # noqa: RUF012

    def __init__(self, **settings):
        super().__init__(**settings)
        self.broken = False
        self.made.append(self)

    @classmethod
    def _strip_protocol(cls, path):
        return super()._strip_protocol(path.removeprefix("connected://"))

    def cat_file(self, path, **span):
        if self.broken:
            raise OSError("Socket is closed")
        return super().cat_file(path, **span)


def test_a_broken_connection_is_made_again(shard):
    fsspec.register_implementation("connected", Connected, clobber=True)
    MemoryFileSystem().pipe("/host/a", shard + tfrecord([b""]))
    dataset = viewer.open("connected://host/a")
    (connection,) = Connected.made
    connection.broken = True
    assert (len(dataset), dataset.findings(), len(Connected.made)) == (301, [], 2)


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("nowhere://ada:hunter2@host/a", "nowhere://host/a is no kind of URL known here"),
        ("zip://a::memory://ada:hunter2@host/b", "A chained URL"),
    ],
)
def test_urls_that_cannot_be_opened_are_named(url, said):
    result = recordscope("check", url)
    assert (result.status, said in result.err, "hunter2" in result.err) == (2, True, False)


def test_the_missing_extra_is_named(web, monkeypatch):
    monkeypatch.setitem(sys.modules, "fsspec", None)
    result = recordscope("check", f"{web.url}/a")
    assert (result.status, 'pip install ".[remote]"' in result.err) == (2, True)
