import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from tests.support import example, write_tfrecord
from tests.support.window import (
    action,
    all_numbers,
    click_bar,
    current_number,
    near,
    pixels,
    profiling,
    settle,
)
from viewer.ui.profile import profiler
from viewer.ui.widgets import theme


def test_bars_are_as_tall_as_their_counts(open_window, tmp_path):
    np.savez(
        tmp_path / "a.npz", label=np.repeat(np.arange(8), np.arange(1, 9) * 10), x=np.zeros(360)
    )
    window = open_window(tmp_path / "a.npz", "--feature", "label")
    chart = profiling(window).panel.chart
    drawn = near(pixels(chart), theme.colour("accent"), 30).sum(axis=0)
    heights = np.array([drawn[int(chart.slot(place).center().x())] for place in range(8)])
    assert np.abs(heights - heights[-1] * np.arange(1, 9) / 8).max() <= 2 and heights[-1] > 20
    assert window.features.rows.distributions == {"label": list(range(10, 90, 10))}
    assert "max\xa07" in profiling(window).panel.figures.text()


def test_a_click_on_a_bar_filters_to_it(open_window, towns):
    window = open_window(towns, "--feature", "label")
    chart = profiling(window).panel.chart
    assert profiling(window).panel.coverage.text() == "All 60 records (1 damaged)"
    click_bar(window, chart, 1)
    click_bar(window, chart, 2)
    assert all_numbers(window) == list(range(2, 60, 4))
    window.session.choose_feature("place/city")
    settle(window)
    oslo = [bar.label for bar in chart.bars].index("Oslo")
    click_bar(window, chart, oslo, Qt.KeyboardModifier.ShiftModifier)
    assert all_numbers(window) == list(range(6, 60, 12))


def test_bars_have_class_names_and_take_the_keyboard(open_window, tmp_path):
    write_tfrecord(tmp_path / "a.tfrecord", [example({"label": n % 2}) for n in range(6)])
    (tmp_path / "labels.txt").write_text("0:cat\n1:dog\n")
    window = open_window(tmp_path / "a.tfrecord")
    chart = profiling(window).panel.chart
    assert [bar.label for bar in chart.bars] == ["0 cat", "1 dog"]
    for key in (Qt.Key.Key_Down, Qt.Key.Key_Down, Qt.Key.Key_Return):
        QTest.keyClick(chart, key)
    settle(window)
    assert all_numbers(window) == [1, 3, 5]


def test_a_partial_profile_says_so_and_can_be_completed(open_window, towns, monkeypatch):
    first_shard = (towns / "train-0.tfrecord").stat().st_size + 100
    monkeypatch.setattr(profiler, "UNASKED_BYTES", first_shard)
    monkeypatch.setattr(profiler, "UNASKED_BYTES_WITHOUT_KERNEL", first_shard)
    window = open_window(towns, "--feature", "label")
    assert profiling(window).panel.coverage.text() == "Only the first 40 records"
    profiling(window).panel.more.click()
    settle(window)
    assert (
        profiling(window).panel.coverage.text().startswith("All 60")
        and profiling(window).panel.more.isHidden()
    )


def test_a_click_in_the_plot_goes_to_the_record(open_window, towns):
    window = open_window(towns, "--feature", "score")
    action(window, "Plot against Record Number").trigger()
    settle(window)
    plot = profiling(window).trend.plot
    pixels(plot)
    at = plot.mapFromScene(plot.getViewBox().mapViewToScene(QPointF(47, 47 / 64)))
    assert near(
        pixels(plot)[at.y() - 2 : at.y() + 3, at.x() - 2 : at.x() + 3], theme.colour("accent")
    ).any()
    QTest.mouseClick(plot.viewport(), Qt.MouseButton.LeftButton, pos=at)
    settle(window)
    assert current_number(window) == 47


def test_copied_code_reads_the_filtered_records(open_window, towns, capsys):
    window = open_window(towns, "--feature", "label", "--where", "_record IN (5, 46)")
    action(window, "Copy as Python Code").trigger()
    exec(QApplication.clipboard().text(), {})
    assert capsys.readouterr().out == "5 [1]\n46 [2]\n"
    action(window, "Copy as TensorFlow Code").trigger()
    settle(window)
    assert "'score': tf.io.VarLenFeature(tf.float32)" in QApplication.clipboard().text()


def test_the_chart_gives_way_to_the_figures(open_window, tmp_path):
    values = [0.123456, -98765.4, float("nan"), float("inf")]
    write_tfrecord(tmp_path / "a.tfrecord", [example({"x": values * n}) for n in (900, 1000)])
    window = open_window(tmp_path / "a.tfrecord")
    panel = profiling(window).panel
    needed = panel.figures.heightForWidth(panel.figures.width())
    assert needed >= 3 * panel.fontMetrics().height()
    panel.setFixedHeight(needed + 6 * panel.fontMetrics().height())
    settle(window)
    assert panel.figures.height() >= needed
