"""What HDF5, safetensors and Megatron files share with every other source."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from safetensors.numpy import save_file

from tests.formats.hdf5.test_hdf5 import spoil_chunk, write_flat, write_robomimic
from tests.formats.test_raw import write_megatron
from tests.support import recordscope
from viewer.core import extras
from viewer.dataset.dataset import ShardSet
from viewer.workers.isolation import isolating


def write_tensors(folder):
    save_file({f"w{n}": np.full(3, n) for n in range(4)}, folder / "a.safetensors")
    return folder / "a.safetensors"


WRITERS = {
    "rows": lambda folder: write_flat(folder / "a.h5"),
    "episodes": lambda folder: write_robomimic(folder / "a.h5"),
    "tensors": write_tensors,
    "documents": write_megatron,
}


@pytest.fixture(params=WRITERS)
def path(request, tmp_path):
    return WRITERS[request.param](tmp_path)


def contents(*paths):
    return [
        {name: np.asarray(value).tolist() for name, value in record.items()}
        for _, record in ShardSet(paths).records()
    ]


def test_shards_leave_out_a_marked_record(path, tmp_path):
    assert not recordscope("mark", path, "--records", "1", "--tag", "odd").status
    where = "NOT coalesce(list_contains(_tags, 'odd'), false)"
    done = recordscope("export", path, "--where", where, "--shards", 2, "-o", tmp_path / "out")
    assert not done.status, done.err
    wanted = contents(path)
    assert contents(tmp_path / "out") == [wanted[0], *wanted[2:]]


def test_a_url_reads_as_the_file_does(path):
    handler = partial(SimpleHTTPRequestHandler, directory=path.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            remote = contents(f"http://127.0.0.1:{server.server_port}/{path.name}")
        finally:
            server.shutdown()
    assert remote == contents(path)


def test_hdf5_reads_alike_in_a_child_process(tmp_path):
    spoil_chunk(path := write_flat(tmp_path / "a.h5"), "x", 2)
    with isolating():
        apart = contents(path)
    assert apart == contents(path)
    assert ["x" in one for one in apart[9:21]] == [True, *[False] * 10, True]


def test_hdf5_without_its_extra_gives_the_command(tmp_path, monkeypatch):
    monkeypatch.setattr(extras, "HDF5", extras.Extra("hdf5", "", "no_such_module"))
    [finding] = ShardSet([write_flat(tmp_path / "a.h5")]).shards[0].open().findings
    assert (finding.kind, "[hdf5]" in finding.message) == ("unsupported", True)
