import random

import numpy as np
import pytest

from viewer.core.errors import UnsupportedError
from viewer.core.values import Steps
from viewer.dataset.columns import columns_from_rows, items_of, join_columns, slice_rows, take_rows
from viewer.dataset.schema import Schema, is_utf8


def column_from(rows):
    return columns_from_rows((row, {"a": value}) for row, value in rows.items())["a"][0]


def rows_of(column):
    items = column.values.tolist() if column.byte_bounds is None else items_of(column)
    ends = zip(column.rows.tolist(), column.bounds[:-1], column.bounds[1:], strict=True)
    return {row: items[start:end] for row, start, end in ends}


@pytest.mark.parametrize("seed", range(20))
def test_parts_of_a_column_hold_the_same_rows(seed):
    chance = random.Random(seed)
    plain = {
        row: [chance.randbytes(n) if seed % 2 else n for n in chance.choices(range(4), k=row % 3)]
        for row in sorted(chance.sample(range(30), 20))
    }
    column = column_from(
        {row: one if seed % 2 else np.array(one, int) for row, one in plain.items()}
    )
    cut, kept = chance.randrange(31), sorted(chance.sample(range(30), 9))
    halves = [(0, slice_rows(column, 0, cut)), (cut, slice_rows(column, cut, 30))]
    assert rows_of(join_columns(halves)) == plain
    assert rows_of(take_rows(column, np.array(kept))) == {
        place: plain[row] for place, row in enumerate(kept) if row in plain
    }


def test_a_character_split_between_values_is_no_text():
    assert is_utf8(column_from({0: ["é".encode(), b""]}))
    assert not is_utf8(column_from({0: [b"\xc3", b"\xa9"]}))


def test_a_schema_counts_each_type_and_the_lengths():
    values = [np.array([1, 2]), [], [b"x"], Steps("a", [np.array([1]), [], np.array([2, 3])])]
    schema = Schema()
    for value in values:
        schema.add(columns_from_rows([(0, {"a": value})]))
    known = schema.features["a"]
    assert (known.types, known.records) == ({"int64": 2, "bytes": 1}, 4)
    assert (known.min_count, known.max_count, known.label) == (1, 3, "int64 | text")


def test_values_that_expand_without_end_are_refused():
    huge = np.broadcast_to(np.float32(1), 1 << 28)
    with pytest.raises(UnsupportedError, match="too much for a column"):
        column_from(dict.fromkeys(range(100), huge))
