import numpy as np
import pytest
from PySide6.QtWidgets import QLabel, QPushButton
from safetensors.numpy import save_file

from tests.formats.hdf5.test_hdf5 import write_robomimic
from tests.support.window import action, settle, shown_column, wait_until
from viewer.content.arrays import statistics
from viewer.ui.arrays.attributes import AttributeTree
from viewer.ui.arrays.raw_dialog import RawDialog
from viewer.ui.panes.plot.view import PlotView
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

    again = open_window(path)
    assert again.session.dataset.rows == 6
    said = "This file is read as int32[?,100], as you last chose."
    assert said in [one.text() for one in again.findChildren(QLabel)]
    np.save(path, np.arange(9))
    assert open_window(path).session.dataset.options.raw is None


def test_a_huge_raw_array_is_plotted_from_a_sample(open_window, tmp_path, monkeypatch):
    monkeypatch.setattr(statistics, "MOST_READ_UNASKED", 1 << 20)
    monkeypatch.setattr(statistics, "_SAMPLED_PER_BIN", 16)
    np.arange(1 << 21, dtype="f4").tofile(path := tmp_path / "signal.bin")
    window = open_window(path, "--dtype", "float32")
    wait_until(lambda: (view := window.findChild(PlotView)) and "max" in view.figures.text())
    view = window.findChild(PlotView)
    assert view.figures.text().startswith("In a sample of 16,384 values")
    assert view.plot.overview.highs[:2, 0].tolist() == [15, 2048 + 15]
    assert view.plot.finer(range(1 << 20)).highs[0, 0] == 1023


def test_the_status_bar_names_the_episode(open_window, tmp_path):
    window = open_window(write_robomimic(tmp_path / "a.hdf5"))
    window.session.go_to(window.session.dataset.key_at(10))
    wait_until(lambda: window.status.view.text() == "data/demo_10")


def test_episodes_show_their_attributes(open_window, tmp_path):
    window = open_window(write_robomimic(tmp_path / "a.hdf5"))
    group = window.findChild(AttributeTree).topLevelItem(0)
    assert (group.text(0), group.child(0).text(0)) == ("data", 'env_args: {"env_name": "Lift"}')
    assert shown_column(window, "attrs/num_samples")[:2] == ["3", "4"]


@pytest.mark.parametrize("shape", [(8, 8), (), (0, 3)])
def test_a_checkpoint_lists_names_first_and_then_tensors(open_window, tmp_path, shape):
    save_file({"w": np.ones(shape, "f4")}, tmp_path / "a.safetensors")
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


def test_one_attribute_leaves_the_sidebar_to_the_features(open_window, tmp_path):
    save_file({"w": np.ones((2, 2), "f4")}, tmp_path / "a.safetensors", {"format": "pt"})
    window = open_window(tmp_path / "a.safetensors")
    tree, side = window.findChild(AttributeTree), window.workspace.side
    assert tree.height() < 4 * tree.sizeHintForRow(0)
    parts = [side.widget(place) for place in range(side.count())]
    unused = side.height() - sum(one.height() for one in parts if one.isVisible())
    assert unused <= side.count() * side.handleWidth()
