import gzip
import io
import pickle
import random
import tarfile

import pytest

import viewer
from tests.support import flipped, jpeg, recordscope, write_tfrecord
from viewer.core import batch
from viewer.core.source import MemorySource
from viewer.formats.webdataset import samples
from viewer.formats.webdataset.container import WebDataset
from viewer.formats.webdataset.tar import parse_any_header, parse_header

SAMPLE = 2048  # two members of one header and one data block each


def tar(members, format=tarfile.USTAR_FORMAT):
    """A member without data is a folder."""
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w", format=format) as archive:
        for name, data in members:
            header = tarfile.TarInfo(name)
            header.size, header.mtime = len(data or b""), 1.5 if format == tarfile.PAX_FORMAT else 1
            header.type = tarfile.DIRTYPE if data is None else tarfile.REGTYPE
            archive.addfile(header, io.BytesIO(data or b""))
    return out.getvalue()


def numbered(count, first=0, **options):
    pairs = [
        [(f"{n:04}.cls", b"%d" % n), (f"{n:04}.txt", b"text %d" % n)]
        for n in range(first, first + count)
    ]
    return tar([member for pair in pairs for member in pair], **options)


@pytest.fixture
def saved(tmp_path):
    def save(data, name="data.tar"):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return save


def features(path):
    return [row["features"] for row in recordscope("cat", path).rows]


def verdict(path):
    """The classes of the intact samples, and each finding's kind and record."""
    intact = [row for row in recordscope("cat", path).rows if row["status"] == "ok"]
    findings = recordscope("check", path, "--json").json["findings"]
    return [row["features"]["cls"][0] for row in intact], [
        (f["kind"], f["record"]) for f in findings
    ]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("format", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_samples_are_rows_whatever_the_name_of_the_file(saved, format, pack):
    path = saved(pack(numbered(3, format=format)), "shard")
    assert features(path)[2] == {"__key__": ["0002"], "cls": [2], "txt": ["text 2"]}
    report = recordscope("check", path, "--json").json
    assert (report["intact"], report["findings"]) == (3, [])
    assert (report["files"][0]["format"], report["files"][0]["payload"]) == ("webdataset", None)


def test_members_are_grouped_as_the_library_groups_them(saved):
    members = [
        ("d.x", None),
        ("d.x/._a.png", b"a Mac's metadata"),
        ("d.x/a.Seg.PNG", b"1"),
        ("README", b"no extension"),
        ("d.x/a.json", b"2"),
        ("__meta__/b.json", b"skipped"),
        ("b.json", b"3"),
        ("d.x/a.json", b"4"),
    ]
    assert features(saved(tar(members))) == [
        {"__key__": ["d.x/a"], "seg.png": ["1"], "json": ["2"]},
        {"__key__": ["b"], "json": ["3"]},
        {"__key__": ["d.x/a"], "json": ["4"]},
    ]


@pytest.mark.parametrize("format", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_long_names_are_kept(saved, format):
    key = "größe/" + "x" * 300
    assert features(saved(tar([(f"{key}.txt", b"")], format))) == [{"__key__": [key], "txt": [""]}]


def test_values_are_decoded_by_their_endings_but_never_unpickled(saved):
    members = {
        "a.cls": b" -7\r\n",
        "a.id": b"n0144",
        "a.index.gz": gzip.compress(b"12"),
        "a.txt.gz": gzip.compress(b"one ") + gzip.compress(b"two"),
        "a.pkl": pickle.dumps({"a": 1}),
        "a.bad.gz": b"no gzip",
    }
    record = viewer.open(saved(tar(members.items())))[0]
    assert (record["cls"].tolist(), record["index.gz"].tolist()) == ([-7], [12])
    assert (record["id"], record["txt.gz"]) == ([b"n0144"], [b"one two"])
    assert record["pkl"] == [members["a.pkl"]]
    with pytest.raises(viewer.DecodeError, match="does not decompress"):
        record["bad.gz"]


def test_limits_are_named(saved, monkeypatch):
    monkeypatch.setattr(samples, "MAX_RECORD_BYTES", 4096)
    monkeypatch.setattr(samples, "MAX_INFLATED_BYTES", 100)
    members = [("a.bin", bytes(5000)), ("b.cls", b"1"), ("b.gz", gzip.compress(bytes(101)))]
    dataset = viewer.open(saved(tar(members)))
    assert [(one.kind, one.row) for _, one in dataset.findings()] == [("unsupported", 0)]
    with pytest.raises(viewer.DecodeError, match="limit of 100 bytes"):
        dataset[1]["gz"]


FOUR = numbered(4)
DAMAGE = {
    "cut in data": (FOUR[: 2 * SAMPLE + 514], [0, 1], [("truncated", 2)]),
    "cut in a first header": (FOUR[: 2 * SAMPLE + 99], [0, 1], [("truncated", 2)]),
    "cut between members": (FOUR[: 2 * SAMPLE + 1024], [0, 1], [("truncated", 2)]),
    "bad first header": (flipped(FOUR, 130), [1, 2, 3], [("framing", 0)]),
    "bad later header": (flipped(FOUR, SAMPLE + 1024 + 130), [0, 2, 3], [("framing", 1)]),
    "junk": (FOUR[:SAMPLE] + b"log line\n" + FOUR[SAMPLE:], [0, 1, 2, 3], [("framing", 1)]),
    "zeros": (FOUR[:SAMPLE] + bytes(SAMPLE) + FOUR[2 * SAMPLE :], [0, 2, 3], [("framing", 1)]),
    "joined": (FOUR + numbered(1, first=4), [0, 1, 2, 3, 4], [("framing", 4)]),
    "never written": (FOUR + bytes(3 << 20), [0, 1, 2, 3], [("framing", 4)]),
    "key twice": (FOUR[:SAMPLE] + FOUR, [1, 2, 3], [("framing", 0)]),
    "gzip trailer": (gzip.compress(FOUR)[:-8], [0, 1, 2, 3], [("truncated", None)]),
}


@pytest.mark.parametrize("fault", DAMAGE)
def test_damage_takes_one_row_and_repair_keeps_the_rest(saved, tmp_path, fault):
    data, intact, findings = DAMAGE[fault]
    assert verdict(saved(data)) == (intact, findings)
    recordscope("repair", saved(data), "-o", tmp_path / "whole.tar")
    assert verdict(tmp_path / "whole.tar") == (intact, [])
    with tarfile.open(tmp_path / "whole.tar") as archive:
        assert archive.getnames() == [f"{n:04}.{end}" for n in intact for end in ("cls", "txt")]


def test_samples_that_would_merge_are_not_written(saved):
    frames = list(samples.samples(MemorySource(numbered(1)).read, 0))
    with pytest.raises(viewer.UnsupportedError, match="key '0000'"):
        WebDataset().write(frames * 2, io.BytesIO())


def test_other_archives_are_not_claimed(saved, tmp_path):
    report = recordscope("check", saved(tar([("README", b"hello")])), "--json").json
    assert "without WebDataset samples" in report["findings"][0]["message"]
    holder = write_tfrecord(tmp_path / "holder", [bytes(500) + FOUR])
    assert recordscope("check", holder, "--json").json["files"][0]["format"] == "tfrecord"


def test_spans_cover_a_sample_and_name_its_fields():
    image = jpeg()
    source = MemorySource(tar([("a.jpg", image), ("a.cls", b"3")], tarfile.PAX_FORMAT))
    row = next(WebDataset().scan(source, 0, True))
    spans = WebDataset().spans(source, 0, int(row.sizes[0]))
    assert [span.start for span in spans] == [0] + [span.end for span in spans[:-1]]
    assert spans[-1].end == row.sizes[0]
    held = {
        one.feature: source.read(one.start, one.end - one.start) for one in spans if one.feature
    }
    assert held == {"jpg": image, "cls": b"3"}


def test_the_quick_parser_of_headers_agrees_with_tarfile():
    chance = random.Random(2)
    for _ in range(500):
        name = "".join(chance.choices("aé./ ", k=chance.choice([3, 60, 130]))) + "x"
        member = tarfile.TarInfo(name)
        member.size = chance.choice([0, 511, 8**11 - 1, 8**11])
        headers = member.tobuf(chance.choice([tarfile.GNU_FORMAT, tarfile.PAX_FORMAT]), "utf-8")
        for block in (headers[:512], headers[-512:]):
            assert parse_header(block) == parse_any_header(block) is not None
            changed = flipped(block, chance.randrange(512), chance.randrange(1, 256))
            assert parse_header(changed) == parse_any_header(changed)


def test_a_scan_of_mutated_archives_resumes_exactly_from_any_batch(monkeypatch):
    monkeypatch.setattr(batch, "BATCH_BYTES", 0)
    chance = random.Random(1)

    def rows(source, position):
        found = WebDataset().scan(source, position, True)
        return [(one.end, one.payload(0), list(one.findings), list(one.fields[0])) for one in found]

    for _ in range(300):
        data = bytearray(
            numbered(4, format=chance.choice([tarfile.USTAR_FORMAT, tarfile.PAX_FORMAT]))
        )
        for _ in range(chance.randint(1, 4)):
            place = chance.randrange(len(data) + 1) // (grid := chance.choice([1, 512])) * grid
            junk = chance.choice([b"", bytes(512), chance.randbytes(9), tar([("dir", None)])[:512]])
            data[place : place + chance.choice([0, 1, 512, 1024, 99999])] = junk
        source = MemorySource(bytes(data))
        whole = rows(source, 0)
        for number, (end, *_) in enumerate(whole):
            assert rows(source, end) == whole[number + 1 :]
