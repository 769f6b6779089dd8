import pickle
from collections import Counter

import numpy as np
import pytest

from tests.support import example, field, jpeg, picture, png, recordscope, write_tfrecord
from viewer.dataset.dataset import ShardSet
from viewer.dataset.row_set import EVERYTHING, Choice
from viewer.table.chunks import one_a_row
from viewer.tasks.profile import run, running
from viewer.tasks.profile.figures import Numbers
from viewer.tasks.profile.tallies import TextTally
from viewer.tasks.profile.trend import trend
from viewer.tasks.query.search import choose
from viewer.tasks.query.select import select
from viewer.workers.events import ignore


@pytest.fixture
def varied(tmp_path):
    chance = np.random.default_rng(0)
    records = [
        {
            "label": n % 3,
            "id": int(chance.integers(-(10**12), 10**12)),
            "score": [float("nan"), float("inf")][n] if n < 2 else chance.normal(1e5, 0.05),
            "city": ["Oslo", "O'Fallon", "<b>"][n % 3],
            "image": jpeg(picture(16, 8)) if n % 4 else png(picture(8, 8)),
            "odd": "x" if n == 5 else n,
            **({"words": ["a", str(n)][: n // 2 % 2 + 1]} if n % 2 else {}),
        }
        for n in range(60)
    ]
    write_tfrecord(path := tmp_path / "a.tfrecord", map(example, records))
    return path


def test_figures(varied):
    report = recordscope("stats", varied, "--json").json
    figures = report["features"]
    assert report["records"] == 60
    assert [figures["label"][key] for key in ("type", "min", "max", "mean")] == ["int64", 0, 2, 1]
    assert figures["label"]["top"] == [{"value": value, "count": 20} for value in range(3)]
    assert (figures["score"]["nonfinite"], figures["score"]["nan"]) == (2, 1)
    assert [figures["words"][key] for key in ("present", "min_count", "max_count")] == [30, 1, 2]
    assert figures["words"]["top"][0] == {"value": "a", "count": 30}
    assert figures["image"]["images"]["formats"] == {"JPEG": 45, "PNG": 15}
    assert figures["image"]["images"]["sizes"] == {"16x8": 45, "8x8": 15}
    assert (figures["odd"]["type"], figures["odd"]["mean"]) == ("mixed", None)
    assert figures["odd"]["types"] == {"int64": 59, "text": 1}


def test_nan_is_told_from_infinity_among_mixed_types(tmp_path):
    values = [[float("nan"), float("inf"), float("inf")], b"text"]
    path = write_tfrecord(tmp_path / "a", [example({"x": one}) for one in values])
    figures = recordscope("stats", path, "--json").json["features"]["x"]
    assert (figures["type"], figures["nonfinite"], figures["nan"]) == ("mixed", 3, 1)


def test_the_table_for_people(varied):
    lines = [" ".join(line.split()) for line in recordscope("stats", varied).out.splitlines()]
    assert lines[0] == "All 60 records"
    assert "label int64 60 1 0 2 1 0 (20), 1 (20), 2 (20)" in lines
    assert "image bytes 60 1 JPEG, PNG 8×8 to 16×8" in lines


def test_what_is_left_out_is_said(tmp_path):
    records = [example({"n": n}) for n in range(10)] + [field(7, 1)]
    write_tfrecord(path := tmp_path / "a.tfrecord", records, damaged=[9])
    result = recordscope("stats", path)
    assert result.status == 1
    assert result.out.startswith("All 11 records (1 damaged, 1 not decodable)")
    assert recordscope("stats", path, "--json").json["features"]["n"]["max"] == 8


def bars_find_their_counts(path):
    dataset = ShardSet([path])
    features = pickle.loads(pickle.dumps(run.profile(dataset))).features.values()
    bars = [bar for one in features for shown in one.distributions for bar in shown.bars()]
    counts = ", ".join(f"count(*) FILTER ({bar.condition})" for bar in bars)
    with select(dataset, f"SELECT {counts} FROM records") as answer:
        found = list(zip(bars, next(answer.rows), strict=True))
    for bar, count in found:
        # A list's bars count values, of which one record may have several.
        assert 0 < count <= bar.count if "list_" in bar.condition else count == bar.count, bar
    return len(bars)


def test_each_bar_filters_to_the_records_that_it_counts(varied):
    assert bars_find_their_counts(varied) > 50


def test_bars_of_arrays_of_every_range(tmp_path):
    chance = np.random.default_rng(0)
    np.savez(
        tmp_path / "a.npz",
        tiny=chance.normal(0, 1e-30, 200).astype("f4"),
        huge=chance.uniform(-1, 1, 200) * 1.7e308,
        half=chance.random(200).astype("f2"),
        close=1 + chance.integers(0, 150, 200) * 2.0**-52,
        dense=(1000 + chance.integers(0, 150, 200) * 2.0**-14).astype("f4"),
        unsigned=chance.integers(0, 2**64, 200, np.uint64),
        signed=chance.integers(-(2**63), 2**63, 200),
        small=chance.integers(-128, 128, 200, np.int8),
        flag=chance.random(200) > 0.5,
        days=chance.integers(0, 3, 200).astype("M8[D]"),
        nothing=np.full(200, np.nan),
        pairs=np.ones(200, complex),
    )
    assert bars_find_their_counts(tmp_path / "a.npz") > 150


@pytest.mark.parametrize("seed", range(20))
def test_figures_of_parts_equal_those_of_the_whole(seed):
    chance = np.random.default_rng(seed)
    dtype = np.dtype(["f4", "f8", "i8", "i4"][seed % 4])
    parts = [
        chance.normal(chance.normal(0, 100), 10.0 ** chance.integers(-3, 6), 300).astype(dtype)
        for _ in range(5)
    ]
    numbers, whole = Numbers(dtype), np.concatenate([np.zeros(1, dtype), *parts]).astype(float)
    for part in [np.zeros(1, dtype), *parts]:
        numbers.add(part, room=200)
    assert (numbers.low, numbers.high) == (whole.min(), whole.max())
    assert numbers.mean == pytest.approx(whole.mean())
    width, indices, counts = numbers.histogram.bins(numbers.low.item(), numbers.high.item(), 32)
    assert 16 <= len(counts) <= 32
    assert counts == [(whole // width == index).sum() for index in indices]
    assert all(count <= (whole == value).sum() for value, count in numbers.tally.commonest(9))


def test_a_common_value_is_found_among_more_than_can_be_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(running, "_TALLIED_EACH", 50)
    ids = np.arange(200_000)
    ids[-30:] = 7
    np.savez(tmp_path / "a.npz", id=ids, name=ids.astype(str))
    features = run.profile(ShardSet([tmp_path / "a.npz"])).features
    for name, value in (("id", 7), ("name", "7")):
        assert features[name].figures["top"][0] == {"value": value, "count": 30}
        assert not features[name].figures["top_exact"]


@pytest.mark.parametrize("room", [40, 10_000])
def test_text_is_counted_as_a_counter_would(room):
    chance, tally, counter = np.random.default_rng(room), TextTally(), Counter()
    for part in range(8):
        ids = np.concatenate([chance.zipf(1.5, 300) % 200, [part + 300] * 20 * part]).astype(int)
        texts = [b"\0" * (one % 3) + b"same start" * (one % 5) + b"x" * (one // 15) for one in ids]
        tally.add(one_a_row(texts), room)
        counter.update(texts)
    assert all(0 < count <= counter[text] for text, count in tally.commonest(30))
    assert tally.hashes.exact == (room > len(counter))
    most = 30 if tally.hashes.exact else 3
    assert [n for _, n in tally.commonest(most)] == [n for _, n in counter.most_common(most)]


def test_floats_that_never_repeat_have_no_commonest():
    numbers = Numbers(np.dtype("f8"))
    for start in (0, 10):
        numbers.add(np.arange(start, start + 10.0), room=5)
    assert (numbers.tally.commonest(3), numbers.mean) == ([], 9.5)


def test_a_partial_pass_says_so(tmp_path):
    np.save(tmp_path / "a.npy", np.arange(200_000))
    partial = run.profile(ShardSet([tmp_path / "a.npy"]), Choice(most_bytes=2_000_000))
    assert partial.coverage == "Only the first 65,536 records"
    assert partial.features["array"].figures["max"] == 65_535


def test_a_thinned_trend_keeps_a_lone_spike(tmp_path):
    values = np.zeros((300_000, 2))
    values[123_457], values[5] = (4, 8), (np.nan, -1)
    np.save(tmp_path / "a.npy", values)
    found = trend(ShardSet([tmp_path / "a.npy"]), "array", EVERYTHING, ignore)
    assert found.stride > 1 and found.averaged and found.complete and len(found.keys) <= 12_000
    assert {n: v for n, v in zip(found.numbers, found.values, strict=True) if v} == {
        5: -1,
        123_457: 6,
    }


@pytest.mark.parametrize("dtype", ["f4", "i8"])
def test_an_outlier_has_a_bar_of_its_own(tmp_path, dtype):
    values = np.random.default_rng(0).uniform(0, 10_000, 100_000).astype(dtype)
    values[[5, 70_000]] = -1e15, 1e12
    np.save(path := tmp_path / "a.npy", values)
    shown = run.profile(ShardSet([path])).features["array"].distributions[0]
    assert (shown.counts[0], shown.counts[-1], shown.axis[0]) == (1, 1, "< 0")
    assert shown.axis[1].replace(",", "") == "≥ 10240"
    assert max(shown.counts) < len(values) / 15 and sum(shown.counts) == len(values)
    assert bars_find_their_counts(path) > 16


def test_chosen_records_are_counted_in_the_bars_of_all(varied):
    dataset, where = ShardSet([varied]), "_record % 4 = 0 AND _record > 10"
    whole = run.profile(dataset)
    part = run.profile(dataset, choose(dataset, where), like=whole)
    assert part.records == 12 and part.complete
    bars = []
    for name, feature in whole.features.items():
        for theirs, own in zip(
            feature.distributions, part.features[name].distributions, strict=True
        ):
            assert [bar.label for bar in own.bars()] == [bar.label for bar in theirs.bars()]
            bars += own.bars()
    counts = ", ".join(f"count(*) FILTER ({bar.condition})" for bar in bars)
    with select(dataset, f"SELECT {counts} FROM records WHERE {where}") as answer:
        assert list(next(answer.rows)) == [bar.count for bar in bars]


@pytest.mark.parametrize(
    ("expression", "counts"),
    [
        ("image_width(image) * 0.5", {"4": 15, "8": 45}),
        ("nullif(lower(city), '<b>')", {"o'fallon": 20, "oslo": 20}),
        ("range(label)", {"0": 40, "1": 20}),
    ],
)
def test_an_expression_is_profiled(varied, expression, counts):
    dataset = ShardSet([varied])
    bars = run.profile(dataset, expression=expression).features[expression].distributions[0].bars()
    assert {bar.label: bar.count for bar in bars} == counts
    assert len(choose(dataset, bars[0].condition).keys) == bars[0].count
