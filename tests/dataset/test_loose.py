import os
import random

import numpy as np
import pytest

import viewer
from tests.support import png, recordscope, write_tfrecord
from tests.support.media import sound, tone
from tests.support.systems import needs_links
from viewer.dataset.dataset import ShardSet
from viewer.dataset.discovery import loose
from viewer.dataset.discovery.file_names import natural_key, naturally_sorted, split_names
from viewer.dataset.work_units import work_units
from viewer.tasks.check.again import check_again

NAMES = ["train/cat/2.png", "train/cat/10.PNG", "train/dog/1.png", "val/dog/3.png"]


@pytest.fixture
def tree(tmp_path):
    for number, name in enumerate(NAMES):
        path = tmp_path / "pets" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(png(np.random.default_rng(number % 3).integers(0, 255, (8, 8, 3), "u1")))
    return tmp_path / "pets"


def test_a_tree_is_a_table_for_each_split(tree):
    rows = recordscope("sql", "SELECT path, label, _split, _file FROM records", tree).rows
    assert [row["path"] for row in rows] == NAMES
    assert [row["_file"] for row in rows] == [str(tree / name) for name in NAMES]
    assert [row["label"] for row in rows] == ["cat", "cat", "dog", "dog"]
    assert [shard.spec.split for shard in ShardSet([tree]).shards] == ["train", "val"]
    assert recordscope("duplicates", tree, "--json").json["groups"] == [
        {"records": [0, 3], "splits": ["train", "val"], "exact": True}
    ]


@needs_links
def test_a_bad_file_costs_its_row_and_others_are_named(tree):
    (tree / NAMES[0]).write_bytes(b"")
    (tree / NAMES[2]).write_bytes((tree / NAMES[2]).read_bytes()[:-30])
    (tree / "val/dog/4.png").symlink_to("nowhere")
    for name in ("README.md", "val/boxes.json", "val/dog/.hidden.png"):
        (tree / name).write_text("{}")
    report = recordscope("check", tree, "--deep", "--json").json
    assert (report["records"], report["intact"]) == (5, 3)
    assert {(one["record"], one["kind"], one["path"]) for one in report["findings"]} == {
        (0, "truncated", str(tree / NAMES[0])),
        (2, "image", str(tree / NAMES[2])),
        (4, "unreadable-file", str(tree / "val/dog/4.png")),
    }
    assert [one["path"] for one in report["skipped"]] == [str(tree / "val/boxes.json")]
    assert {one["format"] for one in report["files"]} == {"files"}
    assert "no checksums" in report["checked"][0]
    refused = recordscope("repair", tree, "-o", tree.parent / "out")
    assert refused.status == 2 and "export --deep" in refused.err


@pytest.mark.parametrize("ending", ["png", "npy", "npz"])
def test_seeded_damage_costs_only_the_files_that_it_hit(tmp_path, ending):
    chance, values = random.Random(0), np.random.default_rng(0).integers(0, 255, (8, 8, 3), "u1")
    write = {"png": lambda path, one: path.write_bytes(png(one)), "npy": np.save, "npz": np.savez}
    paths = [tmp_path / f"sample_{number}.{ending}" for number in range(48)]
    for path in paths:
        write[ending](path, values)
    harmed = chance.sample(paths, 9)
    for trial, path in enumerate(harmed):
        data = path.read_bytes()
        cut = data[: chance.randrange(len(data) // 2)]
        path.write_bytes([cut, bytes(len(data)), b"<html>not found</html>"][trial % 3])
    done = recordscope("check", tmp_path, "--deep", "--json")
    named = {one["path"] for one in done.json["findings"] if one["severity"] == "error"}
    assert (done.status, named) == (1, set(map(str, harmed)))


def test_a_file_that_changes_while_open_is_not_read(tree):
    dataset = ShardSet([tree])
    (tree / NAMES[1]).write_bytes(b"other")
    statuses = [record.status for _, record in dataset.records()]
    assert statuses == ["ok", "damaged", "ok", "ok"]


def test_pictures_beside_shards_are_only_named(tree):
    write_tfrecord(tree / "val/dog/a.tfrecord", [b"a"])
    report = recordscope("check", tree, "--json").json
    assert report["records"] == 1 and len(report["skipped"]) == 4


def test_marks_and_edits_reach_the_copy(tree):
    recordscope("mark", tree / "train", "--records", "0:1", "--set", 'label="bird"')
    assert recordscope("mark", tree, "--records", "1:2", "--set", 'label="../x"').status == 2
    out = tree.parent / "out"
    assert recordscope("export", tree, "-o", out, "--where", "_record != 2").status == 0
    rows = recordscope("sql", "SELECT path FROM records", out).rows
    assert [row["path"] for row in rows] == ["train/bird/2.png", NAMES[1], NAMES[3]]
    assert (out / "train/bird/2.png").read_bytes() == (tree / NAMES[0]).read_bytes()


def test_the_quick_order_is_the_natural_one():
    chance = random.Random(0)
    pieces = ["0", "00", "1", "9", "10", "a", "B", "-", ".", " ", "x/y", "ß"]
    names = list({"".join(chance.choices(pieces, k=chance.randint(1, 5))) for _ in range(2000)})
    assert naturally_sorted(names) == sorted(names, key=natural_key)


@pytest.fixture(params=["npy", "npz"])
def samples(tmp_path, request):
    folder = tmp_path / "samples"
    folder.mkdir()
    for number in range(34):
        path = folder / f"{'train' if number < 24 else 'val'}_{number}.{request.param}"
        values = np.full((2, 3), np.nan if number == 9 else number, "f4")
        np.save(path, values) if request.param == "npy" else np.savez(path, x=values, y=number)
    cut = folder / f"train_5.{request.param}"
    cut.write_bytes(cut.read_bytes()[: -5 if request.param == "npy" else -200])
    (folder / f"train_7.{request.param}").write_bytes(b"")
    (folder / f"train_2.{request.param}").write_bytes(b"<html>not found</html>")
    stub = folder / f"train_17.{request.param}"
    stub.write_bytes(stub.read_bytes()[:20])
    return folder


@pytest.mark.parametrize(
    "command",
    [
        ["check", "--deep", "--json"],
        ["cat"],
        ["sql", "SELECT _record, _file, _split, _size, _status FROM records"],
        ["cat", "--where", "_file LIKE '%_12.np_' OR _split = 'val'"],
        ["export", "--records", "8:20", "-o", "OUT/rows.npz"],  # past every bad file
        ["repair", "-o", "OUT/mended"],
    ],
    ids=lambda words: "-".join(words[:2]),
)
def test_array_samples_are_one_table_that_reads_as_their_shards_do(samples, command, monkeypatch):
    def outcome(out):
        os.mkdir(out)
        monkeypatch.chdir(out)
        words = [word.removeprefix("OUT/") for word in command]
        result = recordscope(*words, samples)
        written = {one.name: one.read_bytes() for one in out.rglob("*.np?")}
        if "--json" not in command:
            return result.status, result.out, written
        report = result.json
        return report | {"findings": sorted(report["findings"], key=str)}

    assert len(ShardSet([samples]).shards) == 2
    listed = outcome(samples.parent / "a")
    monkeypatch.setattr(loose, "MANY_ARRAY_FILES", 100)
    assert listed == outcome(samples.parent / "b")


def test_a_sample_without_an_array_takes_no_number_in_any_block(tmp_path):
    for number in range(40):
        np.save(path := tmp_path / f"s{number}.npy", np.full(1 << 18, number, "u1"))
        if number in range(5, 25) or number > 30:
            path.write_bytes(bytes(1 << 18))
    kept = [*range(5), *range(25, 31)]
    with viewer.open(tmp_path) as dataset:
        assert dataset[6]["array"][0] == 26
        assert [record["array"][0] for record in dataset] == kept
        assert {finding.row for _, finding in dataset.findings()} == {None}
    (dataset := ShardSet([tmp_path])).index()
    units = list(work_units(dataset.shards[0], 1))
    blocks = [block for unit in reversed(units) for block in unit.blocks()]
    read = {block.first_row + n: one for block in blocks for n, one in enumerate(block.records())}
    assert len(units) > 1 and [read[row]["array"][0] for row in range(len(read))] == kept
    assert check_again(dataset).same == [dataset.shards[0].path]


@pytest.mark.parametrize(
    ("names", "shards"),
    [
        ([f"{a}{b}_1" for a in "abcdefgh" for b in "vwxyz"], 1),
        ([f"{number}_{kind}" for number in range(20) for kind in "xy"], 40),
        ([f"s_{number}_{1 + (number == 21)}_a" for number in range(40)], 1),
    ],
)
def test_samples_keep_the_splits_that_their_names_give(tmp_path, names, shards):
    paths = [str(tmp_path / f"{name}.npy") for name in names]
    for path in paths:
        np.save(path, np.ones(2))
    wanted = split_names(paths, {})
    assert len(ShardSet([tmp_path]).shards) == shards
    rows = recordscope("sql", "SELECT _split FROM records", tmp_path).rows
    files = recordscope("check", tmp_path, "--json").json["files"]
    assert [one["_split"] for one in rows] == [one["split"] for one in files] == wanted


def test_a_sound_under_two_names_is_a_duplicate(tmp_path):
    for name, hertz in (("a.wav", 500), ("b.wav", 900), ("c.wav", 500)):
        (tmp_path / name).write_bytes(sound("wav", tone(0.1, hertz)))
    groups = recordscope("duplicates", tmp_path, "--json").json["groups"]
    assert [group["records"] for group in groups] == [[0, 2]]


def test_the_marks_of_a_folder_are_not_lost_to_its_neighbours(tree):
    recordscope("mark", tree / "train", "--records", "0:1", "--tag", "odd")
    np.save(tree / "beside.npy", np.arange(500))
    query = "SELECT _record FROM records WHERE len(_tags) > 0"
    for neighbour in ("val", "beside.npy"):  # the first holds a copy of the marked picture
        done = recordscope("sql", query, tree / neighbour)
        assert (done.rows, done.err) == ([], "")
    assert recordscope("sql", query, tree / "train").rows == [{"_record": 0}]
    (tree / "train").rename(tree / "renamed")
    assert recordscope("sql", query, tree / "renamed").rows == [{"_record": 0}]
