import threading

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

import viewer
from tests.support import example, write_tfrecord
from tests.support.copies import flawed_set, photo, split_arrays
from tests.support.window import action, all_numbers, current_number, pixels, settle, wait_until
from viewer.core.cancel import check_cancelled
from viewer.core.errors import ClusterError
from viewer.tasks import runner
from viewer.tasks.audit import run
from viewer.ui.audit.controller import Auditing
from viewer.ui.marks.controller import Marking
from viewer.ui.problems.deep_check import DeepRun


def do(window, text):
    action(window, text).trigger()
    settle(window)
    return window.controller(Auditing)


def click(window, widget, point=None):
    QTest.mouseClick(widget, Qt.MouseButton.LeftButton, pos=point or widget.rect().center())
    settle(window)


def click_line(window, start):
    tree = window.controller(Auditing).panel.summary
    (item,) = tree.findItems(start, Qt.MatchFlag.MatchStartsWith | Qt.MatchFlag.MatchRecursive)
    tree.scrollToItem(item)
    click(window, tree.viewport(), tree.visualItemRect(item).center())


def rejected(path):
    return [n for n, mark in viewer.open(path).marks().items() if "rejected" in mark["tags"]]


@pytest.fixture
def window(open_window, tmp_path):
    (tmp_path / "set").mkdir()
    return open_window(flawed_set(tmp_path / "set"))


@pytest.mark.parametrize("apart", [False, True])
def test_each_line_of_an_audit_leads_to_its_records(window, monkeypatch, apart):
    monkeypatch.setattr(runner, "needs_process", lambda *_: apart)
    panel = do(window, "Audit").panel
    monkeypatch.setattr(runner, "needs_process", lambda *_: False)
    assert panel.status.text().startswith("Audited 16 records")
    assert window.controller(DeepRun).finished
    for line, records in {"Bad image": [10], "Blurred": [6], "val lacks": [10, 11]}.items():
        click_line(window, line)
        assert (all_numbers(window), current_number(window)) == (records, records[0])
    click_line(window, "val: 2 classes")
    click_line(window, "1: 1 record")
    assert all_numbers(window) == [15]
    click_line(window, "Duplicates across")
    assert panel.groups.isVisible()


def test_groups_stand_side_by_side_with_leaks_first(window):
    groups = do(window, "Find Duplicates").panel.groups
    tiles = list(groups.tiles())
    assert [groups.found.numbers[place] for _, place, _ in tiles] == [4, 13, 2, 9]
    left, right = (pixels(groups.viewport(), box)[20:-20] for _, _, box in tiles[:2])
    assert np.abs(left.mean((0, 1)) - np.asarray(photo(4))[10:-10].mean((0, 1))).max() < 10
    assert np.abs(left - right[:, ::-1]).mean() < 8 < np.abs(left - right).mean()
    click(window, groups.viewport(), tiles[1][2].center())
    assert current_number(window) == 13
    QTest.keyClick(groups, Qt.Key.Key_Down)
    settle(window)
    assert current_number(window) == 2
    groups.scroll_past(0)
    click(window, groups.viewport(), QPoint(20, 30))
    assert all_numbers(window) == [4, 13]


def test_copies_are_rejected_and_one_of_each_is_left(window, tmp_path):
    panel = do(window, "Find Duplicates").panel
    box = next(panel.groups.tiles())[2]
    before = pixels(panel.groups.viewport(), box)
    click(window, panel.reject_leaks)
    assert rejected(tmp_path / "set") == [4]
    assert np.abs(pixels(panel.groups.viewport(), box) - before).mean() > 20
    viewer.open(tmp_path / "set").mark(2, tag="rejected")
    click(window, panel.keep_one)
    assert rejected(tmp_path / "set") == [2, 4]
    panel.groups.keep_asked.emit(1, 4)
    settle(window)
    assert rejected(tmp_path / "set") == [2, 13]


def test_near_copies_can_be_left_out(window):
    panel = do(window, "Find Duplicates").panel
    click(window, panel.near, QPoint(8, panel.near.height() // 2))
    assert panel.groups.found.numbers.tolist() == [2, 9]
    assert not panel.reject_leaks.isEnabled()


def test_records_without_pictures_are_grouped_too(open_window, tmp_path):
    rows = [example({"text": b"word %d" % (number % 3)}) for number in range(4)]
    panel = do(open_window(write_tfrecord(tmp_path / "a", rows)), "Find Duplicates").panel
    assert panel.sentence.text().startswith("1 group of duplicates among 4 records")
    assert pixels(panel.groups.viewport(), next(panel.groups.tiles())[2])[5:-5, 5:-5].std() > 5


def test_a_cancelled_audit_says_so_and_resumes(window, monkeypatch):
    began, index = threading.Event(), run._index

    def endless(*_):
        began.set()
        while not threading.Event().wait(0.005):
            check_cancelled()

    monkeypatch.setattr(run, "_index", endless)
    action(window, "Audit").trigger()
    wait_until(began.is_set)
    panel = do(window, "Cancel").panel
    assert "stopped" in panel.status.text() and not panel.keep_one.isEnabled()
    monkeypatch.setattr(run, "_index", index)
    click(window, panel.resume)
    assert panel.status.text().startswith("Audited 16") and not panel.resume.isVisible()


def test_the_failure_of_a_cluster_gets_no_second_notice(window, monkeypatch):
    def fail(*_):
        raise ClusterError("The scheduler does not answer.")

    monkeypatch.setattr(run, "_index", fail)
    assert do(window, "Audit").panel.resume.isVisible()
    assert "audit failed" not in window.notices.bars


def test_a_failed_audit_shows_its_whole_cause_until_it_is_resumed(window, monkeypatch):
    cause = f"sftp://lab/{'folder/' * 20} could not be fetched (Connection refused)."

    def fail(*_):
        raise viewer.ReadError(cause)

    with monkeypatch.context() as patch:
        patch.setattr(run, "_index", fail)
        panel = do(window, "Audit").panel
    assert window.notices.texts == [cause] and "stopped" in panel.status.text()
    panel.resume.click()
    assert (window.notices.texts, panel.status.text()) == ([], "Auditing…")
    settle(window)
    assert panel.status.text().startswith("Audited 16")


def test_find_similar_and_the_measures_sort_the_rows(window):
    window.session.move_to(4)
    settle(window)
    do(window, "Find Similar")
    assert (all_numbers(window)[:2], len(all_numbers(window))) == ([4, 13], 16)
    do(window, "Darkest First")
    assert current_number(window) == 7
    do(window, "Back")
    assert all_numbers(window)[:2] == [4, 13]


def test_a_leak_between_arrays_shows_a_picture_of_each(open_window, tmp_path):
    window = open_window(path := split_arrays(tmp_path / "a.npz"))
    panel = do(window, "Find Duplicates").panel
    boxes = [box for _, _, box in panel.groups.tiles()]
    left, right = (pixels(panel.groups.viewport(), box)[8:-8, 8:-8].astype(int) for box in boxes)
    assert np.abs(left - right).mean() < 8 < left.std()
    for box, place in zip(boxes, [(1, "x_test"), (5, "x_train")], strict=True):
        click(window, panel.groups.viewport(), box.center())
        assert (current_number(window), window.session.feature) == place
    click(window, panel.reject_leaks)
    assert rejected(path) == [5]


def test_records_that_were_rejected_before_are_counted_apart(window):
    panel = do(window, "Find Duplicates").panel
    click(window, panel.reject_leaks)
    click(window, panel.keep_one)
    assert "Rejected 2 records, of which 1 did not change." in window.notices.texts


def test_the_first_mark_moves_no_line_from_under_the_pointer(window):
    panel = do(window, "Audit").panel
    before = panel.geometry()
    window.controller(Marking).judge(False)
    settle(window)
    bar = window.controller(Marking).bar
    assert bar.isVisible() and bar.y() < panel.y() and panel.geometry() == before
