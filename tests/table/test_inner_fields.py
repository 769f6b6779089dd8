import io
import json
import random
import tarfile

import msgspec
import numpy as np
import pyarrow.parquet as pq
import pytest

from tests.support import example, field, jpeg, png, recordscope, write_tfrecord
from viewer.dataset.dataset import ShardSet
from viewer.table import field_survey, inner_fields
from viewer.table.field_survey import inner_schema
from viewer.tasks.query.json_calls import json_warnings, with_field_columns


def documents(path, docs, encode=json.dumps):
    return write_tfrecord(path, [example({"doc": encode(one)}) for one in docs])


def column(path, expression):
    result = recordscope("sql", f"SELECT {expression} AS v FROM records", path)
    assert result.status == 0, result.err
    return [row["v"] for row in result.rows]


def listed(path):
    schema = inner_schema(ShardSet([path]))
    return {name: known.label for name, known in schema.features.items()}


@pytest.mark.parametrize("encode", [json.dumps, msgspec.msgpack.encode])
def test_fields_keep_their_lists_and_nulls(tmp_path, encode):
    docs = [
        {"Meta": {"ok": True}, "tags": ["a", "é"], "things": [{"box": [1, 2], "id": 1}, {}]},
        {"Meta": {"ok": None}, "tags": [], "things": [{"box": [], "id": 2}]},
        {"things": []},
    ]
    path = documents(tmp_path / "a.tfrecord", docs, encode)
    for _ in range(2):  # the second time they are saved
        assert column(path, '"doc/meta/ok"') == [True, None, None]
        assert column(path, '"doc/tags"') == [["a", "é"], [], None]
        assert column(path, '"doc/things/id"') == [[1, None], [2], None]
        assert column(path, '"doc/things/box"') == [[[1, 2], []], [[]], None]
        assert column(path, 'len("doc/things")') == [2, 1, 0]
        assert column(path, '"doc/Meta"') == ['{"ok":true}', '{"ok":null}', None]
    assert list(recordscope("sql", "FROM records", path).rows[0])[:2] == ["doc", "_record"]
    assert listed(path) == {
        "doc/Meta/ok": "bool",
        "doc/tags": "text",
        "doc/things/box": "int64",
        "doc/things/id": "int64",
    }


def test_a_late_fraction_makes_the_whole_column_a_double(tmp_path):
    documents(tmp_path / "a-0.tfrecord", [{"n": 7}, {"n": 8}])
    documents(tmp_path / "a-1.tfrecord", [{"n": 7.4}, {"n": float("nan"), "late": 1}])
    assert column(tmp_path, 'typeof("doc/n")') == ["DOUBLE"] * 4
    assert column(tmp_path, '"doc/n"') == [7, 8, 7.4, "NaN"]
    assert listed(tmp_path) == {"doc/n": "float64", "doc/late": "int64"}
    figures = recordscope("stats", tmp_path, "--fields", "--json").json["features"]["doc/n"]
    assert (figures["type"], figures["present"], figures["max"]) == ("float64", 4, 8)
    assert list(recordscope("stats", tmp_path, "--json").json["features"]) == ["doc"]
    out = tmp_path / "out" / "n.parquet"
    out.parent.mkdir()
    assert recordscope("export", tmp_path, "--feature", "doc/n", "-o", out).status == 0
    assert pq.read_table(out)["doc/n"].to_pylist()[:3] == [7, 8, 7.4]


def test_values_of_other_types_stand_apart_and_keep_their_digits(tmp_path):
    path = documents(tmp_path / "a.tfrecord", [{"v": 1}, {"v": "x"}, {"v": 2**64 - 1}])
    assert column(path, '"doc/v".uint64') == [None, None, 2**64 - 1]
    assert column(path, '"doc/v".text') == [None, "x", None]


@pytest.mark.parametrize("seed", range(3))
def test_columns_agree_with_a_walk_of_each_document(tmp_path, seed):
    chance = random.Random(seed)

    def inner():
        return {"x": chance.choice([None, 1, 2.5])} if chance.random() < 0.8 else {}

    def outer():
        return {"b": [inner() for _ in range(chance.randrange(3))]}

    docs = [{"a": [outer() for _ in range(chance.randrange(3))]} for _ in range(60)]
    walked = [[[one.get("x") for one in part["b"]] for part in doc["a"]] for doc in docs]
    wanted = [one if any(x for part in one for x in part) else None for one in walked]
    path = documents(tmp_path / "a.tfrecord", docs)
    assert column(path, '"doc/a/b/x"') == wanted
    rows = recordscope("cat", path, "--feature", "doc/a/b/x").rows
    assert [row["features"].get("doc/a/b/x") for row in rows] == wanted


def test_keys_that_are_ids_stay_one_field(tmp_path):
    docs = [{"votes": {f"user{n}": n}, "n": n} for n in range(300)]
    path = documents(tmp_path / "a.tfrecord", docs)
    assert listed(path) == {"doc/votes": "text", "doc/n": "int64"}
    assert column(path, 'sum("doc/votes/user7")') == [7]


def test_saved_fields_are_not_parsed_again_but_large_ones_are_not_saved(tmp_path, monkeypatch):
    path = documents(tmp_path / "a.tfrecord", [{"n": n, "long": "x" * 5000} for n in range(9)])
    assert column(path, 'max("doc/n" + length("doc/long"))') == [5008]
    known, parses = listed(path), []
    real = inner_fields.inner_columns
    for module in (inner_fields, field_survey):
        monkeypatch.setattr(module, "inner_columns", lambda *a: parses.append(1) or real(*a))
    assert (column(path, 'max("doc/n")'), listed(path), parses) == ([8], known, [])
    assert column(path, 'max(length("doc/long"))') == [5000]
    assert parses


def test_nested_examples_and_documents_in_them(tmp_path):
    def inner(n):
        return example({"label": n, "image": png(), "doc": json.dumps({"k": n / 2})})

    records = [example({"one": inner(n), "many": [inner(n), inner(9)]}) for n in range(9)]
    path = write_tfrecord(tmp_path / "a.tfrecord", records)
    assert column(path, '"one/label" + "one/doc/k"') == [1.5 * n for n in range(9)]
    assert column(path, '"many/label"')[2] == [2, 9]
    assert column(path, 'image_width("one/image")') == [64] * 9
    rows = recordscope("cat", path, "--feature", "one/label").rows
    assert rows[8]["features"] == {"one/label": [8]}


def test_a_stored_feature_wins_and_a_misspelt_field_is_named(tmp_path):
    record = example({"doc": '{"score": 1, "size": 2}', "doc/score": 5})
    path = write_tfrecord(tmp_path / "a.tfrecord", [record])
    assert column(path, '"doc/score" * "doc/size"') == [10]
    assert 'Did you mean "doc/size"?' in recordscope("cat", path, "--where", '"doc/sizes" > 1').err


def test_a_json_call_against_a_number_is_warned_of(tmp_path):
    path = documents(tmp_path / "a.tfrecord", [{"a": 7.4}])
    result = recordscope("cat", path, "--where", "json_extract(doc, '$.a') > 7")
    assert 'Use the column "doc/a"' in result.err


@pytest.mark.parametrize(
    ("typed", "mended"),
    [
        ("json_extract(json, '$.a.b') > 7", '"json/a/b" > 7'),
        ("7 <= JSON_EXTRACT(\"a b\",'/c') OR x", '7 <= "a b/c" OR x'),
        ("(json->'a'->>'b') BETWEEN 1 AND 2", '"json/a/b" BETWEEN 1 AND 2'),
        ("json_extract(json, '$.a')::DOUBLE > 7", None),
        ("json->>'a' = 'cat'", None),
        ("t = 'json->''a'' > 7'", None),
    ],
)
def test_the_column_takes_the_place_of_the_call(typed, mended):
    assert with_field_columns(typed) == (mended or typed)
    assert len(json_warnings(typed)) == bool(mended)


@pytest.mark.parametrize(
    ("wrap", "name"),
    [
        (lambda image: example({"image": image}), "inner/image"),
        (lambda image: msgspec.msgpack.encode({"image": image}), "inner/image"),
        (lambda image: field(3, field(2, image)), "inner/3/2"),
    ],
)
def test_the_deep_check_finds_bad_images_inside(tmp_path, wrap, name):
    images = [jpeg()] * 12
    images[4], images[7] = jpeg()[:700], b"<!DOCTYPE html><html>Not found</html>"
    with tarfile.open(path := tmp_path / "a.tar", "w") as tar:
        for number, image in enumerate(images):
            member = tarfile.TarInfo(f"{number}.inner")
            member.size = len(data := wrap(image))
            tar.addfile(member, io.BytesIO(data))
    found = recordscope("check", path, "--deep", "--json").json["findings"]
    assert sorted((one["record"], one["kind"], one["feature"]) for one in found) == [
        (4, "image", name),
        (7, "image", name),
    ]


def test_raw_pixels_in_a_nested_example_take_the_shape_beside_them(tmp_path):
    inner = example({"image_raw": bytes(range(240)), "height": 12, "width": 20, "depth": 1})
    path = write_tfrecord(tmp_path / "a.tfrecord", [example({"inner": inner, "height": 24})])
    assert recordscope("get", path, 0, "inner/image_raw", "-o", tmp_path / "a.npy").status == 0
    assert np.load(tmp_path / "a.npy").shape[:2] == (12, 20)


def test_inner_images_export_to_a_folder(tmp_path):
    records = [example({"inner": example({"image": png()})})] * 2
    path = write_tfrecord(tmp_path / "a.tfrecord", records)
    assert (
        recordscope("export", path, "--feature", "inner/image", "-o", tmp_path / "out").status == 0
    )
    assert [one.read_bytes() for one in (tmp_path / "out").rglob("*.png")] == [png()] * 2


def test_one_odd_document_changes_no_value_of_another(tmp_path):
    docs = ['{"a": {"b": 5}}', '{"a": ' + "[" * 99 + "]" * 99 + "}", '{"a": {"b"']
    path = documents(tmp_path / "a.tfrecord", docs, str)
    result = recordscope("sql", 'SELECT "doc/a/b"::TEXT AS b FROM records', path)
    assert [row["b"] and row["b"].strip("[]") for row in result.rows] == ["5", None, None]
    assert 'Some values of "doc" are not whole JSON' in result.err


def test_csv_keeps_each_type_of_a_mixed_list(tmp_path):
    path, out = documents(tmp_path / "a.tfrecord", [{"a": [1, "x"]}]), tmp_path / "a.csv"
    assert recordscope("export", path, "--feature", "doc/a", "-o", out).status == 0
    assert out.read_text().splitlines()[1] == '0,"[1,null] [null,""x""]"'


@pytest.mark.parametrize("good", [0, 3])
def test_saved_columns_still_warn_of_what_does_not_parse(tmp_path, monkeypatch, good):
    documents(tmp_path / "a-0.tfrecord", ['{"a": 1}'], str)
    documents(tmp_path / "a-1.tfrecord", ['{"a": 1}'] * good + ['{"a": '], str)
    for _ in range(2):
        result = recordscope("sql", 'SELECT sum("doc/a") AS n FROM records', tmp_path)
        assert result.rows == [{"n": good + 1}]
        assert result.err.count('Some values of "doc" are not whole JSON') == 1
        monkeypatch.setattr(inner_fields, "inner_columns", None)  # so the second parses nothing
