import random
import sys

import numpy as np
import pytest
from google.protobuf import descriptor_pb2

import viewer
from tests.support import example, field, jpeg, recordscope, write_recordio, write_tfrecord
from tests.support.schemas import trip, write_schema
from viewer.content.proto.files import read_schema
from viewer.core import extras
from viewer.formats.protobuf import described


@pytest.fixture(scope="module")
def proto(tmp_path_factory):
    return write_schema(tmp_path_factory.mktemp("schema"))


@pytest.fixture(scope="module")
def descriptors(proto):
    (path := proto.with_name("trip.desc")).write_bytes(read_schema(str(proto)).descriptors)
    return path


@pytest.fixture
def trips(tmp_path):
    return write_tfrecord(tmp_path / "trips.tfrecord", [trip(number) for number in range(10)])


SECOND = {
    "name": "trip 1",
    "legs/mode": ["BUS", "WALK"],
    "legs/points/x": [[0.0, 1.0, 2.0], [0.0]],
    "legs/points/y": [[0.0, 1.0, 4.0], [-1.0]],
    "legs/points/[geo.floor]": [[0, 0, 0], [4]],
    "fares": [0.5, 1.0],
    "counts/key": ["bags"],
    "counts/value": [1],
    "paid": "card",
    "coins": 0,
    "card": "visa",
    "note/text": "hi",
    "note/replies": ['{"text":"ho"}'],
    "start/seconds": 0,
    "start/nanos": 0,
}


def test_sql_cat_and_python_give_the_fields_by_name(trips, proto):
    result = recordscope("sql", "FROM records WHERE _record = 1", trips, "--proto", proto)
    assert "as geo.Trip" in result.err
    assert {name: result.rows[0][name] for name in SECOND} == SECOND
    assert "_unknown" not in result.rows[0]
    assert recordscope("cat", trips, "--proto", proto).rows[1]["features"] == SECOND | {
        "photo": [""]
    }
    dataset = viewer.open(trips, proto=proto, message="Trip")
    assert [
        one.number for one in dataset.where("\"note/replies/text\"[1] = 'ho' AND coins > 0")
    ] == [0, 2, 4, 6, 8]
    assert np.array_equal(dataset[1]["legs/points/y"][0], [0, 1, 4])


@pytest.mark.parametrize("write", [write_tfrecord, write_recordio])
def test_unknown_fields_and_bad_records_are_seen(tmp_path, descriptors, write):
    records = [trip(number) for number in range(12)]
    records[9] = trip(9, field(50, "new") + field(2, field(1, 7) + field(9, 300)))
    records[10] = records[10][:-1]
    path = write(tmp_path / "a.data", records)
    query = 'SELECT _unknown AS u, "legs/mode"[3] AS m, name FROM records WHERE _record > 8'
    assert recordscope("sql", query, path, "--proto", descriptors).rows == [
        {"u": ['50: "new"', "legs[2]/9: 300"], "m": "7", "name": "trip 9"},
        {"u": None, "m": None, "name": None},
        {"u": None, "m": None, "name": "trip 11"},
    ]
    found = recordscope("check", path, "--deep", "--json", "--proto", descriptors).json["findings"]
    assert [(one["kind"], one["record"]) for one in found] == [("payload", 10)]


def test_a_filter_builds_only_its_own_columns(trips, descriptors, monkeypatch):
    built, real = set(), described._ParsedBatch.column

    def column(self, leaf):
        built.add(leaf.fields[-1].name)
        return real(self, leaf)

    monkeypatch.setattr(described._ParsedBatch, "column", column)
    query = "SELECT count(*) AS n FROM records WHERE coins = 3"
    assert recordscope("sql", query, trips, "--proto", descriptors).rows == [{"n": 5}]
    assert built == {"coins"}


def test_a_schema_reads_one_features_bytes(tmp_path, descriptors):
    photos = [jpeg(), jpeg(), jpeg()[:700]]
    records = [example({"id": n, "trip": trip(n, field(9, one))}) for n, one in enumerate(photos)]
    records.append(example({"id": 3, "trip": trip(3)[:-1]}))
    path = write_tfrecord(tmp_path / "a.tfrecord", records)
    options = (path, "--proto", descriptors, "--proto-feature", "trip")
    query = 'SELECT id, "trip/legs/points/x" AS x FROM records WHERE "trip/paid" = \'card\''
    assert recordscope("sql", query, *options).rows == [{"id": 1, "x": SECOND["legs/points/x"]}]
    found = recordscope("check", *options, "--deep", "--json").json["findings"]
    assert {one["record"]: one["feature"] for one in found} == {2: "trip/photo", 3: "trip"}
    assert recordscope("get", path, 0, "trip/photo", "-o", tmp_path / "p", *options[1:]).status == 0
    assert (tmp_path / "p").read_bytes() == photos[0]


def test_a_schema_that_does_not_fit_says_so(tmp_path, trips, descriptors):
    def refusal(path, *options):
        result = recordscope("cat", path, "--proto", descriptors, *options)
        assert (result.status, result.out) == (2, "")
        return result.err

    assert "geo.Point does not fit the records, but geo.Trip does" in refusal(
        trips, "--message", "Point"
    )
    assert "no message called Trap. It has geo.Trip" in refusal(trips, "--message", "Trap")
    other = write_tfrecord(tmp_path / "b.tfrecord", [field(77, "something else")])
    assert "does not fit the records" in refusal(other)
    assert "no feature 'nope'" in refusal(trips, "--proto-feature", "nope")
    partly = recordscope("cat", trips, "--proto", descriptors, "--message", "Note")
    assert "does not fit all of the records" in partly.err


def test_imports_are_found_or_named(tmp_path, trips, proto, descriptors):
    (alone := tmp_path / "my trip.proto").write_bytes(b"\xef\xbb\xbf" + proto.read_bytes())
    result = recordscope("cat", trips, "--proto", alone)
    assert result.status == 2
    assert "imports geo/point.proto, which is in no folder above" in result.err
    for folder in (proto.parent.parent, proto.parent):
        assert recordscope("cat", trips, "--proto", alone, "--proto-path", folder).status == 0
    alone.write_text('syntax = "proto3";\nmessage A { Nope b = 1; }')
    told = recordscope("cat", trips, "--proto", alone, process=sys.platform == "win32").err
    assert '2:13: "Nope" is not defined' in told
    files = descriptor_pb2.FileDescriptorSet.FromString(descriptors.read_bytes())
    del files.file[0]
    alone.write_bytes(files.SerializeToString())
    assert "lacks the import geo/point.proto" in recordscope("cat", trips, "--proto", alone).err


def test_only_proto_text_needs_the_extra(trips, proto, descriptors, monkeypatch):
    monkeypatch.setattr(extras, "PROTO", extras.Extra("proto", "", "absent_module"))
    assert 'pip install ".[proto]"' in recordscope("cat", trips, "--proto", proto).err
    assert recordscope("cat", trips, "--proto", descriptors).status == 0


def test_columns_agree_with_records_whatever_is_spoiled(tmp_path, descriptors):
    chance, records = random.Random(1), [trip(number) for number in range(80)]
    for number in range(10, 80):
        spoiled = bytearray(records[number])
        spoiled[chance.randrange(len(spoiled))] = chance.randrange(128)
        records[number] = bytes(spoiled)
    options = (write_tfrecord(tmp_path / "a.tfrecord", records), "--proto", descriptors)
    table, lines = recordscope("sql", "FROM records", *options), recordscope("cat", *options)
    decoded = [pair for pair in zip(table.rows, lines.rows, strict=True) if "error" not in pair[1]]
    assert 30 < len(decoded) < 80
    for row, line in decoded:
        assert {name: row[name] for name in SECOND} == {
            name: line["features"][name] for name in SECOND
        }


def test_an_unset_picture_is_no_finding(tmp_path, descriptors):
    records = [trip(number, field(9, jpeg()) if number else b"") for number in range(4)]
    path = write_tfrecord(tmp_path / "a.tfrecord", records)
    assert not recordscope("check", path, "--deep", "--json", "--proto", descriptors).json[
        "findings"
    ]


@pytest.mark.parametrize(
    "text",
    [
        'syntax = "proto2"; message B { repeated bytes b = 1; } message A { repeated B bs = 1;'
        " optional group G = 2 { required int32 n = 1; } map<int32, B> m = 3; }",
        'edition = "2023"; message B { repeated bytes b = 1; } message G { int32 n = 1; }'
        " message A { repeated B bs = 1; G g = 2 [features.message_encoding = DELIMITED];"
        " map<int32, B> m = 3; }",
    ],
)
def test_groups_editions_and_lists_of_lists_of_bytes_export(tmp_path, text):
    (proto := tmp_path / "a.proto").write_text(text)
    record = field(1, field(1, b"\xff")) + b"\x13" + field(1, 5) + b"\x14" + field(3, field(1, 2))
    path, out = write_tfrecord(tmp_path / "a.tfrecord", [record]), tmp_path / "out.csv"
    assert recordscope("export", path, "--proto", proto, "-o", out).status == 0
    assert out.read_text().splitlines() == [
        "_record,bs/b,g/n,m/key,m/value/b",
        '0,"[[""/w==""]]",5,[2],[[]]',
    ]
