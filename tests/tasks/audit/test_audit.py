import io
import shutil
import tarfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import viewer
from tests.support import example, jpeg, png, recordscope, write_tfrecord
from tests.support.copies import flawed_set, photo, split_arrays, write_pictures
from viewer.core.app_dirs import cache_folder
from viewer.core.cancel import Cancelled
from viewer.dataset.dataset import ShardSet
from viewer.dataset.record import key_of
from viewer.dataset.tables.record_block import RecordBlock
from viewer.demo.writer import demo_folder
from viewer.table import in_workers, recipe
from viewer.table.functions import pictures
from viewer.table.saved.deep_findings import checks_version
from viewer.tasks.audit import duplicates
from viewer.tasks.audit.duplicates import find_duplicates
from viewer.tasks.audit.run import Audit, audit
from viewer.tasks.check import run as check_run
from viewer.workers.events import Progress


def by_kind(summary):
    return {line["kind"]: line for line in summary["lines"]}


@pytest.fixture
def work(monkeypatch):
    """Counts the pictures that are sketched, and the blocks that are read."""
    counts, sketch_of, make = Counter(), pictures.sketch_of, RecordBlock.__init__
    monkeypatch.setattr(pictures, "sketch_of", lambda c: counts.update(["sketch"]) or sketch_of(c))
    monkeypatch.setattr(RecordBlock, "__init__", lambda *a: counts.update(["block"]) or make(*a))
    return counts


def test_each_line_leads_to_its_records(tmp_path):
    dataset = viewer.open(flawed_set(tmp_path))
    summary = dataset.audit()
    lines = by_kind(summary)
    assert [line["kind"] for line in summary["lines"][:2]] == ["problems", "leaks"]
    assert (lines["leaks"]["records"], lines["duplicates"]["records"]) == ([4, 13], [2, 9])
    assert lines["lacking"]["text"] == "val lacks 1 class: 2"
    expected = {"problems": [10], "blurred": [6], "dark": [7], "lacking": [10, 11]}
    for kind, records in expected.items():
        assert [one.number for one in dataset.where(lines[kind]["where"])] == records
    counted = [
        part for one in summary["lines"] if one["kind"] == "classes" for part in one["parts"]
    ]
    assert [(one["text"], one["count"]) for one in counted] == [
        *[("2", 2), ("1", 3), ("0", 7)],
        *[("1", 1), ("0", 3)],
    ]
    for part in counted:
        assert len(list(dataset.where(part["where"]))) == part["count"]


def test_the_command_fails_only_for_errors_of_the_check(tmp_path):
    done = recordscope("audit", flawed_set(tmp_path))
    assert done.status == 1
    assert "Blurred pictures: 1 record\n           records: 6\n" in done.out
    clean = recordscope("audit", tmp_path / "val.tfrecord", "--json")
    assert (clean.status, {line["level"] for line in clean.json["lines"]}) == (0, {"ok"})


def test_records_without_pictures_are_audited_whole(tmp_path):
    rows = [{"text": b"it's", "label": b"o'k"}] * 2 + [{"text": b"b", "label": b"no"}]
    dataset = viewer.open(write_tfrecord(tmp_path / "a", list(map(example, rows))))
    lines = by_kind(dataset.audit())
    assert lines["duplicates"]["records"] == [0, 1]
    assert [one.number for one in dataset.where(lines["classes"]["parts"][1]["where"])] == [0, 1]


def test_no_leak_is_ruled_out_while_a_split_is_unread(tmp_path):
    for number, split in enumerate(("train", "val")):
        write_tfrecord(tmp_path / f"{split}.tfrecord", [example({"id": number})])
    with closing(ShardSet([str(tmp_path)])) as dataset:
        dataset.shards[1].fail("The connection was lost.")
        texts = [line.text for line in audit(dataset).lines]
    assert texts == ["Could not be read: The connection was lost."]


def test_an_empty_file_is_audited(tmp_path):
    done = recordscope("audit", write_tfrecord(tmp_path / "a.tfrecord", []))
    assert done.status == 0 and "Empty file" in done.out


def test_a_second_audit_reads_only_the_first_records(tmp_path, work):
    first = recordscope("audit", flawed_set(tmp_path), "--json").json
    assert work["sketch"] == 16
    work.clear()
    assert recordscope("audit", tmp_path, "--json").json == first
    assert work == {"block": 3}  # one to open each file, and one to choose the picture and label
    sql = "SELECT _record AS r FROM records ORDER BY image_sharpness(image) LIMIT 1"
    work.clear()
    assert recordscope("sql", sql, tmp_path).rows == [{"r": 6}]
    assert work == {"block": 2}  # only to open the files


def padded(tmp_path):
    """Several blocks, with few pictures in each."""
    rows = [{"image": jpeg(photo(n % 11)), "pad": bytes(300_000)} for n in range(12)]
    return write_tfrecord(tmp_path / "a.tfrecord", list(map(example, rows)))


@pytest.mark.parametrize("how", ["audit", "workers"])
def test_a_cancelled_pass_goes_on_where_it_stopped(tmp_path, work, monkeypatch, how):
    path = padded(tmp_path)
    monkeypatch.setattr(recipe, "WORKER_SECONDS", 0)
    monkeypatch.setattr(in_workers, "_UNIT_BYTES", 1)
    monkeypatch.setattr(in_workers, "ProcessPool", lambda: ThreadPoolExecutor(1))

    def run(**options):
        if how == "audit":
            return audit(ShardSet([path]), **options).duplicates
        return find_duplicates(ShardSet([path]), near=True, **options)

    def stop(event):
        if isinstance(event, Progress) and work["sketch"]:
            raise Cancelled

    with pytest.raises(Cancelled):
        run(report=stop)
    work.clear()
    assert run().numbers.tolist() == [0, 11]
    assert 0 < work["sketch"] < 12


@pytest.mark.parametrize("ending", ["tfrecord", "tar"])
def test_a_resumed_audit_skips_the_finished_shards(tmp_path, monkeypatch, ending):
    (folder := tmp_path / "set").mkdir()
    for shard in range(3):
        images = [jpeg(photo(10 * shard + n % 9)) for n in range(10)]
        images[3] = [images[3][:300], png(photo(99)), images[3]][shard]
        if ending == "tfrecord":
            write_pictures(folder / f"a-{shard}.tfrecord", images)
            continue
        with tarfile.open(folder / f"a-{shard}.tar", "w") as archive:
            for number, data in enumerate(images):
                member = tarfile.TarInfo(f"{number % 8}.jpg")
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
    looked, inspect, stopping = [], check_run.inspect, [2]

    def look(task):
        if task.unit.shard in stopping:
            raise Cancelled
        looked.extend([task.unit.shard] * (task.odd is None))
        return inspect(task)

    monkeypatch.setattr(check_run, "inspect", look)
    with pytest.raises(Cancelled):
        audit(ShardSet([folder]))
    stopping.clear()
    resumed = audit(ShardSet([folder])).plain()
    assert looked == [0, 1, 2]
    shutil.rmtree(cache_folder())
    assert resumed == audit(ShardSet([folder])).plain()
    assert resumed["lines"][0]["records"][0] == 3 and resumed["records"] == 30


def test_saved_findings_go_by_the_source_of_the_checks(monkeypatch):
    before = checks_version()
    monkeypatch.setattr(Path, "read_bytes", lambda path: b"changed")
    assert checks_version.__wrapped__() != before


def test_results_appear_while_it_runs(tmp_path, monkeypatch):
    monkeypatch.setattr(duplicates, "CHUNK_SECONDS", 0)
    events = []
    audit(ShardSet([flawed_set(tmp_path)]), early=True, report=events.append)
    first = next(one for one in events if isinstance(one, Audit))
    assert (first.duplicates.records, first.duplicates.numbers.tolist()) == (12, [2, 9])


def test_the_copy_that_is_kept_is_outside_training_and_not_gone(tmp_path):
    found = find_duplicates(ShardSet([flawed_set(tmp_path)]), near=True)
    assert found.worst_first().tolist() == [1, 0]
    assert (found.spare().tolist(), found.leaked().tolist()) == ([4, 9], [4])
    assert found.spare(np.isin(found.groups.keys, [2, key_of(1, 1)])).tolist() == [2, key_of(1, 1)]
    assert found.spare(faulty=found.groups.keys == key_of(1, 1)).tolist() == [9, key_of(1, 1)]


def test_measures_are_columns_of_encoded_and_raw_pictures(tmp_path):
    pixels = np.full((2, 20, 40, 3), 51, np.uint8)
    pixels[1, :, ::2] = 255
    np.savez(tmp_path / "a.npz", image=pixels)
    path = write_tfrecord(tmp_path / "a", [example({"image": [jpeg(pixels[0]), b"no"]})])
    sql = "SELECT image_brightness(image) b, image_aspect(image) a, image_pixels(image) p, "
    sql += "image_sharpness(image) > 0.9 s FROM records"
    assert recordscope("sql", sql, tmp_path / "a.npz").rows == [
        {"b": pytest.approx(0.2), "a": 2, "p": 800, "s": False},
        {"b": pytest.approx(0.6), "a": 2, "p": 800, "s": True},
    ]
    for column in ("image_aspect(image)", "list_transform(image, lambda x: image_aspect(x))"):
        assert recordscope("sql", f"SELECT {column} a FROM records", path).rows == [
            {"a": [2, None]}
        ]


def test_the_nearest_pictures_are_the_copies(tmp_path):
    sql = "SELECT _record r FROM records ORDER BY distance_to(image, {}), r LIMIT 2"
    assert recordscope("sql", sql.format(4), flawed_set(tmp_path)).rows == [{"r": 4}, {"r": 13}]
    for number, complaint in ((99, "no record 99"), (10, "nothing in"), ("r", "record's number")):
        assert complaint in recordscope("sql", sql.format(number), tmp_path).err


def test_odd_sizes_are_told(tmp_path):
    sizes = [(96, 72)] * 4 + [(16, 12), (300, 40)]
    path = write_pictures(tmp_path / "a", [jpeg(photo(n, *size)) for n, size in enumerate(sizes)])
    lines = by_kind(viewer.open(path).audit())
    assert (lines["small"]["records"], lines["wide"]["records"]) == ([4], [5])


def test_the_demo_has_copies_a_leak_and_a_blurred_picture():
    lines = by_kind(viewer.open(demo_folder()).audit())
    assert lines["leaks"]["records"] == [21, 110, 35, 101]
    assert lines["duplicates"]["records"] == [12, 30, 17, 57, 25, 81]
    assert lines["blurred"]["records"] == [41]


def test_each_split_of_an_archive_is_audited(tmp_path):
    dataset = viewer.open(split_arrays(tmp_path / "a.npz"))
    summary = dataset.audit()
    lines = {line["text"]: line for line in summary["lines"]}
    assert summary["groups"] == [
        {"records": [1, 5], "splits": ["train", "test"], "exact": False}
        | {"features": ["x_test", "x_train"]}
    ]
    assert "train: 3 classes of y_train, from 1 record of “2” to 3 of “0”" in lines
    assert "No picture in x_train stands out as dark" in lines
    expected = {"Dark pictures in x_test: 1 record": [2], "test lacks 1 class: 2": [4]}
    for text, records in expected.items():
        assert [one.number for one in dataset.where(lines[text]["where"])] == records


def test_an_export_says_that_a_row_went_from_every_split(tmp_path):
    path, out = split_arrays(tmp_path / "a.npz"), ("-o", tmp_path / "b.npz", "--force")
    assert "x_test has 2 of 3 rows" in recordscope("export", path, "--records", "1:", *out).err
    assert not recordscope("export", path, "--records", ":5", *out).err
