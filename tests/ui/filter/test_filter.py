import threading

from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from tests.support import example, field, write_tfrecord
from tests.support.window import (
    action,
    all_numbers,
    current_number,
    filtering,
    go_to,
    near,
    pixels,
    profiling,
    settle,
    shown_column,
    shown_numbers,
    type_filter,
    wait_until,
)
from viewer.core.limits import ROW_BITS
from viewer.table import shard_pass
from viewer.table.sql_columns import quoted
from viewer.tasks.query import search
from viewer.ui.app.catalogue import ROW_MENU
from viewer.ui.widgets import theme

THREES = [n for n in range(3, 60, 4) if n != 43]


def choose(window, number, feature, text):
    menu = window.context_menu(ROW_MENU, window.session.dataset.key_at(number), feature)
    next(one for one in menu.actions() if one.text() == text).trigger()
    settle(window)


def test_matches_keep_their_numbers_and_are_counted(open_window, towns):
    window = open_window(towns, "--where", "label = 3")
    assert filtering(window).bar.text() == "label = 3"
    assert all_numbers(window) == THREES and set(shown_column(window, "label")) == {"3"}
    assert window.status.view.text() == "14 match"
    type_filter(window, "label = 9")
    assert shown_numbers(window) == []
    action(window, "Clear Filter and Order").trigger()
    assert all_numbers(window) == list(range(60)) and filtering(window).bar.text() == ""


def test_a_mistake_is_explained_and_the_rows_stay(open_window, towns):
    window = open_window(towns, "--where", "label = 3")
    type_filter(window, "score > 0 AND lable = 1")
    assert 'There is no feature called "lable". Did you mean "label"?' in window.notices.texts
    assert filtering(window).bar.selectedText() == "lable" and all_numbers(window) == THREES
    assert (
        near(pixels(filtering(window).bar), theme.colour("error")).sum()
        > filtering(window).bar.width()
    )
    type_filter(window, "label = 1")
    assert not any("lable" in text for text in window.notices.texts)


def test_a_late_failure_brings_the_earlier_rows_back(open_window, towns):
    window = open_window(towns, "--where", "label = 3")
    type_filter(window, "CASE WHEN _record < 50 THEN true ELSE error('too far') END")
    assert (
        all_numbers(window) == THREES
        and "The query cannot be run: too far." in window.notices.texts
    )


def test_plain_words_search_the_text(open_window, towns):
    window = open_window(towns)
    type_filter(window, "o'fallon")
    assert all_numbers(window) == [n for n in range(1, 60, 3) if n != 43]


def test_a_search_without_a_match_says_that_it_was_one(open_window, towns):
    window = open_window(towns, "--where", "label 3")
    assert any("use an operator" in text for text in window.notices.texts)


def test_words_find_class_names_too(open_window, tmp_path):
    write_tfrecord(tmp_path / "a.tfrecord", [example({"label": n % 3}) for n in range(6)])
    (tmp_path / "labels.txt").write_text("0:Cat\n1:dog\n2:wildcat\n")
    window = open_window(tmp_path / "a.tfrecord", "--where", "cat")
    assert all_numbers(window) == [0, 2, 3, 5] and not window.notices.texts


def test_a_condition_may_name_classes(open_window, tmp_path):
    notes = ["label = 'cat'", "", "", ""]
    rows = [example({"label": n, "labels": [n, 1], "note": notes[n]}) for n in range(4)]
    write_tfrecord(tmp_path / "a.tfrecord", rows)
    (tmp_path / "labels.txt").write_text("0:crane\n1:cat\n2:crane\n3:bird's nest\n")
    window = open_window(tmp_path / "a.tfrecord")
    for condition, wanted in {
        "label = 'crane'": [0, 2],
        "\"Label\"<>'crane' AND label < 3": [1],
        "label IN ('cat', 'bird''s nest')": [1, 3],
        "label not in ('cat')": [0, 2, 3],
        "list_contains(labels, 'crane')": [0, 2],
        "label = '2'": [2],
        "note = 'label = ''cat'''": [0],
    }.items():
        type_filter(window, condition)
        assert all_numbers(window) == wanted and not window.notices.texts, condition
    type_filter(window, "label = 'Cat'")
    assert "has no class called 'Cat'. Did you mean 'cat'?" in window.notices.texts[0]


def test_names_are_completed_and_filters_recalled(open_window, towns):
    window = open_window(towns)
    bar = filtering(window).bar
    action(window, "Filter").trigger()
    QTest.keyClicks(bar, "cit")
    QTest.keyClick(bar.completion.popup(), Qt.Key.Key_Tab)
    QTest.keyClicks(bar, "= 'score")
    assert not bar.completion.popup().isVisible()
    assert bar.text() == '"place/city" = \'score'
    type_filter(window, "label = 1")
    type_filter(window, "label = ")
    type_filter(window, "label = 2")
    other = open_window(towns)
    recalled = []
    for _ in range(3):
        QTest.keyClick(filtering(other).bar, Qt.Key.Key_Up)
        recalled.append(filtering(other).bar.text())
    assert recalled == ["label = 2", "label = 1", "label = 1"]


def test_the_cell_menu_narrows_step_by_step(open_window, towns):
    window = open_window(towns)
    choose(window, 4, "label", "Keep This Value")
    choose(window, 4, "place/city", "Drop This Value")
    assert all_numbers(window) == [n for n in range(0, 60, 4) if n % 3 != 1]
    choose(window, 0, "score", "Records without This Feature")
    assert all_numbers(window) == [0, 20]
    assert filtering(window).bar.text().startswith('"label" = 0 AND')


def test_a_header_click_sorts_the_whole_dataset(open_window, towns):
    window = open_window(towns, "--where", "label = 2")
    header = window.browser.table.header

    def click():
        section = header.names.index("score")
        middle = header.sectionViewportPosition(section) + header.sectionSize(section) // 2
        QTest.mouseClick(header.viewport(), Qt.MouseButton.LeftButton, pos=QPoint(middle, 5))
        settle(window)
        return all_numbers(window)

    scored = [n for n in range(2, 60, 4) if n % 10]
    assert click() == [*scored, 10, 30, 50]
    assert click() == [*scored[::-1], 10, 30, 50] and current_number(window) == 58
    assert click() == list(range(2, 60, 4))


def test_the_filter_follows_the_scope_and_a_reload(open_window, towns):
    window = open_window(towns, "--where", "label = 3")
    window.session.narrow([1])
    settle(window)
    assert all_numbers(window) == [47, 51, 55, 59]
    action(window, "Reload").trigger()
    settle(window)
    assert all_numbers(window) == [47, 51, 55, 59]


def test_going_to_a_hidden_record_leaves_the_filter_but_keeps_its_text(open_window, towns):
    window = open_window(towns, "--where", "label = 3")
    go_to(window, "4")
    assert (current_number(window), len(window.session.rows)) == (4, 60)
    assert filtering(window).bar.text() == "label = 3" and not window.session.view.condition


def test_a_reload_stays_on_its_record_in_a_sorted_view(open_window, towns):
    window = open_window(towns, "--where", "label = 2")
    filtering(window).sort(True, "score")
    settle(window)
    go_to(window, "22")
    order = all_numbers(window)
    action(window, "Reload").trigger()
    settle(window)
    assert (current_number(window), all_numbers(window)) == (22, order) and order[0] == 58


def test_a_filter_and_order_that_made_way_come_back(open_window, towns):
    window = open_window(towns, "--where", "label = 3")
    filtering(window).sort(True, "score")
    settle(window)
    for expected in ([], THREES[::-1]):
        action(window, "Only Rows with Problems").trigger()
        settle(window)
        assert all_numbers(window) == expected
    go_to(window, "4")
    assert "set aside" in window.status.view.text()
    type_filter(window, "label = 3")
    assert all_numbers(window) == THREES[::-1]


def test_a_mistake_stays_marked_through_a_sort(open_window, towns):
    window = open_window(towns)
    type_filter(window, "lable = 1")
    filtering(window).sort(False, "score")
    settle(window)
    assert (
        near(pixels(filtering(window).bar), theme.colour("error")).sum()
        > filtering(window).bar.width()
    )


def test_without_a_match_there_is_no_value_to_keep(open_window, towns):
    window = open_window(towns)
    type_filter(window, "label = 9")
    action(window, "Keep This Value").trigger()
    settle(window)
    assert filtering(window).bar.text() == "label = 9"


def test_random_record_and_sample_stay_within_the_filter(open_window, towns):
    window = open_window(towns, "--where", "label = 3")
    action(window, "Random Record").trigger()
    settle(window)
    assert current_number(window) in THREES[1:]
    for _ in range(2):
        action(window, "Random Sample").trigger()
        settle(window)
        sample = all_numbers(window)
        assert len(sample) == 7 and set(sample) < set(THREES)
    assert "A random sample of 7 of 14 records." in window.notices.texts


def test_names_that_differ_in_case_are_shown_as_sql_has_them(open_window, tmp_path):
    write_tfrecord(tmp_path / "a.tfrecord", [example({"Label": n, "label": -n}) for n in range(3)])
    window = open_window(tmp_path / "a.tfrecord")
    assert window.features.rows.sql_names == {"Label": "Label~1", "label": "label~2"}
    choose(window, 2, "label", "Keep This Value")
    assert (filtering(window).bar.text(), all_numbers(window)) == ('"label~2" = -2', [2])


def test_matches_stream_in_and_cancel_keeps_them(open_window, towns, monkeypatch):
    window = open_window(towns)
    go_on, chunks = threading.Event(), shard_pass.ShardPass.chunks

    def slow(self, *arguments):
        for chunk in chunks(self, *arguments):
            assert not chunk.keys[0] >> ROW_BITS or go_on.wait(60)
            yield chunk

    monkeypatch.setattr(shard_pass.ShardPass, "chunks", slow)
    monkeypatch.setattr(search, "_LATEST_SECONDS", 0)
    type_filter(window, "label = 3", wait=False)
    wait_until(lambda: window.activity.tasks and window.status.view.text() == "10 match so far")
    window.activity.tasks[-1].button.click()
    go_on.set()
    settle(window)
    assert all_numbers(window) == THREES[:10]
    assert window.status.view.text() == "10 match in the part that was searched"


def test_a_payload_without_a_kernel_is_filtered_in_another_process(
    open_window, tmp_path, monkeypatch
):
    write_tfrecord(tmp_path / "a.tfrecord", [field(1, n) + field(3, 7) for n in range(5000)])
    window = open_window(tmp_path / "a.tfrecord")
    monkeypatch.setattr(shard_pass, "chunk_of", None)  # it would fail in this one
    type_filter(window, f"{quoted(next(iter(window.session.schema.features)))} = 4999")
    assert shown_numbers(window) == [4999]
    assert profiling(window).panel.coverage.text() == "1 of 5,000 records"
