"""Added columns act as features do, but only where they are named."""

import json
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from tests.support import example, jpeg, picture, recordscope, write_tfrecord
from viewer.content.overrides import Choices, View
from viewer.core.values import Column
from viewer.dataset.dataset import ShardSet
from viewer.dataset.record import key_of
from viewer.table import provider
from viewer.table.lasting_name import digest_of, lasting_path
from viewer.table.saved import deep_findings
from viewer.tasks.query.errors import QueryError
from viewer.tasks.query.select import result_table
from viewer.tasks.query.values import values_at

PROBLEMS = "SELECT _record AS r, _problems AS p FROM records WHERE len(_problems) > 0"
SHALLOW, DEEP = [{"r": 1, "p": ["checksum"]}], [{"r": 3, "p": ["image"]}]


@pytest.fixture
def photos(tmp_path):
    images = [jpeg(picture(16 + n, 16)) for n in range(8)]
    images[3] = images[3][:-40]
    records = (example({"image": one, "label": n}) for n, one in enumerate(images))
    write_tfrecord(path := tmp_path / "a.tfrecord", records, damaged=[1])
    return path


def rows(query, *arguments):
    result = recordscope("sql", query, *arguments)
    assert result.status < 2, result.err
    return result.rows


def test_problems_hold_deep_findings_once_they_are_known(photos):
    assert rows(PROBLEMS, photos) == SHALLOW
    assert rows("SELECT _problems AS p FROM records LIMIT 1", photos) == [{"p": []}]
    assert rows(PROBLEMS, photos, "--deep") == SHALLOW + DEEP
    assert rows(PROBLEMS, photos) == SHALLOW + DEEP
    assert len(recordscope("check", photos, "--json").json["findings"]) == 1


@pytest.mark.parametrize("change", ["checks", "choices", "sidecar", "damage"])
def test_saved_findings_hold_only_for_what_they_were_made_with(
    photos, monkeypatch, change, private_folders
):
    recordscope("check", photos, "--deep")
    assert rows(PROBLEMS, photos) == SHALLOW + DEEP
    if change == "checks":
        monkeypatch.setattr(deep_findings, "checks_version", lambda: "other")
    elif change == "choices":
        Choices(ShardSet([photos]), []).set_view("image", View("bytes"))
    elif change == "sidecar":
        (photos.parent / "features.json").write_text("{}")
    else:
        (saved,) = private_folders.rglob("*.findings")
        saved.write_bytes(saved.read_bytes().replace(b'"image"', b'"imagf"'))
    assert rows(PROBLEMS, photos) == SHALLOW


def test_every_row_of_a_cut_array_has_its_problem(tmp_path):
    np.save(path := tmp_path / "a.npy", np.arange(8))
    path.write_bytes(path.read_bytes()[:-12])
    assert rows(PROBLEMS, path) == [{"r": 6, "p": ["truncated"]}]


def test_a_star_leaves_added_columns_out(photos):
    plain = list(rows("SELECT * FROM records", photos)[0])
    assert "_problems" not in plain
    condition = "FROM records WHERE len(_problems) = 0 AND image_width(image) > 0"
    assert list(rows(f"SELECT * {condition}", photos)[0]) == plain
    assert list(rows(f"SELECT *, _problems {condition}", photos)[0]) == [*plain, "_problems"]


@pytest.mark.parametrize("before", [0, 200])
def test_a_stored_feature_of_the_same_name_wins(tmp_path, before):
    records = [example({"pad": b"\xff" * 10_000})] * before + [example({"_problems": 7})]
    write_tfrecord(path := tmp_path / "a.tfrecord", records)
    for _ in range(2):
        assert rows("SELECT sum(_problems) AS p FROM records", path) == [{"p": 7}]


def test_calls_keep_their_names_and_work_in_any_place(photos):
    query = (
        "SELECT max(IMAGE_WIDTH(image)), image_format(image) FROM records GROUP BY ALL ORDER BY 1"
    )
    assert rows(query, photos)[0] == {"max(image_width(image))": 23, "image_format(image)": "JPEG"}
    for query in (
        "SELECT image_width(label) AS w FROM (SELECT image AS label FROM records)",
        "SELECT list_transform([image], lambda label: image_width(label))[1] AS w FROM records",
        "SELECT image_width(image) AS w FROM records GROUP BY image ORDER BY 1",
    ):
        assert rows(query, photos)[0] == {"w": 16}


def test_a_call_on_a_list_gives_a_list(tmp_path):
    write_tfrecord(path := tmp_path / "a.tfrecord", [example({"f": [b"x", jpeg(picture(9, 8))]})])
    assert rows("SELECT image_width(f) AS w FROM records", path) == [{"w": [None, 9]}]


@pytest.mark.parametrize(
    ("condition", "said"),
    [
        ("image_width(imag) > 1", 'no feature called "imag". Did you mean "image"?'),
        ("image_width(label) > 1", 'image_width takes bytes, but "label" holds int64.'),
        ("image = 'é'", '"image" holds bytes'),
        ("image LIKE 'a%'", "LIKE cannot be given bytes and text."),
        ("image = 3", "mixes a whole number with bytes"),
        ("label = 'x'", "The text 'x' is used as a whole number"),
        ("_file > 3", "mixes text with a whole number"),
        ("abs(label + 9223372036854775807) > 0", "too large"),
        ("count(*) > 1", "needs a query of its own"),
        ("flor(label) = 1", 'There is no function called flor. Did you mean "floor"?'),
    ],
)
def test_mistakes_are_told_in_plain_words(photos, condition, said):
    result = recordscope("cat", photos, "--where", condition)
    assert result.status == 2 and said in result.err
    assert not any(word in result.err for word in ("Error", "BLOB", "VARCHAR", "INT"))


class Nested(provider.Provider):
    """[[label, NULL], []] for each record."""

    names, needs, typed = frozenset(["nested"]), frozenset(["label"]), False

    def columns(self, chunk, pick):
        (label,) = chunk.features["label"]
        count = len(label.rows)
        pairs = 2 * np.arange(count + 1)
        levels, valid = (pairs, np.repeat(pairs, 2)[1:]), np.tile([True, False], count)
        return {"Nested": [Column(label.rows, pairs, label.values.repeat(2), None, levels, valid)]}


def test_a_provider_gives_nested_lists_with_nulls(photos, monkeypatch):
    module = SimpleNamespace(providers=lambda dataset, names: [Nested()])
    monkeypatch.setitem(sys.modules, "nesting", module)
    monkeypatch.setitem(provider._MODULES, "nesting", lambda _, name: name == "nested")
    found = rows("SELECT nested AS n FROM records LIMIT 3", photos)
    assert [row["n"] for row in found] == [[[0, None], []], None, [[2, None], []]]
    assert values_at(ShardSet([photos]), "nested", [2, 5])[5] == [[5, None], []]


class Halves(provider.Provider):
    """Half of the label, as a whole number where it is one."""

    names, needs, typed, one_number_type = frozenset(["half"]), frozenset(["label"]), False, True

    def columns(self, chunk, pick):
        (label,) = chunk.features["label"]
        odd = label.values % 2 == 1
        parts = ((~odd, label.values // 2), (odd, label.values / 2))
        return {"half": [Column(label.rows[m], np.arange(m.sum() + 1), v[m]) for m, v in parts]}


def test_whole_and_fractional_numbers_can_make_one_column(photos, monkeypatch):
    module = SimpleNamespace(providers=lambda dataset, names: [Halves()])
    monkeypatch.setitem(sys.modules, "halving", module)
    monkeypatch.setitem(provider._MODULES, "halving", lambda _, name: name == "half")
    assert [row["half"] for row in rows("SELECT half FROM records LIMIT 5", photos)] == [
        0,
        None,
        1,
        1.5,
        2,
    ]


def test_an_expression_has_values_for_chosen_records(photos):
    dataset = ShardSet([photos])
    assert values_at(dataset, "image_width(image) + label", [5, 1, 0]) == {0: 16, 1: None, 5: 26}
    assert values_at(dataset, "_record * 2", [4]) == {4: 8}
    for wrong in ("max(label)", "row_number() OVER ()", "1 FROM records", "labl"):
        with pytest.raises(QueryError):
            values_at(dataset, wrong, [0])


def test_a_result_table_is_bounded_and_leads_to_records(photos):
    write_tfrecord(other := photos.with_name("b.tfrecord"), [example({"label": 9})])
    query = "SELECT label, _record FROM records ORDER BY label DESC"
    table = result_table(ShardSet([photos, other]), query, most_rows=2)
    assert (table.rows, table.keys, table.more) == ([(9, 8), (7, 7)], [key_of(1, 0), 7], True)


def test_a_lasting_name_does_not_depend_on_the_other_files(tmp_path, monkeypatch):
    write_tfrecord(tmp_path / "a-0.tfrecord", [example({"label": 0})])
    write_tfrecord(tmp_path / "a-1.tfrecord", [example({"label": 1}), example({"label": 0})])
    monkeypatch.chdir(tmp_path)
    together, alone = ShardSet([tmp_path]), ShardSet(["a-1.tfrecord"])
    names, own = (
        [(lasting_path(one.shards[r.shard]), r.row, digest_of(r)) for _, r in one.records()]
        for one in (together, alone)
    )
    assert names[1:] == own
    assert names[0][2] == names[2][2] != names[1][2] and names[2][1] == 1


def test_the_digest_of_array_rows_follows_their_values(tmp_path):
    def digests(**arrays):
        np.savez(path := tmp_path / f"{len(list(tmp_path.iterdir()))}.npz", **arrays)
        dataset = ShardSet([path])
        return [digest_of(record) for _, record in dataset.records()]

    first, second = digests(x=np.array([[1, 2], [1, 3]], "<i4"), y=["a", "a"])
    assert digests(y=["a", "bb"], x=np.array([[1, 3], [1, 2]], ">i4"))[0] == second != first
    assert digests(x=np.array([[[1], [2]]], "<i4"), y=["a"]) != [first]


def test_rows_that_hold_nothing_cannot_hang_a_pass(tmp_path):
    np.save(path := tmp_path / "a.npy", np.empty((1 << 39, 0), np.uint8))
    result = recordscope("stats", path, "--json")
    assert json.loads(result.out)["records"] == 0 and "rows that hold nothing" in result.err
