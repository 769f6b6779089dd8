import pytest

from tests.support import example, feature, field, sequence_example, tensor_proto
from viewer.core.batch import Batch, Frame
from viewer.core.errors import DecodeError
from viewer.formats.protobuf.example import Example, ExampleList, SequenceExample


def entry(key, value):
    return field(1, field(1, field(1, key) + field(2, value)))


def test_the_documented_encoding():
    encoded = bytes.fromhex("0a16 0a14 0a0161 120f 1a0d 0a0b 01 ffffffffffffffffff01")
    assert Example().decode(encoded)["a"].tolist() == [1, -1]
    assert Example().encode({"a": Example().decode(encoded)["a"]}) == encoded


@pytest.mark.parametrize(
    ("payload", "values"),
    [
        (entry("a", field(3, field(1, 5) + field(1, b"\x06\x07"))), [5, 6, 7]),
        (entry("a", feature(1)) + entry("a", feature(2)), [2]),
        (entry("a", feature(1) + feature(2)), [1, 2]),
        (entry("a", feature("x") + feature(2)), [2]),
        (field(1, field(1, field(2, feature(3)) + field(1, "a"))), [3]),
        (entry("a", b""), []),
    ],
    ids=["runs", "repeated key", "same kind twice", "two kinds", "value first", "no kind"],
)
def test_it_follows_the_protobuf_library(payload, values):
    assert list(Example().decode(payload)["a"]) == values


def test_one_bad_feature_spoils_no_other():
    features = Example().decode(entry("bad", field(2, field(1, b"abc"))) + example({"good": 1}))
    assert features["good"].tolist() == [1]
    with pytest.raises(DecodeError):
        features["bad"]


@pytest.mark.parametrize(("spoiled", "kept"), [(1, "abc"), (15, "a"), (17, "ac")])
def test_whole_entries_of_a_spoiled_record_are_salvaged(spoiled, kept):
    payload = bytearray(example({"a": 1, "b": 2, "c": 3}))
    payload[spoiled] = 0x7F
    with pytest.raises(DecodeError) as raised:
        Example().decode(bytes(payload))
    salvaged = {name: value.tolist() for name, value in raised.value.salvaged.items()}
    assert salvaged == {name: ["abc".index(name) + 1] for name in kept}


def test_spans_cover_the_entries_before_a_fault():
    payload = field(1, field(1, field(1, "id") + field(2, feature(1))) + b"\x0a\x7f")
    assert [(span.role, span.feature) for span in Example().spans(payload)] == [
        ("key", "id"),
        ("value", "id"),
    ]


def test_a_list_named_like_a_feature_gives_way():
    features = SequenceExample().decode(sequence_example({"a": 1}, {"a": [[2], [3, 4]]}))
    assert features["sequences/a"].key == "a"
    assert [step.tolist() for step in features["sequences/a"]] == [[2], [3, 4]]


def test_relatives_are_told_apart():
    one = example({"a": 1})
    samples = {
        "example": one,
        "sequence-example": sequence_example({}, {"a": [[1]]}),
        "example-list": field(1, one) * 2 + field(2, one),
    }
    plugins = [Example(), SequenceExample(), ExampleList()]
    for name, sample in samples.items():
        assert max(plugins, key=lambda plugin: plugin.score([sample])).name == name
    assert not any(plugin.score([tensor_proto([1.5])]) for plugin in plugins)
    assert sorted(ExampleList().decode(samples["example-list"])) == ["context/a", "examples/a"]


@pytest.mark.parametrize(
    "payload",
    [
        example({"a": 6}) + field(3, "hi"),
        field(900, 1.5) + example({"a": 6}),
        example({"a": 6}) + field(2, 5),
        entry("a", feature(6) + field(4, "hi")),
    ],
)
def test_an_unknown_field_is_skipped(payload):
    assert Example().score([payload]) > SequenceExample().score([payload])
    assert Example().decode(payload)["a"].tolist() == [6]
    (batch,) = Batch.gather([Frame(0, 1, payload)])
    assert Example().columns(batch)["a"][0].values.tolist() == [6]


def test_unknown_fields_alone_are_no_example():
    with pytest.raises(DecodeError):
        Example().decode(field(3, "hi"))
