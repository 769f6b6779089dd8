"""HDF5, against h5py on files that h5py wrote."""

import io
import json
import random

import h5py
import numpy as np
import pytest
from PIL import Image

from tests.support import recordscope
from viewer.content.interpreter import Interpreter
from viewer.content.overview import telling_features
from viewer.content.steps import step_count
from viewer.core import limits
from viewer.dataset.dataset import ShardSet
from viewer.workers.isolation import isolating

VALUES = np.arange(30 * 4 * 5).reshape(30, 4, 5)


def jpeg(tone):
    out = io.BytesIO()
    Image.new("RGB", (32, 24), (tone, 90, 200 - tone)).save(out, "JPEG")
    return out.getvalue()


def report(*words):
    return json.loads(recordscope("check", *words, "--json").out)


def kinds(path):
    return [one["kind"] for one in report(path)["findings"]]


def write_flat(path, **options):
    with h5py.File(path, "w", **options) as file:
        file.attrs["sim"] = True
        file.create_dataset("x", data=VALUES, chunks=(10, 2, 5), compression="gzip")
        file["x"].attrs["unit"] = "metres"
        file["labels"] = np.arange(30)
        file["text"] = [f"row é{n}" for n in range(30)]
    return path


def write_robomimic(path):
    with h5py.File(path, "w") as file:
        file.create_group("data").attrs["env_args"] = '{"env_name": "Lift"}'
        file["mask/train"] = np.array([b"demo_0", b"demo_10"])
        for n in range(12):
            demo = file.create_group(f"data/demo_{n}")
            demo.attrs["num_samples"] = n + 3
            demo["actions"] = np.linspace(n, 1, (n + 3) * 7).reshape(-1, 7)
            pixels = np.full((n + 3, 8, 8, 3), n, np.uint8)
            demo.create_dataset("obs/agentview_image", data=pixels, compression="gzip")
    return path


def write_aloha(path, steps=6):
    frames = [jpeg(30 * n) for n in range(steps)]
    with h5py.File(path, "w") as file:
        file.attrs["compress"] = True
        file["action"] = np.linspace(0, 1, steps * 14).reshape(-1, 14)
        padded = np.array([list(one.ljust(900, b"\0")) for one in frames], np.uint8)
        file.create_dataset("observations/images/top", data=padded, chunks=(1, 900))
        file["observations/images/side"] = np.array(frames)
        wrist = file.create_dataset("observations/images/wrist", (steps,), h5py.vlen_dtype("u1"))
        for step, frame in enumerate(frames):
            wrist[step] = np.frombuffer(frame, np.uint8)
    return frames


def spoil_chunk(path, name, number):
    with h5py.File(path) as file:
        chunk = file[name].id.get_chunk_info(number)
    data = bytearray(path.read_bytes())
    data[chunk.byte_offset + chunk.size // 2] ^= 0x55
    path.write_bytes(data)


@pytest.mark.parametrize("options", [{}, {"libver": "latest"}, {"userblock_size": 1024}])
def test_every_storage_and_type_reads_as_h5py_reads_it(tmp_path, options):
    path = tmp_path / "a.h5"
    storages = [{}, {"chunks": (7, 3, 2)}, {"compression": "lzf", "shuffle": True}]
    with h5py.File(path, "w", **options) as file:
        for n, storage in enumerate([*storages, {"fletcher32": True}]):
            for dtype in ("u1", ">i4", "f2", "c8", "?", "S4"):
                file.create_dataset(f"{dtype} {n}", data=VALUES.astype(dtype), **storage)
        file.create_dataset("unwritten", (30, 4, 5), "f4", fillvalue=7)
    table = ShardSet([path]).shards[0].open()
    table.index()
    assert (table.rows, table.intact, len(table.findings)) == (30, 30, 0)
    with h5py.File(path) as file:
        assert set(table.arrays) == set(file)
        for name, array in table.arrays.items():
            assert array.dtype == file[name].dtype
            assert np.array_equal(array[3:29:4, 1:, 2], file[name][3:29:4, 1:, 2])


def test_strings_runs_fields_and_lone_values(tmp_path):
    path = write_flat(tmp_path / "a.h5")
    with h5py.File(path, "a") as file:
        runs = file.create_dataset("runs", (30,), h5py.vlen_dtype("i4"))
        runs[2], runs[3] = [1, 2, 3], [4]
        file["table"] = np.array([(n, n / 2) for n in range(30)], [("a", "i2"), ("b", "f8")])
        file["title"], file["alias"] = "lift", h5py.SoftLink("labels")
    rows = [json.loads(line) for line in recordscope("cat", path).out.splitlines()]
    row = rows[2].get("features", rows[2])
    assert (row["runs"], row["text"], row["table/b"], row["alias"]) == ([1, 2, 3], ["row é2"], 1, 2)
    done = recordscope("sql", "SELECT text, runs FROM records WHERE labels = 3", path)
    assert json.loads(done.out) == {"text": "row é3", "runs": [4]}
    attributes = ShardSet([path]).shards[0].open().attributes
    assert attributes == {"": {"sim": "True"}, "x": {"unit": "metres"}}


def test_enums_and_times_are_shown_and_exported(tmp_path):
    colour, times = h5py.enum_dtype({"RED": 0, "GREEN": 1}, "i1"), np.arange(3).astype("M8[s]")
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file.create_dataset("colour", data=[0, 1, 1], dtype=colour)
        file["time"] = times.astype(h5py.opaque_dtype(times.dtype))
    attributes = ShardSet([path]).shards[0].open().attributes
    assert attributes == {"colour": {"(enum)": "0 = RED, 1 = GREEN"}}
    assert recordscope("export", path, "--records", "1:3", "-o", tmp_path / "b.h5").status == 0
    with h5py.File(tmp_path / "b.h5") as file:
        assert h5py.check_enum_dtype(file["colour"].dtype) == {"RED": 0, "GREEN": 1}
        assert file["time"][:].tolist() == times[1:].tolist()


@pytest.mark.parametrize("user_block", [0, 512])
def test_a_file_that_a_swmr_writer_never_closed_is_healthy(tmp_path, user_block):
    with h5py.File(path := tmp_path / "a", "w", libver="latest", userblock_size=user_block) as file:
        steps = file.create_dataset("x", (0,), "i4", maxshape=(None,), chunks=(2,))
        file.swmr_mode = True
        steps.resize(5, 0)
        steps[:] = range(5)
        steps.flush()
        (copy := tmp_path / "b.h5").write_bytes(path.read_bytes())
    assert kinds(copy) == []
    assert ShardSet([copy]).shards[0].open().arrays["x"][:].tolist() == [0, 1, 2, 3, 4]


def test_a_bad_chunk_costs_its_rows_and_repair_keeps_the_others_in_line(tmp_path):
    path = write_flat(tmp_path / "a.h5")
    spoil_chunk(path, "x", 2)
    for _ in ("read", "from the cache"):
        assert (report(path)["intact"], kinds(path)) == (20, ["checksum"])
    recordscope("repair", path, "-o", tmp_path / "b.h5")
    recordscope("export", path, "-o", tmp_path / "c.h5")
    kept = [*range(10), *range(20, 30)]
    for name in ("b.h5", "c.h5"):
        with h5py.File(tmp_path / name) as file:
            assert np.array_equal(file["x"], VALUES[kept])
            assert list(file["labels"]) == kept
            assert file["text"].asstr()[10] == "row é20"
            assert (file["x"].compression, file["x"].attrs["unit"]) == ("gzip", "metres")


def test_a_cut_file_keeps_its_whole_rows(tmp_path):
    path = tmp_path / "a.h5"
    with h5py.File(path, "w") as file:
        file["x"] = VALUES
    path.write_bytes(path.read_bytes()[: -5 * VALUES[0].nbytes])
    assert (report(path)["intact"], set(kinds(path))) == (25, {"truncated"})
    recordscope("repair", path, "-o", tmp_path / "b.h5")
    with h5py.File(tmp_path / "b.h5") as file:
        assert np.array_equal(file["x"], VALUES[:25])


def test_other_files_are_named_and_never_followed(tmp_path):
    other, path = write_flat(tmp_path / "other.h5"), tmp_path / "a.h5"
    (tmp_path / "values.raw").write_bytes(bytes(8))
    layout = h5py.VirtualLayout((30,), "i8")
    layout[:] = h5py.VirtualSource(str(other), "labels", (30,))
    with h5py.File(path, "w") as file:
        file["own"], file["loop"] = [1, 2], file["/"]
        file["link"] = h5py.ExternalLink(str(other), "/")
        file["through"] = h5py.SoftLink("/link/labels")
        file.create_virtual_dataset("virtual", layout)
        file.create_dataset("outside", (8,), "u1", external=[(str(tmp_path / "values.raw"), 0, 8)])
        file.create_dataset("packed", (2,), "u1", compression=32123, allow_unknown_filter=True)
        file.create_dataset("huge", (1 << 40,), "f8", chunks=(1024,))
    table = ShardSet([path]).shards[0].open()
    said = {one.feature: one.message for one in table.findings if one.kind == "unsupported"}
    assert (list(table.arrays), len(table.findings)) == (["own"], 6)
    assert all("other.h5" in said[name] for name in ("link", "through", "virtual"))
    assert "values.raw" in said["outside"]
    assert "32123" in said["packed"]


def test_numbered_groups_are_episodes_that_play(tmp_path):
    path = write_robomimic(tmp_path / "a.hdf5")
    dataset = ShardSet([path])
    reading = Interpreter(dataset).reading(dataset.record_number(10))
    shown = telling_features(reading)
    assert shown == ["obs/agentview_image", "actions"]
    assert [step_count(reading.content(one), reading.features[one]) for one in shown] == [13, 13]
    where = '"attrs/num_samples" > 12'
    assert not recordscope("export", path, "--where", where, "-o", tmp_path / "b.hdf5").status
    with h5py.File(tmp_path / "b.hdf5") as file, h5py.File(path) as source:
        assert list(file["data"]) == ["demo_10", "demo_11"]
        assert "Lift" in file["data"].attrs["env_args"]
        assert np.array_equal(file["data/demo_11/actions"], source["data/demo_11/actions"])


def test_a_bad_chunk_costs_its_episode(tmp_path):
    path = write_robomimic(tmp_path / "a.hdf5")
    spoil_chunk(path, "data/demo_4/obs/agentview_image", 0)
    assert report(path, "--deep")["intact"] == 11
    recordscope("repair", path, "-o", tmp_path / "b.hdf5")
    with h5py.File(tmp_path / "b.hdf5") as file:
        assert set(file["data"]) == {f"demo_{n}" for n in range(12) if n != 4}


@pytest.mark.parametrize("camera", ["top", "side", "wrist"])
def test_jpeg_rows_are_pictures(tmp_path, camera):
    frames, name = write_aloha(path := tmp_path / "episode_0.hdf5"), f"observations/images/{camera}"
    recordscope("export", path, "--records", "2:4", "-o", tmp_path / "part.h5")
    recordscope("get", tmp_path / "part.h5", 1, name, "-o", tmp_path / "a.jpg")
    assert (tmp_path / "a.jpg").read_bytes() == frames[3]
    write_aloha(other := tmp_path / "episode_1.hdf5", steps=4)
    dataset = ShardSet([path, other])
    reading = Interpreter(dataset).reading(dataset.record_number(1))
    assert name in telling_features(reading)
    assert (dataset.rows, step_count(reading.content(name), reading.features[name])) == (2, 4)


def test_a_folder_of_released_shards_opens_as_before(tmp_path):
    write_flat(tmp_path / "a.h5")
    np.savez(tmp_path / "b.npz", x=np.arange(3))
    dataset = ShardSet([tmp_path])
    assert [one.name for one in dataset.shards] == ["b.npz"]
    assert list(dataset.skipped) == [str(tmp_path / "a.h5")]


def test_a_heap_on_which_the_library_loops_costs_its_file(tmp_path, monkeypatch):
    data = bytearray(write_flat(good := tmp_path / "b.h5").read_bytes())
    first = data.index(b"GCOL") + 16
    data[first : first + 16] = bytes(16)  # free space of no length, which the library never passes
    (bad := tmp_path / "a.h5").write_bytes(data)
    with monkeypatch.context() as patch:
        patch.setattr(limits, "MAX_SILENT_SECONDS", 0.5)
        [file] = report(bad)["files"]
    assert f"hung on {bad}" in file["error"]
    assert report(good)["intact"] == 30


def test_a_check_in_a_child_tells_its_progress(tmp_path):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file.create_dataset("x", data=np.ones((12, 1 << 20), "u1"), chunks=(1, 1 << 20))
    with isolating():
        table = ShardSet([path]).shards[0].open()
        assert table.progress < 0.1
        table.parts[0].verify(True)
    assert table.progress > 0.6


@pytest.mark.parametrize("write", [write_flat, write_robomimic])
def test_seeded_damage_is_named(tmp_path, write):
    data, chance = write(tmp_path / "a.h5").read_bytes(), random.Random(1)
    for trial in range(6):
        at = chance.randrange(8, len(data))
        harmed = [data[:at], data[:at] + bytes(len(data) - at)][trial % 2]
        (path := tmp_path / f"{trial}.h5").write_bytes(harmed)
        with isolating():  # so that a crash of the library costs only a child
            done = recordscope("check", path)
        assert "Traceback" not in done.err
        assert "raised" not in done.out + done.err
        assert done.status == 1 or trial % 2


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ((), None),
        (("--records", "2:4"), "Copied mask/train unchanged, which may list episodes"),
        (("--order-by", "_record DESC"), "numbered anew. Left out mask/train"),
    ],
)
def test_an_export_says_what_became_of_the_lists_of_episodes(tmp_path, flags, said):
    path = write_robomimic(tmp_path / "a.hdf5")
    done = recordscope("export", path, *flags, "-o", tmp_path / "b.hdf5")
    text = " ".join((done.out + done.err).split())
    assert said in text if said else "mask/train" not in text
