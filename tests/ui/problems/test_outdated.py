from PySide6.QtWidgets import QPushButton

from tests.support import example, jpeg, recordscope, write_tfrecord
from tests.support.window import settle
from viewer.table.saved import deep_findings


def test_findings_that_hold_no_more_are_not_passed_over(open_window, tmp_path):
    records = [example({"image": jpeg()})] * 9 + [example({"image": jpeg()[:-200]})]
    path = write_tfrecord(tmp_path / "a.tfrecord", records)
    assert recordscope("check", path, "--deep").status == 1
    assert not open_window(path).notices.texts
    (tmp_path / "labels.txt").write_text("cat")
    window = open_window(path)
    assert "An earlier deep check found problems" in window.notices.texts[0]
    next(one for one in window.findChildren(QPushButton) if one.text() == "Check Now").click()
    settle(window)
    assert not window.notices.texts and len(window.session.dataset.shards[0].content_findings) == 1


def test_the_version_of_the_checks_follows_their_source(monkeypatch):
    whole = deep_findings.checks_version.__wrapped__()
    for folder in deep_findings._CHECKS:
        monkeypatch.setattr(deep_findings, "_CHECKS", (folder,))
        assert deep_findings.checks_version.__wrapped__() != whole
