"""Files that are read out of order give what a local copy gives, for few requests."""

import json

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support import picture, png, recordscope
from viewer.dataset.dataset import ShardSet

ROWS = np.random.default_rng(0).integers(0, 50_000, (12_000, 512), np.int32)  # 25 MB


def table():
    return pa.table({"n": range(len(ROWS)), "blob": [row.tobytes() for row in ROWS]})


def parquet(path):
    pq.write_table(table(), path, row_group_size=1000)


def arrow(path, writer=pa.ipc.new_file, rows=1000):
    with writer(str(path), (whole := table()).schema) as out:
        out.write_table(whole, max_chunksize=rows)


def hdf5(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("x", data=ROWS, chunks=(10, 512), fletcher32=True)
        file["n"] = np.arange(len(ROWS))


def safetensors(path):
    parts, header = np.split(ROWS, 200), {}
    for n, part in enumerate(parts):
        span = [n * part.nbytes, (n + 1) * part.nbytes]
        header[f"w{n}"] = {"dtype": "I32", "shape": part.shape, "data_offsets": span}
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + ROWS.tobytes())


FILES = {
    "a.parquet": (parquet, []),
    "a.arrow": (arrow, []),
    "stream.arrow": (lambda path: arrow(path, pa.ipc.new_stream), []),
    "a.h5": (hdf5, []),
    "a.safetensors": (safetensors, []),
    "a.bin": (ROWS.tofile, ["--dtype", "int32", "--shape", "?,512"]),
}


def same_as_local(web, local, *words):
    web.requests, web.sent = [], 0
    there, here = (recordscope(*words, one) for one in (f"{web.url}/{local.name}", local))
    assert there.status == 0, there.err
    assert there.out.replace(f"{web.url}/{local.name}", local.as_posix()) == here.out


@pytest.mark.parametrize("name", FILES)
def test_a_record_costs_its_ranges_and_a_check_about_one_download(web, tmp_path, name):
    write, flags = FILES[name]
    write(local := tmp_path / name)
    web.files[name] = local.read_bytes()
    same_as_local(web, local, "cat", "--records", "150:151", *flags)
    if name != "a.h5":  # which `cat` verifies first
        assert len(web.requests) < 35 and web.sent < 0.3 * local.stat().st_size
    same_as_local(web, local, "check", *flags)
    assert len(web.requests) < 60 and web.sent < 1.2 * local.stat().st_size


def test_a_row_of_an_hdf5_file_needs_only_its_own_ranges(web, tmp_path):
    hdf5(local := tmp_path / "a.h5")
    web.files["a.h5"] = local.read_bytes()
    arrays = ShardSet([f"{web.url}/a.h5"]).shards[0].open().arrays
    assert arrays["x"][7000].tolist() == ROWS[7000].tolist()
    assert len(web.requests) < 25 and web.sent < 3_000_000


def test_many_small_batches_do_not_cost_a_request_each(web, tmp_path):
    arrow(local := tmp_path / "a.arrow", rows=100)
    web.files[local.name] = local.read_bytes()
    same_as_local(web, local, "check")
    assert len(web.requests) < 60 and web.sent < 1.2 * local.stat().st_size


def test_loose_files_cost_two_requests_each(web, tmp_path):
    for n in range(40):
        name = f"pets/{('cat', 'dog')[n % 2]}/{n}.png"
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        web.files[name] = png(picture(8 + n, 8))
        (tmp_path / name).write_bytes(web.files[name])
    same_as_local(web, tmp_path / "pets", "check")
    assert len(web.requests) < 2 * 40 + 20
