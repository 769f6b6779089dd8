import io
import random
import tarfile
from collections import Counter

import numpy as np
import pytest
from PIL import Image

import viewer
from tests.support import example, recordscope, write_tfrecord
from viewer.content.arrays import memory
from viewer.core.values import MemoryArray
from viewer.tasks.compare.arrays import array_change, difference_image
from viewer.tasks.compare.matching import paired

MATCHES = ("same", "removed", "added", "changed")


def written(path, rows, **options):
    return write_tfrecord(path, list(map(example, rows)), **options)


def matches(report):
    return tuple(report[name] for name in MATCHES)


@pytest.fixture
def versions(tmp_path):
    old = [{"name": f"n{n}", "label": n} for n in range(5)]
    new = [old[4], {"label": 0, "name": "n0"}, {"name": "n2", "label": 7, "new": 1.0}, old[3]]
    new.append({"name": "n9", "label": 9})
    return written(tmp_path / "a.tfrecord", old), written(tmp_path / "b.tfrecord", new)


def test_records_match_by_content_or_by_key(versions):
    done = recordscope("diff", *versions, "--json")
    assert (done.status, matches(done.json)) == (1, (3, [1, 2], [2, 4], []))
    keyed = recordscope("diff", *versions, "--json", "--key", "name").json
    assert matches(keyed) == (3, [1], [4], [{"a": 2, "b": 2, "features": ["label", "new"]}])
    assert keyed["features"] == [{"name": "new", "change": "added", "a": None, "b": "float32"}]
    assert viewer.open(versions[0]).diff(viewer.open(versions[1]), "name") == keyed
    assert "A 2 → B 2: label, new" in recordscope("diff", *versions, "--key", "name").out
    by_place = recordscope("diff", *versions, "--json", "--key", "_record").json
    assert [one["a"] for one in by_place["changed"]] == [0, 1, 2, 4]


def test_another_order_is_no_difference(tmp_path):
    rows = [{"id": n % 3} for n in range(6)]
    done = recordscope("diff", written(tmp_path / "a", rows), written(tmp_path / "b", rows[::-1]))
    assert (done.status, done.out) == (0, "Both hold the same 6 records, in another order.\n")


def test_what_cannot_be_compared_is_never_the_same(tmp_path, versions):
    bad = written(tmp_path / "c.tfrecord", [{"id": n} for n in range(3)], damaged=[1])
    done = recordscope("diff", bad, bad, "--json")
    assert (done.status, done.json["same"], done.json["unread"]) == (1, 2, {"a": [1], "b": [1]})
    (page := tmp_path / "d.tfrecord").write_text("<!DOCTYPE html><html></html>")
    assert recordscope("diff", versions[0], page).status == 2
    wrong = recordscope("diff", *versions, "--key", "nmae")
    assert wrong.status == 2
    assert "has a feature 'nmae'" in wrong.err


def test_repeated_and_missing_keys_are_told(tmp_path):
    a = written(tmp_path / "a", [{"k": 0, "v": 1}, {"k": 0, "v": 2}, {"v": 3}])
    b = written(tmp_path / "b", [{"k": 0, "v": 2}, {"k": 0, "v": 5}, {"v": 4}])
    done = recordscope("diff", a, b, "--key", "k", "--json")
    assert matches(done.json) == (1, [2], [2], [{"a": 0, "b": 1, "features": ["v"]}])
    assert "k repeats in 1 record of A" in done.err
    assert "k is missing from 1 record of B" in done.err


def test_a_renamed_sample_differs(tmp_path):
    for name in "ab":
        with tarfile.open(tmp_path / f"{name}.tar", "w") as archive:
            member = tarfile.TarInfo(f"{name}.cls")
            member.size = 1
            archive.addfile(member, io.BytesIO(b"1"))
    done = recordscope("diff", tmp_path / "a.tar", tmp_path / "b.tar", "--json")
    assert matches(done.json) == (0, [0], [0], [])


def test_only_real_shifts_and_types_are_reported(tmp_path):
    chance = random.Random(0)

    def rows(new):
        return [
            {
                "id": f"{new}-{n}",
                "steady": chance.random(),
                "tokens": [chance.randrange(500) for _ in range(9)],
                "moved": chance.random() + new,
                "label": 0 if new else n % 4,
                "kind": "1" if new else 1,
            }
            for n in range(300)
        ]

    a, b = written(tmp_path / "a", rows(0)), written(tmp_path / "b", rows(1))
    found = {one.pop("name"): one for one in recordscope("diff", a, b, "--json").json["features"]}
    assert found.keys() == {"moved", "label", "kind"}
    assert found["kind"] == {"change": "type", "a": "int64", "b": "text"}
    assert found["label"] == {"change": "distribution", "a": "0 in 25%", "b": "0 in 100%"}


@pytest.mark.parametrize("seed", range(10))
def test_pairing_agrees_with_counting(seed):
    chance = random.Random(seed)
    a, b = ([chance.choice([b"", b"a", b"b", b"c"]) for _ in range(n)] for n in (seed, 8))
    left, right = paired(np.array(a, "S16"), np.array(b, "S16"))
    assert [a[n] for n in left] == [b[n] for n in right]
    assert len(set(right)) == len(set(left)) == len(left)
    assert Counter(a[n] for n in left) == Counter(filter(None, a)) & Counter(b)


def test_archives_give_their_largest_differences_and_a_picture(tmp_path):
    old = np.zeros((6, 20, 30), np.float32)
    old[0, 0, 0] = np.nan
    new = old.copy()
    new[1, 4, 7], new[2, 0, 1] = -2, 0.5
    np.savez(a := tmp_path / "a.npz", x=old, y=np.arange(6))
    np.savez(b := tmp_path / "b.npz", x=new, y=np.arange(6))
    done = recordscope("diff", a, b, "--json", "--image", out := tmp_path / "d.png")
    (change,) = done.json["arrays"]
    assert (change["name"], change["differing"], change["mean"]) == ("x", 2, pytest.approx(1.25))
    assert change["largest"][0] == {"index": [1, 4, 7], "a": 0, "b": -2, "difference": 2}
    with Image.open(out) as image:
        assert np.argwhere(np.asarray(image)[..., 0] > 0).tolist() == [[4, 7]]


@pytest.mark.parametrize("dtype", ["u1", "i8", "f2", "c8"])
def test_arrays_in_pieces_agree_with_numpy(dtype, monkeypatch):
    monkeypatch.setattr(memory, "CHUNK_ELEMENTS", 7)
    a, b = np.random.default_rng(0).integers(0, 99, (2, 9, 11))
    pair = MemoryArray(a.astype(dtype)), MemoryArray(b.astype(dtype))
    change, apart = array_change("x", *pair), abs(a - b)
    assert change.differing == np.count_nonzero(apart)
    assert [one.difference for one in change.largest] == sorted(apart.flat, reverse=True)[:10]
    assert all(apart[one.index] == one.difference for one in change.largest)
    assert difference_image(*pair, side=4).most == apart.max()


def test_large_neighbours_and_nan_differ():
    large = np.array([2**62, -(2**63)]), np.array([2**62 + 1, 2**63 - 1])
    found = array_change("x", *map(MemoryArray, large)).largest
    assert [one.difference for one in found] == [2.0**64, 1]
    lone = array_change("x", MemoryArray(np.array(1.0)), MemoryArray(np.array(np.nan)))
    assert lone.largest[0].difference == np.inf
