import csv
import gzip
import json

import numpy as np
import pyarrow.parquet as parquet
import pytest
from PIL import Image

from tests.support import example, jpeg, picture, png, recordscope, tfrecord, write_tfrecord
from viewer.core.cancel import Cancelled, CancelToken
from viewer.dataset.dataset import ShardSet
from viewer.dataset.row_set import EVERYTHING
from viewer.table import chunks
from viewer.tasks.export.run import export
from viewer.tasks.export.targets import form_of

IMAGES = [jpeg(picture(16, 8, seed)) for seed in range(6)]
RECORDS = [
    example({"label": n % 2, "score": n / 10, "tags": ["a", "b"][:n], "image": IMAGES[n]})
    for n in range(6)
]


@pytest.fixture
def source(tmp_path):
    (tmp_path / "in").mkdir()
    write_tfrecord(path := tmp_path / "in/pets.tfrecord", RECORDS, damaged=[3])
    return path


def table(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_the_source_format_is_kept_byte_for_byte(source, tmp_path):
    result = recordscope("export", source, "-o", tmp_path / "all.tfrecord", "--records", "1:5")
    assert result.status == 1
    assert "Wrote 3 records" in result.out and "Left out 1 damaged record." in result.out
    assert (tmp_path / "all.tfrecord").read_bytes() == tfrecord([RECORDS[n] for n in (1, 2, 4)])
    recordscope("export", source, "-o", tmp_path / "odd.TFRecord.gz", "--where", "label = 1")
    assert gzip.decompress((tmp_path / "odd.TFRecord.gz").read_bytes()) == tfrecord(RECORDS[1::4])


def test_json_lines_are_those_of_cat(source, tmp_path):
    recordscope("export", source, "-o", tmp_path / "a.jsonl")
    lines = (tmp_path / "a.jsonl").read_text().splitlines()
    printed = recordscope("cat", source).rows
    assert list(map(json.loads, lines)) == [row for row in printed if row["status"] == "ok"]


def test_parquet_has_the_types_of_the_whole_dataset(source, tmp_path):
    recordscope("export", source, "-o", tmp_path / "it's.parquet", "--where", "_record < 2")
    assert parquet.read_table(tmp_path / "it's.parquet").to_pylist() == [
        {"_record": 0, "image": IMAGES[0], "label": 0, "score": 0, "tags": []},
        {"_record": 1, "image": IMAGES[1], "label": 1, "score": np.float32(0.1), "tags": ["a"]},
    ]


@pytest.mark.parametrize("ending", [".csv", ".parquet"])
def test_tables_keep_file_order_over_many_chunks(tmp_path, ending):
    np.save(tmp_path / "a.npy", np.arange(400_000))
    recordscope("export", tmp_path / "a.npy", "-o", out := tmp_path / f"b{ending}")
    if ending == ".csv":
        values = np.loadtxt(out, int, delimiter=",", skiprows=1)[:, 1]
    else:
        values = parquet.read_table(out)["array"].to_numpy()
    assert np.array_equal(values, np.arange(400_000))


def test_rare_features_are_spread_over_a_few_rows_at_a_time(tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "_CELLS", 10)
    values = [{f"n{n % 2}": [n] * (n % 3 + 1), f"t{n % 3}": ["é" * n, "b"]} for n in range(20)]
    write_tfrecord(tmp_path / "a.tfrecord", map(example, values))
    recordscope("export", tmp_path / "a.tfrecord", "-o", tmp_path / "a.parquet")
    rows = parquet.read_table(tmp_path / "a.parquet").drop_columns("_record").to_pylist()
    assert [{name: one for name, one in row.items() if one} for row in rows] == values


def test_csv_cells_never_start_like_a_formula(tmp_path):
    texts = ["=1+1", "+1", "-1", "@x", "\tx", "\rx", 'a,"b"\nc']
    records = [
        {"=name": text, "n": -1, "b": b"\xfb\xff", "m": text if n else -2, "v": ["=", "b"]}
        for n, text in enumerate(texts)
    ]
    write_tfrecord(tmp_path / "a.tfrecord", map(example, records))
    assert recordscope("export", tmp_path / "a.tfrecord", "-o", tmp_path / "a.csv").status == 0
    rows = table(tmp_path / "a.csv")
    assert [row["'=name"] for row in rows] == [f"'{text}" for text in texts[:-1]] + texts[-1:]
    assert [rows[1][name] for name in "nbmv"] == ["-1", "'+/8=", "'+1", '["=","b"]']
    assert rows[0]["m"] == "-2"


def test_chosen_features(source, tmp_path):
    recordscope(
        "export", source, "-o", tmp_path / "a.csv", "--feature", "score", "--feature", "label"
    )
    assert table(tmp_path / "a.csv")[1] == {"_record": "1", "score": "0.1", "label": "1"}
    result = recordscope("export", source, "-o", tmp_path / "b.csv", "--feature", "lable")
    assert result.status == 2 and 'Did you mean "label"?' in result.err


def test_images_keep_their_bytes_and_have_a_manifest(source, tmp_path):
    recordscope("export", source, "-o", tmp_path / "out", "--where", "label = 1")
    rows = table(tmp_path / "out/manifest.csv")
    assert [(row["_record"], row["score"], row["tags"]) for row in rows] == [
        ("1", "0.1", "a"),
        ("5", "0.5", '["a", "b"]'),
    ]
    assert [(tmp_path / "out" / row["_image"]).read_bytes() for row in rows] == IMAGES[1::4]


def test_names_from_records_stay_in_the_folder(tmp_path):
    names = ["../../up.png", str(tmp_path / "abs.png"), "..\\..\\w.png", "..", "=x\0", "𠀀" * 900]
    records = [
        {"filename": name, "../img": png(picture(8, 8)), "../IMG": png(picture(9, 9))}
        for name in names
    ]
    (tmp_path / "deep").mkdir()
    write_tfrecord(tmp_path / "a.tfrecord", map(example, records))
    assert recordscope("export", tmp_path / "a.tfrecord", "-o", tmp_path / "deep/out").status == 0
    rows = table(tmp_path / "deep/out/manifest.csv")
    assert set(tmp_path.rglob("*.png")) == {tmp_path / "deep/out" / row["_image"] for row in rows}
    assert len({row["_image"].casefold() for row in rows}) == 12
    assert rows[0]["_image"] == "IMG/00000000-up.png" and rows[8]["filename"] == "'=x\0"


def test_rows_of_arrays_become_arrays_or_pictures(tmp_path):
    pixels = np.stack([picture(12, 10, seed) for seed in range(5)])
    np.savez(path := tmp_path / "a.npz", x=pixels, y=np.arange(5))
    recordscope("export", path, "-o", tmp_path / "b.npz", "--where", "y % 2 = 1")
    assert np.array_equal(np.load(tmp_path / "b.npz")["x"], pixels[1::2])
    recordscope("export", path, "-o", f"{tmp_path}/out.v2/", "--records", "2")
    assert np.array_equal(Image.open(tmp_path / "out.v2/x/00000002.png"), pixels[2])


def test_refusals_leave_nothing_behind(source, tmp_path):
    (tmp_path / "taken.csv").write_text("mine")
    np.save(tmp_path / "in/numbers.npy", np.arange(3))
    for arguments, says in [
        ((source, "-o", tmp_path / "taken.csv"), "exists"),
        ((source, "-o", source, "--force"), "source file"),
        ((source, "-o", tmp_path / "a.xlsx"), "cannot be written as .xlsx"),
        ((source, "-o", tmp_path / "a.npy"), "cannot be written as .npy"),
        ((source, "-o", tmp_path / "a.csv", "--where", "x = 1"), "no feature"),
        ((tmp_path / "in/numbers.npy", "-o", tmp_path / "folder"), "no images"),
    ]:
        result = recordscope("export", *arguments)
        assert result.status == 2 and says in result.err
    assert sorted(one.name for one in tmp_path.iterdir()) == ["in", "taken.csv"]
    assert (tmp_path / "taken.csv").read_text() == "mine"


@pytest.mark.parametrize("name", ["a.tfrecord", "a.jsonl", "a.csv", "a.parquet", "folder"])
def test_cancel_leaves_nothing_behind(source, tmp_path, name):
    dataset, token, target = ShardSet([source]), CancelToken(), str(tmp_path / name)

    def cancel_once_writing(_):
        if len(list(tmp_path.iterdir())) > 1 or len(calls) > 0:
            token.cancel()
        calls.append(None)

    calls = []
    with pytest.raises(Cancelled), token.active():
        export(dataset, target, form_of(target, dataset), EVERYTHING, report=cancel_once_writing)
    assert [one.name for one in tmp_path.iterdir()] == ["in"]


def test_a_record_without_an_image_is_counted_once_with_its_reason(tmp_path):
    records = [*RECORDS, b"\x0a\x7f", example({"label": 1})]
    source = write_tfrecord(tmp_path / "a.tfrecord", records)
    said = recordscope("export", source, "-o", tmp_path / "out").out
    assert said.endswith("1 record did not decode. 1 other record had no image to write.\n")
