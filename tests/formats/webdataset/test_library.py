"""The deep check is silent exactly where the webdataset library yields what the writer meant."""

import io
import json
import random
import tarfile

import pytest
from webdataset import autodecode, tariterators

from tests.support import jpeg, recordscope


def write(path, members):
    """A member whose data is text is a hard link to that name."""
    with tarfile.open(path, "w") as archive:
        for name, data in members:
            header = tarfile.TarInfo(name)
            if isinstance(data, str):
                header.type, header.linkname, data = tarfile.LNKTYPE, data, b""
            header.size = len(data)
            archive.addfile(header, io.BytesIO(data))
    return path


def library_samples(*paths):
    sources = [{"url": path.name, "stream": io.BytesIO(path.read_bytes())} for path in paths]
    samples = tariterators.group_by_keys(tariterators.tar_file_expander(sources))
    try:
        decoded = list(map(autodecode.Decoder([]), samples))
    except (ValueError, autodecode.DecodingError):
        return None
    return [{key: one[key] for key in one if not key.startswith("__")} for one in decoded]


def findings(path):
    return recordscope("check", path, "--deep", "--json").json["findings"]


def healthy(folder, count=12):
    meant = [{"cls": n, "json": {"n": n}, "en.txt": f"é{n}"} for n in range(count)]
    members = [
        (f"{folder}{n:02}.{end}", (value if end == "en.txt" else json.dumps(value)).encode())
        for n, sample in enumerate(meant)
        for end, value in sample.items()
    ]
    return meant, members


def changed(chance, folder, members):
    """One change, which the library may or may not mind."""
    at = chance.randrange(len(members))
    name, data = members.pop(at)
    stem, _, end = name[len(folder) :].partition(".")
    extra = ("._" + stem + "." + end, ".DS_Store", ".hidden", "README", stem + ".__url__")
    junk = (b"", b"<html>", b"\xff\xfe", b"1.5x")
    match chance.randrange(7):
        case 0:
            members.insert(chance.randrange(len(members)), (name, data))
        case 1 | 2:
            place = chance.choice([folder, "__meta__/", "__MACOSX/" + folder])
            added = chance.choice(extra if place == folder else extra[:4])
            members[at:at] = [(place + added, b"\0\x05\x16\x07"), (name, data)]
        case 3:
            members.insert(at, (name, members[0][0]))
        case 4:
            members.insert(at, (name, b"\xff" if end == "en.txt" else chance.choice(junk)))
        case 5:
            members.insert(at, (folder + stem + "." + end.upper(), data))
        case 6:
            members.insert(at, (folder + stem, data))
    return members


@pytest.mark.parametrize("seed", range(6))
def test_there_is_a_finding_exactly_when_the_library_differs(tmp_path, seed):
    chance, outcomes = random.Random(seed), set()
    for trial in range(15):
        folder = chance.choice(["", "./", "data/", "./data/", "v1.0/", "v1.0/a/"])
        meant, members = healthy(folder)
        path = write(tmp_path / f"{trial}.tar", changed(chance, folder, members))
        differs = library_samples(path) != meant
        assert bool(findings(path)) == differs, [name for name, _ in members]
        outcomes.add(differs)
    assert outcomes == {True, False}


def keyed(path):
    return [(one["record"], one["message"]) for one in findings(path) if one["kind"] == "key"]


MEANT, MEMBERS = healthy("data/")


@pytest.mark.parametrize(
    ("members", "records", "says"),
    [
        ([*MEMBERS[1:], MEMBERS[0]], [12], "sort it"),
        (sorted(healthy("", 30)[1], key=lambda one: one[0][3:]), [30], "59 later records"),
        (MEMBERS + MEMBERS[:3], [12], "key of an earlier one"),
        ([("a/1.cls", b"1"), ("b/1.txt", b"x")], [1], "different folders"),
        ([*MEMBERS, ("data/v1.5.cls", b"1")], [12], "a dot"),
        ([(f"img.{n}.cls", b"1") for n in range(9)], [0], "a dot"),
        (
            [one for name, data in MEMBERS for one in (("data/._" + name[5:], b"x"), (name, data))],
            [None],
            "macOS",
        ),
        ([*MEMBERS, ("data/11.__bad__", b"1")], [11], "drops the sample"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_cause_is_named(tmp_path, members, records, says):
    found = keyed(write(tmp_path / "a.tar", members))
    assert [record for record, _ in found] == records and says in found[0][1]


def test_a_sample_cut_between_shards(tmp_path):
    paths = write(tmp_path / "a-0.tar", MEMBERS[:4]), write(tmp_path / "a-1.tar", MEMBERS[4:])
    assert library_samples(*paths) != MEANT
    assert [record for record, _ in keyed(tmp_path)] == [2]


def test_keys_may_repeat_in_other_shards_and_folders(tmp_path):
    for name in ("a-0.tar", "a-1.tar"):
        write(tmp_path / name, MEMBERS + healthy("other/")[1])
    assert findings(tmp_path) == []


def test_an_export_leaves_the_litter_out(tmp_path):
    path = write(tmp_path / "a.tar", [("data/._00.cls", b"x"), *MEMBERS])
    assert recordscope("export", path, "-o", tmp_path / "b.tar").status == 0
    assert library_samples(path) != MEANT == library_samples(tmp_path / "b.tar")


def test_values_that_are_all_refused_are_one_warning(tmp_path):
    (finding,) = findings(write(tmp_path / "a.tar", [(f"{n}.id", b"n01") for n in range(5)]))
    assert (finding["severity"], finding["record"], finding["feature"]) == ("warning", None, "id")


def test_a_member_named_as_an_image_is_held_to_it(tmp_path):
    members = [("0.jpg", b""), ("1.jpg", b"None"), ("2.jpg", jpeg()[:800])]
    found = findings(write(tmp_path / "a.tar", members))
    assert sorted((one["record"], one["kind"]) for one in found) == [(n, "image") for n in range(3)]
