import json

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtTest import QAbstractItemModelTester, QTest

from tests.support import example, jpeg, write_recordio, write_tfrecord
from tests.support.systems import needs_links, not_on_windows
from tests.support.window import (
    action,
    current_number,
    go_to,
    near,
    pixels,
    press,
    settle,
    shown_numbers,
)
from tests.ui.problems.driving import answer_dialog, click, click_row, listed, panel_of
from viewer.core.findings import Finding
from viewer.ui.widgets import theme

SMALL = [example({"id": number}) for number in range(30)]


def test_a_healthy_file_takes_one_line_and_says_what_cannot_be_known(open_window, tmp_path):
    window = open_window(write_recordio(tmp_path / "a.rec", SMALL))
    panel = panel_of(window)
    assert panel.title.text() == "No damage found" and panel.height() < 45
    assert not action(window, "Repair").isEnabled()
    action(window, "Problems").trigger()
    assert panel.detail.isVisible() and "cannot be known" in panel.detail.text()


def test_problems_appear_by_kind_and_a_click_goes_to_the_record(open_window, three_faults):
    window = open_window(three_faults)
    panel = panel_of(window)
    assert panel.title.text() == "3 errors" and panel.list.isVisible()
    assert listed(window)[::2] == ["Checksum mismatch", "Broken framing", "Cut short"]
    assert near(pixels(panel.list), (220, 50, 55), 40).sum() > 150
    click_row(window, 5)
    assert current_number(window) == 39
    assert panel.detail.text().startswith("Record 39 at byte 2,106: The file ends")
    row = panel.list.visualRect(panel.list.currentIndex())
    assert near(pixels(panel.list.viewport(), row), theme.colour("selection"), 2).mean() > 0.6


def test_keys_step_through_problems_and_round_again(open_window, three_faults):
    window, visited = open_window(three_faults), []
    for key in "nnnnp":
        press(window, key)
        visited.append(current_number(window))
    assert visited == [3, 20, 39, 3, 39]
    assert panel_of(window).list.currentIndex().row() == 5


def test_the_list_works_by_keyboard(open_window, three_faults):
    window = open_window(three_faults)
    view = panel_of(window).list
    QAbstractItemModelTester(
        view.problems, QAbstractItemModelTester.FailureReportingMode.Warning, view
    )
    for key in (Qt.Key.Key_Home, Qt.Key.Key_Left, Qt.Key.Key_Down, Qt.Key.Key_Down):
        QTest.keyClick(view, key)
    settle(window)
    assert listed(window)[:2] == ["Checksum mismatch", "Broken framing"]
    assert current_number(window) == 20


def test_only_rows_with_problems(open_window, three_faults):
    window = open_window(three_faults)
    click(window, "Only these")
    assert shown_numbers(window) == [3, 20, 39] and panel_of(window).only.isChecked()
    go_to(window, "4")
    assert len(window.session.rows) == 40 and not panel_of(window).only.isChecked()


def test_only_problems_follows_the_shard_in_view(open_window, tmp_path):
    for number in range(2):
        write_tfrecord(tmp_path / f"{number}.tfrecord", SMALL, damaged=[5])
    window = open_window(tmp_path)
    action(window, "Only Rows with Problems").trigger()
    window.session.narrow([1])
    settle(window)
    assert shown_numbers(window) == [35]


def test_new_findings_leave_the_chosen_one_in_place(open_window, three_faults):
    window = open_window(three_faults)
    click_row(window, 5)
    flood = (Finding("checksum", "Bad.", row=number % 40) for number in range(200_000))
    window.session.dataset.shards[0].table.findings.extend(flood)
    window.session.findings_changed.emit()
    settle(window)
    panel = panel_of(window)
    assert panel.title.text() == "200,003 errors"
    assert listed(window)[:2] == ["Checksum mismatch", "Broken framing"]  # too long to stay open
    assert panel.list.current.finding.kind == "truncated" and current_number(window) == 39
    click_row(window, 0)
    assert panel.list.problems.rowCount() == 200_006


def test_a_spoiled_member_is_one_stop_but_many_rows(open_window, tmp_path):
    np.savez(tmp_path / "a.npz", good=np.arange(9), bad=np.full(5, 0x4141414141414141))
    data = (tmp_path / "a.npz").read_bytes()
    (tmp_path / "a.npz").write_bytes(data.replace(b"AAAA", b"AAAB", 1))
    window = open_window(tmp_path / "a.npz")
    click(window, "Only these")
    assert shown_numbers(window) == [0, 1, 2, 3, 4] and len(listed(window)) == 2


@not_on_windows("Windows allows no tag in a name")
def test_findings_without_a_record_name_their_file_as_text(open_window, tmp_path):
    write_tfrecord(tmp_path / "a-0-of-2.tfrecord", SMALL)
    (tmp_path / "<b>x.tfrecord").write_text("<html>Not found</html>")
    window = open_window(tmp_path)
    assert listed(window)[::2] == ["Missing shard", "Not a dataset"]
    click_row(window, 3)
    assert panel_of(window).detail.text().startswith("<b>x.tfrecord")
    assert not panel_of(window).only.isVisible()


def test_the_offer_to_ignore_checksums(open_window, tmp_path):
    window = open_window(write_tfrecord(tmp_path / "a", SMALL, damaged=range(30)))
    assert len(listed(window)) == 2 and len(window.notices.texts) == 1
    click(window, "Ignore checksums")
    assert window.session.dataset.intact == 30 and listed(window) == []
    assert panel_of(window).title.text() == "Checksums ignored"
    assert action(window, "Repair").isEnabled()


def test_deep_check_then_report(open_window, tmp_path):
    payloads = [example({"id": 1, "image": jpeg(), "x": 0.5})] * 8
    payloads[6] = example({"id": 1, "image": jpeg(), "x": np.nan})
    payloads[4] = example({"id": 1, "image": jpeg()[:800], "x": 0.5})
    window = open_window(write_tfrecord(tmp_path / "a.tfrecord", payloads))
    click(window, "Deep check")
    assert panel_of(window).title.text() == "1 error, 1 warning"
    click_row(window, 3)
    assert (current_number(window), window.session.feature) == (6, "x")
    action(window, "Save Report").trigger()
    answer_dialog(window, tmp_path / "a-report.txt")
    assert "NaN or infinity: 1 warning" in (tmp_path / "a-report.txt").read_text()
    action(window, "Save Report").trigger()
    answer_dialog(window, tmp_path / "r.JSON")
    saved = json.loads((tmp_path / "r.JSON").read_text())
    assert [one["record"] for one in saved["findings"]] == [4, 6]
    assert "was decoded" in saved["checked"][-1]
    action(window, "Audit").trigger()
    settle(window)
    action(window, "Save Report").trigger()
    answer_dialog(window)
    page = (tmp_path / "a-report.html").read_text()
    assert all(part in page for part in ("--record 6", "<img", "<h2>Audit</h2>"))


def test_deep_findings_are_there_when_the_data_is_opened_again(open_window, tmp_path):
    payloads = [example({"image": jpeg()})] * 7 + [example({"image": jpeg()[:800]})]
    path = write_tfrecord(tmp_path / "a.tfrecord", payloads)
    click(open_window(path), "Deep check")
    window = open_window(path, "--where", "list_contains(_problems, 'image')")
    assert panel_of(window).title.text() == "1 error" and panel_of(window).is_open
    assert (len(window.session.rows), current_number(window)) == (1, 7)


def test_the_window_can_start_with_a_deep_check(open_window, tmp_path):
    window = open_window(write_tfrecord(tmp_path / "a", SMALL), "--deep")
    assert panel_of(window).title.text() == "No problems after a deep check"


def test_a_deep_check_that_adds_nothing_to_the_damage_says_so(open_window, three_faults):
    window, said = open_window(three_faults), []
    window.status.say = said.append  # the status bar shows it only for a moment
    click(window, "Deep check")
    assert said == ["The deep check found nothing more"]


def test_a_cancelled_deep_check_claims_nothing(open_window, tmp_path):
    window = open_window(write_tfrecord(tmp_path / "a", SMALL))
    click(window, "Deep check", wait=False)
    action(window, "Cancel").trigger()
    settle(window)
    panel = panel_of(window)
    assert "deep check stopped" in panel.title.text() and not window.activity.tasks
    assert "was not checked" in panel.detail.text()
    click(window, "Deep check")
    assert panel.title.text() == "No problems after a deep check"


def test_another_dataset_starts_afresh(open_window, three_faults, tmp_path):
    window = open_window(three_faults)
    click(window, "Only these")
    click(window, "Deep check", wait=False)
    window.opener.open_paths([str(write_tfrecord(tmp_path / "b", SMALL))])
    settle(window)
    panel = panel_of(window)
    assert (panel.title.text(), listed(window), panel.is_open) == ("No damage found", [], False)
    assert len(window.session.rows) == 30 and not window.activity.tasks


@needs_links
def test_a_file_that_cannot_be_read_is_no_damage(open_window, tmp_path):
    write_tfrecord(tmp_path / "0.tfrecord", SMALL)
    (tmp_path / "1.tfrecord").symlink_to("gone")
    window = open_window(tmp_path)
    panel = panel_of(window)
    assert panel.title.text() == "1 file could not be read"
    assert listed(window) == ["Could not be read", "1.tfrecord"]
    assert panel.checked.text().startswith("Not all was read")
    assert not action(window, "Repair").isEnabled()
