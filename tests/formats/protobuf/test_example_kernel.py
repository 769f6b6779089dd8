"""The column kernel against its interpreted source, record-by-record decoding and protobuf."""

import random
import struct
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

import numpy as np
import pytest

from tests.formats.protos import example_class
from tests.support import example, feature, field, sequence_example, varint
from viewer.core.batch import Frame, batch_of
from viewer.dataset.columns import type_name
from viewer.dataset.tables.record_block import RecordBlock
from viewer.formats.protobuf import example_columns
from viewer.formats.protobuf.example import Example, _is_example

KEYS = ["a", "b", "label", "Label", "", "image/encoded", "東京", "k" * 200]


def random_list(chance, kind):
    runs = []
    for _ in range(chance.choice([0, 1, 1, 1, 2, 3])):
        count = chance.choice([0, 1, 1, 2, 40])
        if kind == 1:
            runs.append(field(1, chance.randbytes(chance.choice([0, 3, 130]))))
        elif kind == 2:
            floats = [struct.pack("<f", chance.random()) for _ in range(count)]
            unpacked = b"".join(b"\x0d" + one for one in floats)
            runs.append(chance.choice([field(1, b"".join(floats)), unpacked]))
        else:
            numbers = [varint(chance.getrandbits(chance.choice([3, 20, 64]))) for _ in range(count)]
            unpacked = b"".join(b"\x08" + one for one in numbers)
            runs.append(chance.choice([field(1, b"".join(numbers)), unpacked]))
    return field(kind, b"".join(runs))


def random_feature(chance, usual):
    kinds = [usual if chance.random() < 0.85 else chance.randint(1, 3) for _ in range(3)]
    return b"".join(random_list(chance, kind) for kind in kinds[: chance.choice([0, 1, 1, 1, 3])])


def random_entry(chance, key, value):
    parts = [field(1, key), field(2, value)]
    return field(1, b"".join(chance.sample(parts, 2 if chance.random() < 0.95 else 1)))


def random_example(chance, lists=False):
    payload = b""
    for _ in range(chance.choice([0, 1, 1, 1, 2])):
        keys = chance.choices(KEYS, k=chance.randrange(6))
        entries = (
            random_entry(chance, key, random_feature(chance, len(key) % 3 + 1)) for key in keys
        )
        payload += field(1, b"".join(entries))
    for key in chance.choices(["steps", "frames", "rgb"], k=2 * lists):
        steps = (random_feature(chance, len(key) % 3 + 1) for _ in range(chance.randrange(4)))
        entry = field(1, key) + field(2, b"".join(field(1, step) for step in steps))
        payload += field(2, field(1, entry))
    return payload


def mutated(chance, payload):
    data = bytearray(payload)
    for _ in range(chance.choice([0, 1, 1, 2])):
        at = chance.randrange(len(data) + 1)
        byte = chance.choice([0, 1, 8, 9, 10, 13, 18, 26, 34, 127, 128, 255, chance.randrange(256)])
        data[at : at + chance.choice([0, 1, 1, 1, 1, 9])] = bytes([byte])
    return bytes(data)


def block_of(payloads):
    return RecordBlock(0, 0, batch_of([Frame(0, 1, one) for one in payloads]), Example())


def by_row(columns):
    """{(name, row): (type, values)}, with floats as their bits so that NaN equals itself."""
    found = {}
    for name, parts in columns.items():
        for column in parts:
            if column.byte_bounds is None:
                items = column.values.view(f"i{column.values.itemsize}").tolist()
            else:
                ends = zip(column.byte_bounds[:-1], column.byte_bounds[1:], strict=True)
                items = [column.values[start:end].tobytes() for start, end in ends]
            assert len(items) == column.bounds[-1] and (np.diff(column.rows) > 0).all()
            for row, start, end in zip(column.rows, column.bounds, column.bounds[1:], strict=False):
                found[name, int(row)] = (type_name(column), items[start:end])
    return found


def agrees(payloads):
    """False if the kernel left the batch to the general way."""
    block = block_of(payloads)
    fast = Example().columns(block.batch)
    if fast is not None:
        general = block.general_columns()
        assert by_row(fast) == by_row(general)
        assert set(fast) == set(general)
    return fast is not None


@pytest.fixture(params=["installed", "interpreted"])
def rounds(request, monkeypatch):
    if request.param == "interpreted":
        source = Path(example_columns.__file__).with_name("example_kernel.py")
        spec = spec_from_file_location("interpreted_kernel", source)
        spec.loader.exec_module(module := module_from_spec(spec))
        assert not module.COMPILED
        monkeypatch.setattr(example_columns, "kernel", module)
    return 300 if example_columns.kernel.COMPILED else 60


def test_generated_records_give_the_columns_of_decoding(rounds):
    for seed in range(rounds):
        chance = random.Random(seed)
        assert agrees([random_example(chance, lists=seed % 2) for _ in range(6)]), seed


def test_mutated_records_give_the_columns_of_decoding(rounds):
    taken = 0
    for seed in range(4 * rounds):
        chance = random.Random(seed)
        taken += agrees([mutated(chance, random_example(chance, seed % 2)) for _ in range(2)])
    assert taken > 2 * rounds


def test_keys_that_differ_in_one_byte_stay_apart(rounds):
    for length in range(1, 14):
        usual = "k" * length
        keys = [usual, *(usual[:at] + "x" + usual[at + 1 :] for at in range(length))]
        block = block_of([example({key: number}) for number, key in enumerate(keys)])
        columns = example_columns.example_columns(block.batch)
        assert {key: columns[key][0].values.tolist() for key in columns} == {
            key: [number] for number, key in enumerate(keys)
        }


def test_mutated_copies_among_records_of_one_layout(rounds):
    chance = random.Random(5)
    usual = example({"id": 2**40, "label": 3, "x": [0.5] * 20, "image/format": "jpeg", "n": -1})
    taken = sum(agrees([usual, mutated(chance, usual), usual]) for _ in range(rounds))
    assert taken > rounds // 2


def test_every_cut_of_a_record_stays_inside_it(rounds):
    payload = sequence_example({"a": [1, -1], "b": ["x", "yz"]}, {"c": [[0.5], [], [1.5, 2.5]]})
    assert agrees([payload[:end] for end in range(len(payload) + 1)])


def test_the_protobuf_library_reads_the_same_values(rounds):
    message = example_class()
    chance = random.Random(1)
    payloads = [random_example(chance) for _ in range(rounds)]
    expected = {}
    for row, payload in enumerate(payloads):
        for name, one in message.FromString(payload).features.feature.items():
            kind = one.WhichOneof("kind") or "bytes"
            values = list(getattr(one, kind).value)
            bits = np.array(values, "f4").view("i4").tolist() if kind == "float32" else values
            expected[name, row] = (kind, bits)
    assert by_row(Example().columns(block_of(payloads).batch)) == expected


def test_tables_grow_for_many_keys_entries_and_values(monkeypatch):
    monkeypatch.setattr(example_columns, "_FIRST_ENTRIES", 2)
    monkeypatch.setattr(example_columns, "_FIRST_VALUES", 2)
    payloads = [example({f"key{n}": n, "ids": range(50), "words": ["w"] * 9}) for n in range(600)]
    assert agrees(payloads)


@pytest.mark.parametrize(
    "payload",
    [
        field(1, field(1, field(1, b"\xff") + field(2, feature(1)))),
        field(1, field(1, field(1, "a") + field(2, feature(1)) + field(2, feature(2)))),
        sequence_example({"a": 1}, {"a": [[2], [3]]}),
    ],
    ids=["key is not UTF-8", "two values in an entry", "a list named like a feature"],
)
def test_oddities_take_the_general_way(payload):
    block = block_of([example({"z": 7}), payload])
    assert Example().columns(block.batch) is None
    assert by_row(block.columns()) == by_row(block.general_columns())
    assert by_row(block.columns())["z", 0] == ("int64", [7])


def test_the_quick_proof_takes_only_what_the_walker_does():
    chance, proved = random.Random(0), 0
    for round in range(600):
        payload = random_example(chance, lists=round % 2)
        payload = mutated(chance, payload) if round % 3 else payload
        if example_columns.all_regular([payload]):
            proved += 1
            assert _is_example(payload)
    assert proved > 20 or not example_columns.kernel.COMPILED
