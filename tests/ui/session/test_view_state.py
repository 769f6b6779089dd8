import random

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from tests.support import example, write_tfrecord
from tests.support.window import (
    action,
    all_numbers,
    click_cell,
    current_number,
    filtering,
    go_to,
    settle,
    shown_numbers,
    type_filter,
)
from viewer.ui.session.view_state import RandomSample, Sort

DAMAGED = [7, 8, 21, 44]


@pytest.fixture
def numbers(tmp_path):
    """Two files of 30 records."""
    for part in range(2):
        records = [example({"n": n, "label": n % 4}) for n in range(30 * part, 30 * part + 30)]
        damaged = [n % 30 for n in DAMAGED if n // 30 == part]
        write_tfrecord(tmp_path / "d" / f"{part}.tfrecord", records, damaged=damaged)
    return tmp_path / "d"


def selected(window):
    rows = window.session.selected_rows()
    return sorted(map(window.session.dataset.number_of, rows.keys(0, len(rows)).tolist()))


def test_any_changes_combine_and_keep_the_nearest_record(open_window, numbers):
    window, chance = open_window(numbers, "--record", 33), random.Random(3)
    session = window.session
    conditions = {"": 1, "_record % 3 = 0": 3, "_record % 7 = 0": 7}
    scopes = {(): range(60), (session.shard_paths[1],): range(30, 60)}
    choices = {
        "condition": list(conditions),
        "scope": list(scopes),
        "order": [None, Sort("_record", True)],
        "only_problems": [False, False, True],
    }
    here = 33
    for _ in range(25):
        fields = chance.sample(list(choices), 2)
        session.change(**{field: chance.choice(choices[field]) for field in fields})
        settle(window)
        view = session.view
        wanted = [n for n in scopes[view.scope] if n % conditions[view.condition] == 0]
        wanted = [n for n in wanted if n in DAMAGED or not view.only_problems]
        assert all_numbers(window) == (wanted[::-1] if view.order else wanted)
        if wanted:
            here = min(wanted, key=lambda n: (abs(n - here), -n))
            assert current_number(window) == here and here in shown_numbers(window)


def test_dropping_a_value_goes_to_its_neighbour(open_window, numbers):
    window = open_window(numbers, "--record", 50, "--feature", "label")
    action(window, "Drop This Value").trigger()
    settle(window)
    assert current_number(window) == 51 and 50 not in all_numbers(window)


def test_the_selection_keeps_what_still_matches(open_window, numbers):
    window = open_window(numbers)
    click_cell(window, 1, "n")
    click_cell(window, 6, "n", Qt.KeyboardModifier.ShiftModifier)
    type_filter(window, "n % 2 = 0")
    assert selected(window) == [2, 4, 6]
    for order in (Sort("label"), None):
        window.session.change(order=order, condition="")
        settle(window)
        assert (selected(window), current_number(window)) == ([2, 4, 6], 6)


def test_a_sample_keeps_its_records_when_sorted_and_follows_the_filter(open_window, numbers):
    window = open_window(numbers, "--sample", 5, "--where", "label = 1")
    drawn = all_numbers(window)
    assert len(drawn) == 5 and {n % 4 for n in drawn} == {1}
    window.session.change(order=Sort("n", True))
    settle(window)
    assert all_numbers(window) == drawn[::-1]
    window.session.change(condition="label = 2", sample=RandomSample(5, 1))
    settle(window)
    assert [n % 4 for n in all_numbers(window)] == [2] * 5


def test_back_and_forward_retrace_filters_and_jumps_but_no_mistake(open_window, numbers):
    window = open_window(numbers, "--record", 10)
    assert not action(window, "Back").isEnabled()
    type_filter(window, "label = 1")
    type_filter(window, "lable = 1")
    go_to(window, "40")
    seen = []
    for step in ("Back", "Back", "Forward", "Forward"):
        action(window, step).trigger()
        settle(window)
        text = filtering(window).bar.text()
        seen.append((current_number(window), len(window.session.rows), text))
    assert seen == [(9, 14, "label = 1"), (10, 60, ""), (9, 14, "label = 1"), (40, 60, "")]
    assert not action(window, "Forward").isEnabled()


def test_enter_hands_the_keys_to_the_rows_unless_the_filter_is_wrong(open_window, numbers):
    window = open_window(numbers)
    action(window, "Filter").trigger()
    type_filter(window, "label = 1")
    QTest.keyClick(window.windowHandle(), Qt.Key.Key_J)
    settle(window)
    assert (current_number(window), filtering(window).bar.text()) == (5, "label = 1")
    type_filter(window, "lable = 1")
    assert filtering(window).bar.hasFocus()
