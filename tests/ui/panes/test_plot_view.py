import numpy as np
from PySide6.QtCore import Qt

from tests.support import sequence_example
from tests.support.window import near
from viewer.content.images.colours import colour_table
from viewer.ui.widgets import theme
from viewer.ui.widgets.series import curve_colour


def drawn(it, x, y, curve=0):
    return near(it.patch(x, y, 3), curve_colour(curve), 70).any()


def test_a_long_curve_keeps_its_peak_and_zooms_to_samples(show):
    values = np.zeros(3_000_000, np.float32)
    values[[1_234_567, 5, 6]] = 8, np.nan, np.inf
    it = show(values)
    assert it.pane == "plot"
    assert drawn(it, 1_234_567, 7)
    assert not drawn(it, 2_000_000, 7)
    assert "max 8" in it.view.figures.text()
    assert "NaN 1  ·  inf 1" in it.view.figures.text()
    it.view.chart.box.setXRange(1_234_560, 1_234_575)
    it.wait()
    assert it.point_at(1_234_567, 4) == "[1,234,567]  8.0"
    assert it.point_at(1_234_568, 4) == "[1,234,568]  0.0"


def test_columns_as_curves_scatter_histogram_and_log(show):
    it = show(np.column_stack([np.arange(1, 101), np.full(100, 1000), np.arange(100) % 2]))
    assert drawn(it, 50, 51)
    assert drawn(it, 50, 1000, curve=1)
    assert [text for _, text in it.view.scale_bar.scale.keys] == [f"column {n}" for n in range(3)]
    it.do("log")
    assert drawn(it, 50, 3, curve=1)
    assert "log scale" in it.notes
    it.do("log")
    it.pick(it.view.modes, "Scatter")
    it.view.columns[1].setValue(2)
    it.wait()
    assert it.point_at(30, 1) == "row 29  (30, 1)"
    it.pick(it.view.modes, "Histogram")
    assert it.point_at(999, 20).endswith("100 values")


def test_complex_values_by_part(show):
    it = show(np.full(9, 3 + 4j))
    for part, value in {
        "Magnitude": "5.0",
        "Real": "3.0",
        "Imaginary": "4.0",
        "Phase": "0.927",
    }.items():
        it.pick(it.view.parts, part)
        assert it.point_at(4, float(value)).startswith(f"[4]  {value}")


def test_a_numeric_sequence_is_a_heat_map_and_ragged_steps_are_marked(show):
    steps = {"v": [[0.0, 1.0], [2.0], [3.0, 4.0]], "word": ["a", "b"]}
    it = show(sequence_example({}, steps))
    it.choose("v")
    assert (it.pane, it.view.modes.currentText()) == ("plot", "Heat map")
    assert it.colour(1, 2) == colour_table("Viridis")[255].tolist()
    assert near(np.array(it.colour(1, 1)), theme.colour("base"))
    it.tab("steps")
    assert [it.cell(row) for row in range(3)] == ["[0, 1]", "2", "[3, 4]"]
    model = it.view.model
    marked = [
        (r, c)
        for r in range(3)
        for c in range(2)
        if model.index(r, c).data(Qt.ItemDataRole.BackgroundRole) == theme.colour("warning_fill")
    ]
    assert marked == [(1, 0), (2, 1)]


def test_odd_arrays_show_in_every_pane_that_offers_to(show, tmp_path):
    arrays = {
        "nan": np.full((9, 9), np.nan),
        "constant": np.full(9, 7),
        "empty": np.zeros((4, 0)),
        "vast": np.array([[-1.7e308, 1.7e308, 0, np.inf]] * 2),
        "tiny": np.array([5e-324, 0, 1e-323, 0, 0]),
        "unsigned": np.array([[0, 2**64 - 1], [2**63, 1]], np.uint64),
        "flags": np.ones((9, 9, 3), bool),
        "half": np.full((9, 9, 3), 65504, ">f2"),
        "dates": np.array(["2020-01-01", "NaT"], "M8[D]"),
        "void": np.zeros((2, 2), "V2"),
    }
    np.savez(tmp_path / "odd.npz", **arrays)
    it = show(tmp_path / "odd.npz")
    for name in arrays:
        it.choose(name, whole=True)
        for pane in [one for one in it.preview.header.names if one != "overview"]:
            it.tab(pane)
            modes = it.view.modes if pane == "plot" else None
            for mode in [modes.itemText(at) for at in range(modes.count())] if modes else [None]:
                if mode:
                    it.pick(modes, mode)
                it.preview.grab()
                failure = it.preview.answer.failure
                assert failure is None or "no values" in failure, (name, pane, mode)


def test_a_sparse_archive_of_vast_shape_shows_its_pattern(show, tmp_path):
    members = {"row": [3, 2**34], "col": [2**35, 5], "data": [1.0, 2.0]}
    np.savez(tmp_path / "m.npz", format=np.array(b"coo"), shape=(2**35, 2**36), **members)
    it = show(tmp_path / "m.npz")
    assert it.pane == "pattern"
    assert "2 non-zeros" in it.view.facts.text()
    assert drawn(it, 2**35 + 2**29, 2**28)
    assert not drawn(it, 2**35, 2**34)
    it.view.chart.box.setRange(xRange=(0, 10), yRange=(2**34 - 5, 2**34 + 5))
    it.wait()
    assert it.point_at(5, 2**34) == "[17,179,869,184, 5]  non-zero"
