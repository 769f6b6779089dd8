"""Saved columns spare a second reading, and never change an answer."""

import gzip
import os
import zipfile
from contextlib import closing

import numpy as np
import pytest

from tests.support import example, field, jpeg, picture, recordscope, write_tfrecord
from tests.support.systems import needs_change_time
from viewer.core.app_dirs import cache_folder
from viewer.core.values import Column
from viewer.dataset.dataset import ShardSet
from viewer.dataset.row_set import Choice
from viewer.storage.local import FileSource
from viewer.table import chunks, recipe
from viewer.table.functions import derived
from viewer.table.saved import column_file, store
from viewer.table.table_pass import TablePass
from viewer.tasks.query import engine
from viewer.tasks.query.search import search
from viewer.tasks.schema_pass import settle_schema

THREES = "SELECT count(*) AS n, sum(_size) AS size FROM records WHERE label = 3"
EVERYTHING = "SELECT * FROM records"


@pytest.fixture
def saved():
    return lambda: sorted((cache_folder() / "columns").glob("*/*"))


@pytest.fixture
def reading(monkeypatch):
    """Runs a command, and gives its result with the bytes of data files that it read."""
    counts, readinto = [], FileSource.readinto
    monkeypatch.setattr(
        FileSource, "readinto", lambda *a: counts.append(readinto(*a)) or counts[-1]
    )

    def run(*arguments):
        counts.clear()
        return recordscope(*arguments), sum(counts)

    return run


@pytest.fixture
def large(tmp_path):
    blob = b"\xff" * 100_000
    records = (example({"label": n % 5, "name": f"n{n}", "blob": blob}) for n in range(800))
    write_tfrecord(path := tmp_path / "large.tfrecord", records)
    return path


@pytest.fixture
def small(tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "_ROWS", 1)
    chance = np.random.default_rng(0)

    def features(n):
        return {
            "label": n % 5,
            "wide": int(chance.integers(-(2**63), 2**63)) >> n % 64,
            "mixed": "x" if n % 7 == 0 else chance.random(),
            **({"words": ["é", ""][: n % 3], "bytes": b"\xff" * n} if n % 2 else {}),
        }

    records = [example(features(n)) for n in range(60)] + [field(7, 1)]
    write_tfrecord(path := tmp_path / "small.tfrecord", records, damaged=[8])
    return path


def test_a_second_filter_or_sort_reads_little_of_the_file(large, reading):
    first, read = reading("sql", THREES, large)
    assert first.rows[0]["n"] == 160 and read >= large.stat().st_size
    again, read = reading("sql", THREES, large)
    assert again.rows == first.rows and read < 0.05 * large.stat().st_size
    other, read = reading("sql", "SELECT _record FROM records ORDER BY name DESC LIMIT 1", large)
    assert other.rows == [{"_record": 99}] and read < 0.05 * large.stat().st_size


def test_a_flood_of_features_ends_the_survey_but_not_the_query(tmp_path):
    usual = [example({"label": 3, "other": 1, "pad": b"\xff" * 10_000})] * 100
    flood = example({"label": 3, "other": 1, **{f"k{n}": n for n in range(300)}})
    write_tfrecord(path := tmp_path / "a.tfrecord", [*usual, flood, *usual])
    assert recordscope("sql", THREES, path).rows[0]["n"] == 201
    query = "SELECT sum(other) AS a, sum(k299) AS b FROM records"
    assert [recordscope("sql", query, path).rows for _ in range(2)] == [[{"a": 201, "b": 299}]] * 2


def test_the_schema_pass_saves_for_later_filters(large, reading):
    settle_schema(ShardSet([large]))
    result, read = reading("sql", THREES, large)
    assert result.rows[0]["n"] == 160 and read < 0.05 * large.stat().st_size


def test_a_filtered_table_is_exported_in_one_pass(large, reading, tmp_path):
    recordscope("sql", THREES, large)
    arguments = ("export", large, "--where", "label = 3", "--feature", "name")
    result, read = reading(*arguments, "-o", tmp_path / "a.csv")
    assert "160 records" in result.out and read < 1.1 * large.stat().st_size


@pytest.mark.parametrize("command", [("sql", EVERYTHING), ("stats", "--json")])
def test_saved_columns_give_what_the_file_gave(small, saved, command, monkeypatch):
    first = recordscope(*command, small)
    assert first.status == 1 and saved()
    monkeypatch.setattr("viewer.table.shard_pass.chunk_of", None)
    again = recordscope(*command, small)
    assert (again.status, again.out, again.err) == (first.status, first.out, first.err)


@needs_change_time
def test_a_file_that_changed_with_its_size_and_time_kept_is_read_again(tmp_path):
    path = tmp_path / "a.tfrecord"
    write_tfrecord(path, [example({"label": 3})] * 4)
    before, opened = path.stat(), ShardSet([path])
    assert recordscope("sql", THREES, path).rows[0]["n"] == 4
    opened.index()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        write_tfrecord(path, [example({"label": 4})] * 4)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert recordscope("sql", THREES, path).rows[0]["n"] == 0
    assert store.folder_for(opened.shards[0]) is None


@pytest.mark.parametrize("seed", range(6))
def test_a_damaged_cache_only_costs_time(small, saved, seed):
    right, chance = recordscope("sql", EVERYTHING, small).out, np.random.default_rng(seed)
    (path,) = saved()
    data = bytearray(path.read_bytes())
    if seed == 0:
        del data[len(data) // 2 :]
    elif seed == 1:  # a name in the directory, which no checksum of the archive covers
        data[data.rindex(b"0/1/") + 2] = ord("9")
    else:
        for place in chance.integers(0, len(data), 3):
            data[place] ^= 1 << chance.integers(8)
    path.write_bytes(data)
    assert recordscope("sql", EVERYTHING, small).out == right


def test_damage_in_a_late_page_goes_on_from_the_file(large, saved, monkeypatch):
    monkeypatch.setattr(chunks, "_ROWS", 1)
    query = "SELECT name FROM records"
    right, (path,) = recordscope("sql", query, large).out, saved()
    path.write_bytes(path.read_bytes().replace(b"n700", b"n007"))
    assert recordscope("sql", query, large).out == right
    assert not path.exists()


def test_a_cache_that_cannot_be_written_only_costs_time(small, saved, monkeypatch, tmp_path):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(zipfile.ZipFile, "writestr", full)
    assert recordscope("sql", THREES, small).rows[0]["n"] == 11 and not saved()
    monkeypatch.setenv("XDG_CACHE_HOME", str(small))
    monkeypatch.setenv("WIN_PD_OVERRIDE_LOCAL_APPDATA", str(small))
    assert recordscope("sql", THREES, small).rows[0]["n"] == 11


def test_the_least_used_shards_are_dropped(tmp_path, saved, monkeypatch):
    paths = [tmp_path / f"{name}.tfrecord" for name in "abc"]
    folders = []
    for age, path in enumerate(paths):
        write_tfrecord(path, [example({"label": 3})])
        recordscope("sql", THREES, path)
        (folder,) = {one.parent for one in saved()} - set(folders)
        os.utime(folder, (age, age))
        folders.append(folder)
    recordscope("sql", THREES, paths[0])
    monkeypatch.setattr(store, "MAX_BYTES", 2 * 4096)
    store.prune()
    assert [folder.exists() for folder in folders] == [True, False, True]


def test_nested_lists_and_nulls_are_saved(tmp_path):
    levels, valid = (np.array([0, 2, 3]), np.array([0, 2, 2, 3])), np.array([True, False, True])
    column = Column(
        np.array([0, 2]), np.array([0, 2, 3]), np.array([-1, 0, 300]), None, levels, valid
    )
    writer = column_file.ColumnWriter(tmp_path)
    for _ in range(2):
        writer.add(3, {("a", "b"): {"int64": column_file.packed(column, 3)}})
    assert writer.commit([("a", "b")], None)
    (read,) = column_file.ColumnFile(next(tmp_path.glob("*.npz"))).read(("a", "b"), 2, 4)
    assert (read.rows.tolist(), read.values.tolist()) == ([0, 1], [300, -1, 0])
    assert [one.tolist() for one in read.levels] == [[0, 1, 3], [0, 1, 3, 3]]
    assert read.valid.tolist() == [True, True, False]


@pytest.mark.parametrize("in_workers", [False, True])
def test_a_derived_column_is_made_once(tmp_path, monkeypatch, in_workers):
    images = [jpeg(picture(8 + n, 8)) for n in range(5)] + [b"\xff"]
    write_tfrecord(path := tmp_path / "a.tfrecord", (example({"a/b": one}) for one in images))
    query = 'SELECT image_width("a/b") AS w FROM records'
    if in_workers:
        monkeypatch.setattr(recipe, "WORKER_SECONDS", 0)
        monkeypatch.setattr(derived, "header_if_image", lambda _: None)  # but not in a worker
    widths = [8, 9, 10, 11, 12, None]
    assert [row["w"] for row in recordscope("sql", query, path).rows] == widths
    monkeypatch.setattr(derived, "header_if_image", None)
    assert [row["w"] for row in recordscope("sql", query, path).rows] == widths


def test_a_pass_that_was_cut_short_goes_on_where_it_stopped(tmp_path, monkeypatch):
    image, measured = jpeg(picture(8, 8)) + bytes(100_000), []
    write_tfrecord(path := tmp_path / "a.tfrecord", [example({"image": image})] * 40)
    header = derived.header_if_image
    monkeypatch.setattr(derived, "header_if_image", lambda d: measured.append(1) or header(d))

    def widths():
        wanted = recipe.Recipe(ShardSet([path]), frozenset(["image_width(image)"]))
        return TablePass(wanted, Choice()).over(wanted.dataset.shards[0]).chunks(seconds=0)

    with closing(widths()) as first:
        assert 0 < len(next(first)) < 40
    found = [one.features["image_width(image)"][0].values for one in widths()]
    assert np.concatenate(found).tolist() == [8] * 40 and len(measured) == 40


def test_checking_again_trusts_nothing_saved(small, saved):
    recordscope("sql", THREES, small)
    before, dataset = saved(), ShardSet([small])
    dataset.shards[0].checks_afresh = True
    search(dataset, "label = 3")
    assert not dataset.shards[0].from_cache
    dataset.shards[0].schema = None
    settle_schema(dataset)
    assert saved() and not set(saved()) & set(before)


def test_a_query_without_room_to_spill_says_so(tmp_path, monkeypatch):
    np.save(path := tmp_path / "a.npy", np.arange(3))
    monkeypatch.setattr(engine, "QUERY_MEMORY_BYTES", 8 << 20)
    monkeypatch.setattr(engine, "_spill_folder", lambda: path / "below-a-file")
    assert recordscope("sql", "SELECT count(*) AS n FROM records", path).rows == [{"n": 3}]
    result = recordscope("sql", "SELECT range FROM range(2000000) ORDER BY hash(range)", path)
    assert result.status and "room in" in result.err and "Error" not in result.err


def test_a_range_is_exported_alike_whatever_an_earlier_command_saved(tmp_path):
    records = [example({"id": [n]}) for n in range(5)] + [example({"id": [5, 6], "late": [1]})]
    plain = write_tfrecord(tmp_path / "plain.tfrecord", records)
    source, out = tmp_path / "a.tfrecord.gz", tmp_path / "out.csv"
    source.write_bytes(gzip.compress(plain.read_bytes())[:-8] + bytes(8))

    def export():
        status = recordscope("export", source, "--records", "0:2", "-o", out, "--force").status
        return status, out.read_text().split()

    assert export() == (0, ["_record,id", "0,0", "1,1"])
    recordscope("stats", source)
    assert export() == (0, ["_record,id", "0,0", "1,1"])
