import numpy as np
import pytest
from PySide6.QtWidgets import QPushButton
from safetensors.numpy import save_file

from tests.formats.hdf5.test_hdf5 import write_robomimic
from tests.support.window import action, settle, shown_column, wait_until
from viewer.ui.arrays.attributes import AttributeTree
from viewer.ui.arrays.raw_dialog import RawDialog
from viewer.ui.views.command import command_words


def test_a_file_without_a_header_offers_view_as(open_window, tmp_path):
    np.arange(600, dtype="i4").tofile(path := tmp_path / "tokens.npy")
    window = open_window(path)
    [offer] = [one for one in window.findChildren(QPushButton) if one.text() == "View As…"]
    offer.click()
    dialog = window.findChild(RawDialog)
    wait_until(dialog.ok.isEnabled)
    assert dialog.dtype.currentText() == "int32"
    dialog.shape.setText("?,?")
    wait_until(lambda: "no shape" in dialog.summary.text())
    assert not dialog.ok.isEnabled()
    dialog.shape.setText("?,100")
    wait_until(lambda: dialog.summary.text() == "int32[6×100].")
    assert "101 102" in dialog.values.toPlainText()
    dialog.ok.click()
    wait_until(lambda: window.session.dataset.rows == 6)
    settle(window)
    assert "--shape=?,100" in command_words(
        window.session.dataset.paths, window.session.dataset.options, window.session.view
    )
    assert action(window, "View Raw Array As").isEnabled()


def test_episodes_show_their_attributes(open_window, tmp_path):
    window = open_window(write_robomimic(tmp_path / "a.hdf5"))
    group = window.findChild(AttributeTree).topLevelItem(0)
    assert (group.text(0), group.child(0).text(0)) == ("data", 'env_args: {"env_name": "Lift"}')
    assert shown_column(window, "attrs/num_samples")[:2] == ["3", "4"]


def test_a_checkpoint_lists_names_first(open_window, tmp_path):
    save_file({"w": np.ones((8, 8), "f4")}, tmp_path / "a.safetensors")
    names = open_window(tmp_path / "a.safetensors").session.columns.names
    assert names == ["name", "tensor", "shape", "dtype", "min", "max", "nan_count", "inf_count"]


@pytest.mark.parametrize("count", [3, 40])
def test_samples_show_their_file_names(open_window, tmp_path, count):
    for number in range(count):
        np.savez(tmp_path / f"case{number}.npz", image=np.ones((9, 8, 3), "u1"), label=number)
    window = open_window(tmp_path)
    columns = window.session.columns
    assert list(map(columns.title_of, columns.names)) == ["image", "label", "file name"]
    shown = shown_column(window, "parse_filename(_file)")
    assert shown[:3] == ["case0.npz", "case1.npz", "case2.npz"]
