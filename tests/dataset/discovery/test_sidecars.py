"""Index files and dataset_info.json against the data."""

import json

import pytest

from tests.support import flipped, recordio, write_recordio, write_tfrecord
from viewer.dataset.dataset import ShardSet

PAYLOADS = [b"12345678"] * 4  # 16 bytes in RecordIO, 24 in TFRecord
MXNET = "0\t0\n1\t16\n2\t32\n3\t48\n"
DALI = "0 24\n24 24\n48 24\n72 24\n"


def findings(*paths):
    dataset = ShardSet(paths)
    dataset.index()
    return [(one.kind, one.message) for _, _, one in dataset.findings()]


@pytest.mark.parametrize(
    "text",
    [
        MXNET,
        "\ufeff" + MXNET.replace("\n", "\r\n"),
        MXNET.replace("\n", "\r"),
        " 9  48 \n\n7 0\n5 32\n1 16",
    ],
    ids=["clean", "BOM and CRLF", "CR", "spaces, any order and keys"],
)
@pytest.mark.parametrize("name", ["a.idx", "A.IDX", "a.rec.idx"])
def test_an_index_as_people_save_it(tmp_path, name, text):
    path = write_recordio(tmp_path / "a.rec", PAYLOADS)
    (tmp_path / name).write_bytes(text.encode())
    assert not findings(path)
    write_recordio(path, PAYLOADS[1:])
    ((kind, message),) = findings(path)
    assert kind == "index" and f"{name} has 1 line past the end" in message and "cut" in message


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (DALI.replace("48 24", "50 24"), "1 line where no record starts, and no line for 1 record"),
        (DALI.replace("48 24", "48 8"), "1 line of the wrong size"),
        (DALI[:11], "no line for 2 records"),
        ("", "no line for 4 records"),
        (DALI + "offset size\n", "is no index: line 5 is not two integers"),
        ("0\n", "is no index"),
        ("0 " + "9" * 30, "is no index"),
    ],
)
@pytest.mark.parametrize("name", ["a.tfindex", "a.tfrecord.idx"])
def test_an_index_that_disagrees_says_how(tmp_path, name, text, says):
    write_tfrecord(tmp_path / "a.tfrecord", PAYLOADS)
    (tmp_path / name).write_text(text)
    ((kind, message),) = findings(tmp_path)
    assert kind == "index" and says in message


def test_an_index_is_not_blamed_for_damage_to_the_data(tmp_path):
    (tmp_path / "a.rec").write_bytes(flipped(flipped(recordio(PAYLOADS), 16), 32))
    (tmp_path / "a.idx").write_text(MXNET)
    assert [kind for kind, _ in findings(tmp_path)] == ["framing"]


@pytest.mark.parametrize("text", [MXNET, DALI])
def test_an_index_between_two_formats_goes_to_its_own(tmp_path, text):
    write_recordio(tmp_path / "a.rec", PAYLOADS)
    write_tfrecord(tmp_path / "a.tfrecord", PAYLOADS)
    (tmp_path / "a.idx").write_text(text)
    assert not findings(tmp_path)
    (tmp_path / "a.idx").write_text(text + "96 96")
    assert len(findings(tmp_path)) == 1


def test_a_long_index_over_many_batches(tmp_path):
    path = write_recordio(tmp_path / "a.rec", [bytes(20)] * 70_000, index=True)
    assert not findings(path)
    index = tmp_path / "a.idx"
    index.write_text(index.read_text().replace(f"\t{28 * 60_000}\n", f"\t{28 * 60_000 + 4}\n"))
    assert "1 line where no record starts" in findings(path)[0][1]


def tfds(folder, lengths, encoding="utf-8", **more):
    splits = [
        {"name": name, "shardLengths": list(map(str, rows)), **more}
        for name, rows in lengths.items()
    ]
    info = json.dumps({"name": "set", "splits": splits}, indent=2).replace("\n", "\r\n")
    (folder / "dataset_info.json").write_bytes(info.encode(encoding))


def shard(folder, number=0, total=1):
    return write_tfrecord(folder / f"set-train.tfrecord-{number:05}-of-{total:05}", PAYLOADS)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_dataset_info_names_splits_and_counts_records(tmp_path, encoding):
    paths = [shard(tmp_path, number, 2) for number in range(2)]
    tfds(tmp_path, {"train": [4, 5]}, encoding)
    assert [one.spec.split for one in ShardSet([tmp_path]).shards] == ["train"] * 2
    ((kind, message),) = findings(tmp_path)
    assert kind == "index" and "5 records, but it has 4" in message
    assert not findings(paths[0]) and findings(paths[1]) == [(kind, message)]


def test_absent_splits_and_shards_are_findings_only_for_a_folder(tmp_path):
    path = write_tfrecord(tmp_path / "train.0", PAYLOADS)
    tfds(tmp_path, {"train": [4, 4], "test": [1]}, filepathTemplate="{SPLIT}.{SHARD_INDEX}")
    (_, fewer), (_, absent) = findings(tmp_path)
    assert "'train' 2 shards, but here it has 1" in fewer and "'test', but none" in absent
    assert not findings(path)


def test_a_missing_shard_of_a_declared_set_is_one_finding(tmp_path):
    shard(tmp_path, 0, 2)
    tfds(tmp_path, {"train": [4, 4]})
    assert [kind for kind, _ in findings(tmp_path)] == ["shard"]


@pytest.mark.parametrize(
    ("alter", "kinds"),
    [
        (lambda data: data[:24] + b"junk" * 5 + data[24:], ["framing"]),
        (lambda data: flipped(data, 15), ["checksum"]),
        (lambda data: b"version https://git-lfs", ["not-a-dataset"]),
        (lambda data: data[:30], ["truncated", "index"]),
        (lambda data: b"", ["empty", "index"]),
    ],
)
def test_dataset_info_is_cited_only_where_records_are_missing(tmp_path, alter, kinds):
    path = shard(tmp_path)
    path.write_bytes(alter(path.read_bytes()))
    tfds(tmp_path, {"train": [4]})
    assert [kind for kind, _ in findings(tmp_path)] == kinds


@pytest.mark.parametrize(
    "text",
    ["{", "[" * 100_000, '{"splits": [3]}', '{"splits": [{"name": "a", "shardLengths": [1e999]}]}'],
    ids=range(4),
)
def test_dataset_info_that_does_not_parse_is_named_and_the_data_opens(tmp_path, text):
    shard(tmp_path)
    (tmp_path / "dataset_info.json").write_text(text)
    ((kind, message),) = findings(tmp_path)
    assert kind == "index" and "dataset_info.json cannot be read" in message


def test_hugging_faces_file_of_the_same_name_is_left_alone(tmp_path):
    shard(tmp_path)
    (tmp_path / "dataset_info.json").write_text('{"splits": {"train": {"num_examples": 9}}}')
    assert not findings(tmp_path)
