"""Conditions written for the user find exactly the records that they were made from."""

import numpy as np
import pytest

from tests.support import example, write_tfrecord
from viewer.core.errors import UsageError
from viewer.dataset.columns import flatten
from viewer.dataset.dataset import ShardSet
from viewer.table.sql_columns import SqlColumn, sql_columns
from viewer.tasks.query import conditions
from viewer.tasks.query.search import search
from viewer.tasks.query.updates import Matches
from viewer.tasks.schema_pass import settle_schema


def rows(dataset, where, order=None):
    updates = []
    search(dataset, where, order, report=updates.append)
    return [key for one in updates if isinstance(one, Matches) for key in one.keys.tolist()]


def opened(path):
    dataset = ShardSet([path])
    return dataset, {one.feature: one for one in sql_columns(settle_schema(dataset))}


def written(tmp_path, records):
    write_tfrecord(tmp_path / "a.tfrecord", map(example, records))
    return opened(tmp_path / "a.tfrecord")


def check_cells(dataset, column, count):
    values = [dataset.record(key).get(column.feature) for key in range(count)]
    spelled = [repr(list(flatten([] if value is None else value))) for value in values]
    for value, own in zip(values, spelled, strict=True):
        kept = rows(dataset, conditions.same_value(column, value, keep=True))
        assert kept == [row for row in range(count) if spelled[row] == own], own
    dropped = rows(dataset, conditions.same_value(column, values[0], keep=False))
    assert dropped == [row for row in range(count) if spelled[row] != spelled[0]]


@pytest.mark.parametrize(
    "values",
    [
        [0.1, 0.1, 1 / 3, 1e-42, 3e38, float("nan"), float("-inf"), None],
        [-(2**63), 2**63 - 1, None],
        ["O'Fallon", "'; --", "a\nb\0", "", "é" * 300, None],
        [b"\xff\x00", b"plain", b"\xfe" * 300],
        [[0.1, 123.456], [0.1], [1e-9, float("nan")], None],
        [["a", "b"], ["a"], ["x" * 300, "b"]],
        [1, "1", 1.5, None],
    ],
    ids=["floats", "integers", "text", "bytes", "lists", "lists of text", "mixed"],
)
def test_keep_and_drop_a_cells_value(tmp_path, values):
    dataset, columns = written(tmp_path, [{'a "b"': value} for value in values] + [{}])
    check_cells(dataset, columns['a "b"'], len(values) + 1)


@pytest.mark.parametrize(
    "array",
    [
        np.array([0.1, 0.2, 65504], np.float16),
        np.array([0.1, 1 / 3, 1e300], ">f8"),
        np.array([2**64 - 1, 1], np.uint64),
        np.array([True, False]),
        np.array([1 + 0.1j, 1], np.complex64),
        np.array(["2024-02-29", "NaT"], "M8[D]"),
        np.array(["2024-02-29T12:00:00.123456789", "2024-01-01"], "M8[ns]"),
        np.array(["1500-02-03T12:00:01", "2024-01-01"], "M8[s]"),
        np.array([5, 6], "m8[s]"),
        np.array(["zwei", "東"]),
        np.array([b"\xff", b"a"]),
    ],
    ids=lambda array: str(array.dtype),
)
def test_keep_and_drop_in_arrays_of_every_type(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    dataset, columns = opened(tmp_path / "a.npy")
    check_cells(dataset, columns["array"], len(array))


def test_words_are_searched_in_every_text_feature(tmp_path):
    dataset, columns = written(
        tmp_path,
        [
            {"title": "A Black cat", "tags": ["night", "ÉTÉ"], "n": 1},
            {"title": "black dog, 100%", "tags": ["cat"]},
            {"title": "it's", "image": b"\xffcat"},
        ],
    )

    def found(text):
        assert conditions.is_words(text, list(columns.values()))
        return rows(dataset, conditions.words_condition(text, list(columns.values())))

    assert found("CAT black") == [0, 1]
    assert found('"black cat"') == [0]
    assert (found("été"), found("%"), found("it's"), found("_")) == ([0], [1], [2], [])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("cats and dogs", True),
        ("not a cat", True),
        ("looks like rain", True),
        ("image (1).jpg", True),
        ('"a = b"', True),
        ("label = 3", False),
        ('"a b" > "c"', False),
        ("score is not null", False),
        ("name LIKE 'a%'", False),
        ("label in (1, 2)", False),
        ("label between 1 and 2", False),
        ("isnan(score)", False),
        ("NOT flag", False),
        ("flag and not flag", False),
    ],
)
def test_words_are_told_from_sql(text, words):
    assert conditions.is_words(text, [SqlColumn("flag", "flag", ("bool",))]) == words


def test_refusals_name_their_cause(tmp_path):
    _, columns = written(tmp_path, [{"v": range(100)}])
    with pytest.raises(UsageError, match="no text feature"):
        conditions.words_condition("cat", list(columns.values()))
    with pytest.raises(UsageError, match="too long"):
        conditions.same_value(columns["v"], np.arange(100), keep=True)


def test_a_narrower_filter_keeps_the_meaning_of_the_first(tmp_path):
    dataset, _ = written(tmp_path, [{"n": n} for n in range(4)])
    assert rows(dataset, conditions.both("n = 0 OR n = 3", "n > 1")) == [3]
    assert rows(dataset, conditions.both("n < 3 -- small", "n > 1")) == [2]


def test_bytes_sort_by_size_and_missing_values_last(tmp_path):
    dataset, columns = written(tmp_path, [{"b": b"\xff"}, {}, {"b": b"\x80\x80"}])
    assert rows(dataset, None, conditions.order_of(columns["b"], descending=True)) == [2, 0, 1]
