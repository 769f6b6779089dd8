"""The files that the reference pages name, besides the demo."""

import io
import json
import tarfile

import numpy as np
import pyarrow.parquet as pq
from safetensors.numpy import save_file

from tests.support import example, jpeg, picture, write_tfrecord
from tests.support.media import sound, video
from tests.support.schemas import trip, write_schema
from tests.support.tables import hub_table


def _tar(path, **members):
    with tarfile.open(path, "w") as archive:
        for number in range(8):
            for ending, data in members.items():
                info = tarfile.TarInfo(f"{number:04}.{ending}")
                info.size = len(data)
                archive.addfile(info, io.BytesIO(data))


def write_other_data(folder):
    random = np.random.default_rng(0)
    notes = json.dumps({"score": 7.5, "url": "a.jpg", "meta": {"camera": "front"}}).encode()
    for name in ("data", "train-000000", "train-000001", "train-000002"):
        _tar(folder / f"{name}.tar", jpg=jpeg(picture()), cls=b"3", json=notes)
    _tar(folder / "speech.tar", flac=sound("flac"))
    _tar(folder / "clips.tar", mp4=video(frames=4))
    write_schema(folder / "protos")
    write_tfrecord(folder / "trips.tfrecord", [trip(n) for n in range(4)])
    write_tfrecord(folder / "log.tfrecord", [example({"trip": trip(n)}) for n in range(4)])
    np.savez(folder / "splits.npz", x_train=np.ones((6, 4)), x_test=np.ones((2, 4)))
    np.save(folder / "emb.npy", random.normal(size=(120, 8)))
    rows = "".join(f"{n},{random.exponential():.3f},{n % 4}\n" for n in range(120))
    (folder / "run7.csv").write_text(f"_record,loss,predicted\n{rows}")
    (folder / "train.bin").write_bytes(random.integers(0, 50_000, 4096).astype("<u2").tobytes())
    (folder / "checkpoint").mkdir()
    for name in ("before.safetensors", "checkpoint/model.safetensors"):
        save_file({"lm_head.weight": random.normal(size=(4, 4))}, folder / name)
    (folder / "my-dataset/data").mkdir(parents=True)
    pq.write_table(hub_table(), folder / "my-dataset/data/train-00000-of-00001.parquet")
    for version, last in (("v1", 5), ("v2", 6)):
        records = [example({"name": b"r%d" % n, "label": n}) for n in range(last)]
        write_tfrecord(folder / version / "train.tfrecord", records)
