"""Payloads other than Example, as the protobuf library writes them, and how all are told apart."""

import random
from contextlib import suppress

import numpy as np
import pytest
from google.protobuf import empty_pb2, unknown_fields
from google.protobuf.message import DecodeError as LibraryError

from tests import support
from tests.formats.protos import serialized
from tests.support import example, field, sequence_example, tensor_proto, varint
from tests.support.damage import damaged
from viewer.core.errors import DecodeError
from viewer.core.limits import MAX_NESTING
from viewer.core.plugins import registry
from viewer.formats.protobuf import wire
from viewer.tasks.export.json_lines import plain_value

PNG, JPEG = support.png(support.picture(4, 4)), support.jpeg(support.picture(8, 8))
PLAIN = example({"a": [1, -1], "b": "text"})


def decoded(name, payload):
    return registry.named(registry.payloads(), name).decode(payload)


def plain(name, payload):
    return {key: plain_value(value) for key, value in decoded(name, payload).items()}


def shaped(dtype, shape, **values):
    return {"dtype": dtype, "shape": {"dim": [{"size": size} for size in shape]}, **values}


def tensor(dtype, shape, **values):
    return decoded("tensor", serialized("Tensor", **shaped(dtype, shape, **values)))["tensor"]


def event(**value):
    return serialized("Event", wall_time=1.7e9, summary={"values": [{"tag": "t", **value}]})


def sagemaker(**held):
    return serialized("Record", features=[{"key": "values", "value": held}])


SAMPLES = {
    "example": PLAIN,
    "sequence-example": sequence_example({"a": 1}, {"s": [[0.5], [1.5]]}),
    "example-list": field(1, PLAIN) + field(1, PLAIN) + field(2, PLAIN),
    "event": event(simple=0.5),
    "tensor": tensor_proto(np.eye(2)),
    "mxnet-image": support.mxnet_image([1, 2], JPEG),
    "sagemaker": sagemaker(floats={"values": [1, 2]}),
    "protobuf": field(1, 7) + field(2, "name") + field(3, field(1, 1.5)),
    "text": "Plain text,\tin 東京\r\n".encode(),
    "bytes": JPEG,
}


def detected(samples):
    return registry.best(registry.payloads(), lambda plugin: plugin.score(samples))[0].name


@pytest.mark.parametrize("name", SAMPLES)
def test_the_payload_is_what_most_records_are(name):
    assert detected([SAMPLES[name]]) == name
    assert detected([b"\xff\xfe odd", b"", SAMPLES[name], SAMPLES[name]]) == name
    assert detected([SAMPLES[name], b"\xff", b"\xff"]) == "bytes"


def test_events_without_times_go_by_their_version():
    untimed = serialized("Event", step=1, summary={"values": [{"tag": "t", "simple": 1}]})
    assert (
        detected([serialized("Event", file_version="brain.Event:2"), untimed, untimed]) == "event"
    )
    assert detected([untimed]) == "protobuf"


def test_raw_integers_are_no_mxnet_labels():
    assert detected([np.arange(1, 8, dtype="<i4").tobytes()]) == "bytes"
    assert detected([support.mxnet_image([1, 2])]) == "mxnet-image"


def test_text_that_also_parses_as_protobuf_is_text():
    assert len(list(wire.fields(b"hi"))) == 1 and detected([b"hi"]) == "text"


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_payload_decodes_or_says_why(name):
    chance, plugin, readable = random.Random(0), registry.named(registry.payloads(), name), 0
    for _ in range(300):
        payload = damaged(chance, SAMPLES[name], most=2)
        assert 0 <= plugin.score([payload]) <= 1
        assert all(0 <= span.start <= span.end <= len(payload) for span in plugin.spans(payload))
        with suppress(DecodeError):
            dict(plugin.decode(payload))
            readable += 1
    assert readable


def test_fields_are_those_that_the_library_finds():
    chance, compared = random.Random(0), 0
    message = field(1, -5) + field(300, "text") + field(2, 0.5) + b"\x1d1234" + field(1, 2**40)
    for _ in range(2000):
        data = damaged(chance, message, most=1)
        try:
            theirs = list(unknown_fields.UnknownFieldSet(empty_pb2.Empty.FromString(data)))
        except LibraryError:
            theirs = None
        try:
            ours = list(wire.fields(data))
        except DecodeError:
            assert theirs is None or any(one.wire_type == 3 for one in theirs)  # a group
            continue
        for mine, other in zip(ours, theirs, strict=True):
            assert (mine.number, mine.wire) == (other.field_number, other.wire_type)
            if mine.wire == wire.VARINT:
                assert wire.integer(data, mine) % 2**64 == other.data
            elif mine.wire == wire.DELIMITED:
                assert wire.blob(data, mine) == other.data
            compared += 1
    assert compared > 1000


@pytest.mark.parametrize("count", [3, 500])
def test_integers_of_every_length(count):
    chance = random.Random(count)
    numbers = [
        chance.getrandbits(chance.randint(1, 63)) * chance.choice([1, -1]) for _ in range(count)
    ]
    assert tensor(9, [count], longs=numbers).tolist() == numbers


@pytest.mark.parametrize(
    "dtype", ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?", "c8", "c16"]
)
@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
def test_serialized_tensors(dtype, shape):
    array = np.arange(np.prod(shape, dtype=int)).astype(dtype).reshape(shape)
    value = decoded("tensor", tensor_proto(array))["tensor"]
    assert value.dtype == array.dtype and np.array_equal(value, array)


@pytest.mark.parametrize(
    ("dtype", "values", "expected"),
    [
        (1, {"floats": [1.5, 2]}, [1.5, 2, 2]),
        (1, {}, [0, 0, 0]),
        (2, {"doubles": [0.1]}, [0.1] * 3),
        (6, {"ints": [-128, 127, 0]}, [-128, 127, 0]),
        (8, {"complexes": [1, 2, 3, 4]}, [1 + 2j, 3 + 4j, 3 + 4j]),
        (10, {"bools": [True, False]}, [True, False, False]),
        (14, {"halves": [0x3FC0, 0xC000]}, [1.5, -2, -2]),
        (19, {"halves": [0x3C00]}, [1, 1, 1]),
        (23, {"ulongs": [2**64 - 1]}, [2**64 - 1] * 3),
        (24, {"float8": b"\x3c\x7b\xfc"}, [1, 57344, -np.inf]),
        (25, {"content": b"\x38\x7e\x81"}, [1, 448, -(2**-9)]),
        (29, {"content": b"\x07\x0f\x08"}, [7, -1, -8]),
        (33, {"content": b"\x02\x0f\x01"}, [1, -6, 0.5]),
        (7, {"strings": [b"a\0", b""]}, [b"a\0", b"", b""]),
        (7, {"content": b"\1\0\2abc"}, [b"a", b"", b"bc"]),
    ],
)
def test_tensors_with_value_fields_and_odd_types(dtype, values, expected):
    assert list(tensor(dtype, [3], **values)) == expected


@pytest.mark.parametrize(
    ("dtype", "shape", "values", "reason"),
    [
        (1, [2], {"content": bytes(7)}, "do not fill"),
        (1, [1], {"floats": [1, 2]}, "overfill"),
        (1, [-1], {}, "no definite shape"),
        (1, [2**20, 2**20], {}, "limit"),
        (18, [2**27], {"wide_complexes": [1, 2, 3, 4]}, "limit"),
        (21, [], {}, "not shown"),
    ],
)
def test_tensors_that_make_no_sense_are_refused(dtype, shape, values, reason):
    with pytest.raises(DecodeError, match=reason):
        tensor(dtype, shape, **values)


def test_old_and_new_summaries_give_the_same():
    buckets = np.array([[0.5, 1, 2], [1, 3, 4]])
    old_histogram = {"min": 0.5, "max": 3, "limits": [1, 1e308], "counts": [2, 4]}
    for old, new in (
        ({"simple": 0.25}, shaped(1, [], floats=[0.25])),
        ({"image": {"encoded": PNG}}, shaped(7, [3], strings=[b"4", b"4", PNG])),
        ({"audio": {"encoded": b"RIFF1"}}, shaped(7, [1, 2], strings=[b"RIFF1", b"label"])),
        ({"histogram": old_histogram}, shaped(2, [2, 3], content=buckets.tobytes())),
    ):
        values = plain("event", event(**old))
        assert values == plain("event", event(tensor=new))
        assert values.pop("summary/t") and values == {"step": [0], "wall_time": [1.7e9]}


def test_sagemaker_dense_sparse_and_bytes():
    sparse = sagemaker(floats={"values": [0.5], "keys": [7], "shape": [9]})
    assert plain("sagemaker", sparse) == {
        "features/values": [0.5],
        "features/values/keys": [7],
        "features/values/shape": [9],
    }
    zeros = {"features/values": [], "features/values/shape": [9]}
    assert plain("sagemaker", sagemaker(floats={"shape": [9]})) == zeros
    label = [{"key": "y", "value": {"ints": {"values": [-3]}}}]
    blobs = [{"key": "x", "value": {"blobs": {"values": [b"a"]}}}]
    record = serialized("Record", features=blobs, label=label, uid="u")
    assert plain("sagemaker", record) == {"features/x": ["a"], "label/y": [-3], "uid": ["u"]}


def test_mxnet_labels_ids_and_bodies():
    one = plain("mxnet-image", support.mxnet_image(3, b"body", id=2**64 - 1, id2=5))
    assert one == {"label": [3], "id": 2**64 - 1, "id2": 5, "image": ["body"]}
    several = plain("mxnet-image", support.mxnet_image([1, 9]))
    assert (several["label"], several["image"]) == ([1, 9], [])
    with pytest.raises(DecodeError, match="2 labels"):
        decoded("mxnet-image", support.mxnet_image([1, 9])[:-1])


def test_an_unknown_protobuf_is_a_tree_of_numbered_fields():
    parts = b"".join(field(3, field(1, number) + field(2, "hi")) for number in (1, 2))
    values = plain("protobuf", field(1, -1) + field(2, 0.5) + parts + field(4, b"\xff"))
    assert values == {
        "1": [-1],
        "2": [0.5],
        "3/1": [1, 2],
        "3/2": ["hi", "hi"],
        "4": [{"base64": "/w=="}],
    }


def test_nesting_past_the_limit_stays_bytes():
    payload = field(1, 1)
    for _ in range(2000):
        payload = b"\x0a" + varint(len(payload)) + payload
    ((name, value),) = decoded("protobuf", payload).items()
    assert name.count("/") == MAX_NESTING and payload.endswith(value[0])
