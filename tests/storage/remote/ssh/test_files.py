import os
import random
import sys

import pytest

import viewer
from tests.storage.remote.ssh.conftest import SMALL
from tests.support import flipped, recordscope
from viewer.storage.remote.ssh.files import Sftp


def test_a_remote_file_reads_as_the_local_one(host, shard):
    url, path = host.put("b", flipped(shard, 2_000_000)), host.files / "b"
    assert recordscope("cat", url).out == recordscope("cat", path).out
    found = [[one for _, one in viewer.open(at).findings()] for at in (url, path)]
    assert found[0] == found[1] != []


@pytest.mark.parametrize("name", ["a b", "größe", "100%25", "a#b", "x[1]", "a@b"])
def test_names_are_taken_as_they_stand(host, name):
    url = host.put(f"d/{name}.tfrecord", SMALL)
    assert len(viewer.open(url)) == len(viewer.open(f"{host.url}/d")) == 3


def test_links_to_files_and_folders_are_followed_and_a_loop_ends(host):
    host.put("store/one.tfrecord", SMALL)
    (folder := host.files / "d").mkdir()
    (host.files / "store/two.tfrecord").symlink_to("../a")
    for name, target in {"more": "../store", "loop": "."}.items():
        (folder / name).symlink_to(target)
    names = ["store/two.tfrecord", "d/more", "d/m*/*.tfrecord", "d", "d/loop/"]
    assert [len(viewer.open(f"{host.url}/{name}")) for name in names] == [3, 6, 6, 6, 6]


def test_what_is_no_file_is_named(host):
    os.mkfifo(host.files / "pipe")
    (host.files / "d").mkdir()
    (host.files / "d/x.tfrecord").symlink_to("nothing")
    for name, said in {"pipe": "a pipe", "absent": "does not exist", "d": "x.tfrecord"}.items():
        result = recordscope("check", f"{host.url}/{name}")
        assert (result.status, said in result.err + result.out) == (2, True)


def test_a_long_listing_is_whole(host):
    for number in range(1700):
        (host.files / str(number)).touch()
    assert len({one.path for one in Sftp().list_folder(host.url)}) == 1701


def test_the_reads_of_a_range_go_out_together(host, monkeypatch):
    from asyncssh import SFTPClientFile

    async def noted(file, *span, read=SFTPClientFile.read):
        events.append("asked")
        part = await read(file, *span)
        events.append("answered")
        return part

    events, data = [], random.Random(0).randbytes(4_000_000)
    monkeypatch.setattr(SFTPClientFile, "read", noted)
    assert Sftp().fetch(Sftp().stat(host.put("b", data)), 5, len(data)) == data[5:]
    assert events.index("answered") == events.count("asked") > 10


def test_a_dropped_connection_is_made_again(host, shard):
    dataset = viewer.open(host.put("b", shard * 3))
    host.drop()
    assert (len(dataset), dataset.findings(), len(host.sockets)) == (900, [], 2)


def test_a_host_that_goes_down_amid_a_read_is_an_error_and_never_damage(host, shard, monkeypatch):
    from viewer.storage.remote.ssh import session

    async def read_and_drop(file, start, end, read=session._read):
        if start > 5_000_000 and len(host.sockets) == 1:
            host.down = True
            host.drop()
        return await read(file, start, end)

    monkeypatch.setattr(session, "_read", read_and_drop)
    dataset = viewer.open(host.put("b", shard * 3))
    with pytest.raises(viewer.ReadError, match="says nothing about its data"):
        len(dataset)
    host.come_back()
    assert (len(dataset), dataset.findings()) == (900, [])


def test_a_file_that_is_replaced_has_changed_and_is_not_damaged(host, shard):
    dataset = viewer.open(host.put("b", shard * 3))
    host.put("b", shard)
    with pytest.raises(viewer.ReadError, match="changed on the server"):
        len(dataset)


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "asyncssh", None)
    result = recordscope("check", "sftp://127.0.0.1/a")
    assert (result.status, "extra 'remote'" in result.err) == (2, True)
