"""A folder of samples, saved dicts, and what a folder leaves unread."""

import numpy as np
from PySide6.QtCore import Qt

from tests.support.window import action, settle, shown_column, shown_numbers


def test_samples_are_a_record_each_until_that_is_switched_off(open_window, tmp_path):
    for number in range(3):
        np.savez(tmp_path / f"s{number}.npz", points=np.ones((2, 3)), label=number)
    window = open_window(tmp_path)
    assert shown_column(window, "label") == ["0", "1", "2"]
    for checked, count in ((True, 6), (False, 3)):
        assert action(window, "One Record per Array File").isChecked() == checked
        action(window, "One Record per Array File").trigger()
        settle(window)
        assert len(shown_numbers(window)) == count


def test_saved_dicts_are_columns_and_unread_files_are_listed(open_window, tmp_path):
    np.save(tmp_path / "a.npy", np.array([{"word": "cat", "ids": [1, 2]}, {"word": "dog"}]))
    (tmp_path / "more.7z").write_bytes(b"7z\xbc\xaf\x27\x1c")
    window = open_window(tmp_path)
    assert shown_column(window, "word") == ["cat", "dog"]
    action(window, "Files").trigger()
    settle(window)
    (item,) = window.workspace.files.findItems("more.7z", Qt.MatchFlag.MatchRecursive)
    assert item.parent().text(0) == "Not read: 1" and "7-Zip" in item.toolTip(0)
