import gzip
import io
import json
import os
import random
import signal
import subprocess
import sys
import zipfile
import zlib

import numpy as np
import pytest

from tests.support import (
    example,
    flipped,
    jpeg,
    recordio,
    recordio_frame,
    recordscope,
    tfrecord,
    tfrecord_frame,
    write_recordio,
    write_tfrecord,
)
from tests.support.containers import MAGIC
from tests.support.systems import needs_signals

PAYLOADS = [example({"id": number}) for number in range(10)]
UNPACK = {None: bytes, "gzip": gzip.decompress, "zlib": zlib.decompress}


def repaired(source, *flags, status=1):
    target = source.with_name("out" + source.suffix)
    before = source.read_bytes()
    result = recordscope("repair", source, "-o", target, *flags)
    assert result.status == status, result.err
    assert source.read_bytes() == before
    assert recordscope("check", target).status == 0
    return target, result.out


def saved(save, *arrays, **named):
    out = io.BytesIO()
    save(out, *arrays, **named)
    return out.getvalue()


@pytest.mark.parametrize("compression", UNPACK)
def test_keeps_format_compression_and_bytes(tmp_path, compression):
    source = write_tfrecord(tmp_path / "a.tfrecord", PAYLOADS, compression, damaged=[3])
    target, said = repaired(source)
    assert UNPACK[compression](target.read_bytes()) == tfrecord(PAYLOADS[:3] + PAYLOADS[4:])
    size = len(tfrecord_frame(PAYLOADS[0]))
    assert "Wrote 9 records" in said
    assert f"record 3 ({size} bytes at byte {3 * size}): checksum mismatch" in said


@pytest.mark.parametrize("seed", range(5))
def test_exactly_the_untouched_records_survive(tmp_path, seed):
    chance = random.Random(seed)
    payloads = [chance.randbytes(chance.randrange(30_000)) for _ in range(120)]
    hurt = set(chance.sample(range(1, 120), 6))
    frames = [
        flipped(frame, chance.randrange(len(frame))) if number in hurt else frame
        for number, frame in enumerate(map(tfrecord_frame, payloads))
    ]
    (tmp_path / "a.tfrecord").write_bytes(b"".join(frames))
    target, _ = repaired(tmp_path / "a.tfrecord")
    assert target.read_bytes() == tfrecord(p for n, p in enumerate(payloads) if n not in hurt)


def test_a_healthy_file_is_copied_and_says_so(tmp_path):
    source = write_recordio(tmp_path / "a.rec", [b"ab", b"abcd" + MAGIC + b"e"])
    target, said = repaired(source, status=0)
    assert target.read_bytes() == source.read_bytes() and "Nothing was dropped" in said
    assert not (tmp_path / "out.idx").exists()


def test_a_cut_stream_warns_of_what_cannot_be_counted(tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(tfrecord(PAYLOADS))[:-8])
    assert "more may be lost" in repaired(tmp_path / "a.gz")[1]


def test_the_fresh_index_keeps_the_keys(tmp_path):
    frames = [recordio_frame(b"%04d" % number) for number in range(4)]
    (tmp_path / "a.rec").write_bytes(flipped(b"".join(frames), 12))
    (tmp_path / "a.idx").write_bytes(b"\xef\xbb\xbf0\t36\r\n7\t0\r\n8\t12\r\n20\t24\r\n")
    target, _ = repaired(tmp_path / "a.rec")
    assert target.read_bytes() == recordio([b"0000", b"0002", b"0003"])
    assert (tmp_path / "out.idx").read_text() == "7\t0\n20\t12\n0\t24\n"


def test_keys_follow_their_records_past_inserted_bytes(tmp_path):
    (tmp_path / "a.rec").write_bytes(recordio([b"aaaa"]) + b"junk" * 3 + recordio([b"bbbb", b"cc"]))
    (tmp_path / "a.idx").write_text("5\t0\n6\t12\n7\t24\n")
    repaired(tmp_path / "a.rec")
    assert (tmp_path / "out.idx").read_text() == "5\t0\n6\t12\n7\t24\n"


def test_an_index_of_offsets_and_sizes_is_named_as_the_sources_was(tmp_path):
    source = write_tfrecord(tmp_path / "a.tfrecord", [b"a", b"bb", b"ccc"], damaged=[0])
    (tmp_path / "a.tfrecord.idx").write_text("0 17\n17 18\n35 19\n")
    repaired(source)
    assert (tmp_path / "out.tfrecord.idx").read_text() == "0 18\n18 19\n"


def test_the_sources_index_is_never_the_copys(tmp_path):
    source = write_recordio(tmp_path / "a.rec", [b"a", b"b"], index=True)
    result = recordscope("repair", source, "-o", tmp_path / "a.recordio", "--force")
    assert result.status == 2 and "a.idx is the index of a source file" in result.err
    assert len(list(tmp_path.iterdir())) == 2


def test_wrong_checksums_throughout_need_the_flag(tmp_path):
    source = write_tfrecord(tmp_path / "a.tfrecord", PAYLOADS, damaged=range(10))
    result = recordscope("repair", source, "-o", tmp_path / "b")
    assert result.status == 1 and "--ignore-checksums" in result.err
    assert not (tmp_path / "b").exists()
    assert repaired(source, "--ignore-checksums", status=0)[0].read_bytes() == tfrecord(PAYLOADS)


def test_a_foreign_file_is_named(tmp_path):
    (tmp_path / "a.tfrecord").write_text("<!DOCTYPE html><html>Not found</html>")
    result = recordscope("repair", tmp_path / "a.tfrecord", "-o", tmp_path / "b")
    assert result.status == 1 and "HTML" in result.err and not (tmp_path / "b").exists()


def test_deep_drops_errors_but_keeps_warnings(tmp_path):
    payloads = [example({"image": jpeg(), "x": 0.5}) for _ in range(4)]
    payloads += [
        example({"image": jpeg()[:700], "x": 0.5}),
        example({"image": jpeg(), "x": np.nan}),
    ]
    target, said = repaired(write_tfrecord(tmp_path / "a.tfrecord", payloads), "--deep")
    assert target.read_bytes() == tfrecord(payloads[:4] + payloads[5:]) and "bad image" in said


@pytest.mark.parametrize(("order", "rows"), [("C", 8), ("F", 5)])
def test_numpy_reads_the_complete_rows(tmp_path, order, rows):
    values = np.arange(30, dtype=">i2").reshape(10, 3).copy(order)
    (tmp_path / "a.npy").write_bytes(saved(np.save, values)[:-9])
    target, said = repaired(tmp_path / "a.npy")
    got = np.load(target)
    assert got.dtype == values.dtype and np.array_equal(got, values[:rows])
    assert f"the last {10 - rows} rows of array" in said


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_numpy_reads_the_sound_members(tmp_path, save):
    noise = np.random.default_rng(0).random(500)
    data = saved(save, a=np.arange(3), b=noise, c=np.array(2.5), d=np.array([{1}]))
    (tmp_path / "a.npz").write_bytes(flipped(data, data.index(b"b.npy") + 2000))
    target, said = repaired(tmp_path / "a.npz")
    with np.load(target) as got:
        assert {name: got[name].tolist() for name in got} == {"a": [0, 1, 2], "c": 2.5}
    with zipfile.ZipFile(target) as archive:
        assert bool(archive.infolist()[0].compress_type) == (save is np.savez_compressed)
    assert "all of b" in said and "pickle" in said


def test_a_cut_archive_keeps_its_rows(tmp_path):
    data = saved(np.savez, a=np.arange(3), b=np.arange(100))
    (tmp_path / "a.npz").write_bytes(data[: data.index(np.arange(40, 42).tobytes()) + 3])
    with np.load(repaired(tmp_path / "a.npz")[0]) as got:
        assert (got["a"].tolist(), got["b"].tolist()) == ([0, 1, 2], list(range(40)))


def test_a_folder_gets_the_damaged_shards(tmp_path):
    for split in ("train", "test"):
        write_tfrecord(tmp_path / "in" / split / "0.tfrecord", PAYLOADS, damaged=[0])
        write_tfrecord(tmp_path / "in" / split / "1.tfrecord", PAYLOADS)
    result = recordscope("repair", tmp_path / "in", "-o", tmp_path / "out")
    copies = {one: one.read_bytes() for one in tmp_path.glob("out/*/*")}
    names = [tmp_path / "out/train/0.tfrecord", tmp_path / "out/test/0.tfrecord"]
    assert copies == dict.fromkeys(names, tfrecord(PAYLOADS[1:]))
    assert result.status == 1 and "Not copied: 2 files" in result.out
    again = recordscope("repair", tmp_path / "in", "-o", tmp_path / "in", "--force")
    assert again.status == 2 and "never changed" in again.err


def test_no_room_leaves_nothing(tmp_path):
    resource = pytest.importorskip("resource", reason="Windows has no limit on a file's size")
    source = write_recordio(tmp_path / "a.rec", [bytes(5000)] * 100, index=True)

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    result = recordscope("repair", source, "-o", tmp_path / "b.rec", process=True, preexec_fn=limit)
    assert result.status == 2 and "b.rec was not written: File too large" in result.err
    assert sorted(one.name for one in tmp_path.iterdir()) == ["a.idx", "a.rec"]


@pytest.mark.parametrize("how", ["SIGKILL", "SIGINT"])
@needs_signals
def test_a_kill_leaves_nothing_under_the_final_name(tmp_path, how):
    source = tmp_path / "a.tfrecord"
    source.write_bytes(tfrecord_frame(b"x") * 2_000_000)
    (tmp_path / "out").mkdir()
    command = [sys.executable, "-m", "viewer", "repair", source, "-o", tmp_path / "out" / "b"]
    with subprocess.Popen(command, preexec_fn=lambda: signal.signal(2, signal.SIG_DFL)) as child:
        while child.poll() is None and not any(
            one.stat().st_size for one in os.scandir(tmp_path / "out")
        ):
            pass
        child.send_signal(signal.Signals[how])
    assert child.returncode in (-signal.SIGKILL, 130) and not (tmp_path / "out" / "b").exists()
    assert how == "SIGKILL" or not os.listdir(tmp_path / "out")


@pytest.mark.skipif("RECORDSCOPE_TF_PYTHON" not in os.environ, reason="needs TensorFlow")
def test_tensorflow_reads_repaired_files(tmp_path):
    files = {}
    for compression in UNPACK:
        source = write_tfrecord(tmp_path / f"a.{compression}", PAYLOADS, compression, [0, 9])
        files[str(repaired(source)[0])] = (compression or "").upper()
    program = (
        "import json, sys, tensorflow as tf\n"
        "print(json.dumps([[r.numpy().hex() for r in tf.data.TFRecordDataset(path, how)]\n"
        "    for path, how in json.loads(sys.argv[1]).items()]))"
    )
    command = [os.environ["RECORDSCOPE_TF_PYTHON"], "-c", program, json.dumps(files)]
    read = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert read == [[payload.hex() for payload in PAYLOADS[1:9]]] * 3


def test_a_shard_that_is_only_shorter_than_declared_is_not_copied(tmp_path):
    info = {"name": "d", "splits": [{"name": "train", "shardLengths": ["10", "11"]}]}
    for number in range(2):
        write_tfrecord(tmp_path / "in" / f"d-train.tfrecord-0000{number}-of-00002", PAYLOADS)
    (tmp_path / "in" / "dataset_info.json").write_text(json.dumps(info))
    result = recordscope("repair", tmp_path / "in", "-o", tmp_path / "out")
    assert result.status == 1 and "fetched again" in result.err and not (tmp_path / "out").exists()
