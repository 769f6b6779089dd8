import itertools

import numpy as np
import pytest

from viewer.content.arrays.memory import MemoryArray
from viewer.content.arrays.slicing import default_axes, read_plane, slicing_for
from viewer.content.arrays.sparse import SparseMatrix
from viewer.content.arrays.statistics import Curves, figures_of, histogram_of
from viewer.content.images.colours import NAN_COLOUR
from viewer.content.images.render import Display, render
from viewer.content.model import array_content
from viewer.content.overrides import Look


class Counting(MemoryArray):
    count = 0

    def read(self, ranges):
        values = super().read(ranges)
        self.count += values.size
        return values


def sliced(array, look=None):
    content = array_content(array)
    return content.item(), slicing_for(content, content.item(), look or Look())


@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((), (None, None, None)),
        ((1, 9), (1, None, None)),
        ((20, 30, 1), (0, 1, None)),
        ((20, 30, 3), (0, 1, 2)),
        ((3, 20, 30), (1, 2, 0)),
        ((100, 221, 6), (0, 1, None)),
        ((50, 28, 28), (1, 2, None)),
        ((500, 8, 8), (1, 2, None)),
        ((9, 3, 32, 32), (2, 3, 1)),
        ((9, 32, 32, 4), (1, 2, 3)),
    ],
)
def test_the_axes_shown_at_first(shape, axes):
    assert default_axes(shape, np.dtype("u1")) == axes


def test_any_two_axes_give_numpys_slice_and_read_nothing_else():
    values = np.arange(2 * 3 * 4 * 5).reshape(2, 3, 4, 5)
    for rows, columns in itertools.permutations(range(4), 2):
        array = Counting(values)
        item, slicing = sliced(array, Look(axes=(rows, columns, -1), ndim=4))
        plane = read_plane(item, slicing.at(dict.fromkeys(range(4), 1)), 100)
        assert np.array_equal(plane.values, np.moveaxis(values, (rows, columns), (2, 3))[1, 1])
        assert array.count == plane.values.size


def test_every_pick_of_an_axis_takes_effect():
    random, values, look = np.random.default_rng(0), np.zeros((3, 4, 9, 3), "u1"), Look()
    for _ in range(300):
        role = int(random.integers(3))
        axis = int(random.choice([[0, 1, 2, 3], [-1, 0, 1, 2, 3], [-1, 0, 1, 3]][role]))
        look = Look(axes=sliced(values, look)[1].axes_with(role, axis), ndim=4)
        slicing = sliced(values, look)[1]
        assert (slicing.rows, slicing.columns, slicing.colour)[role] == (None if axis < 0 else axis)


def test_a_reduced_plane_names_the_sample_that_it_shows():
    values = np.arange(1000 * 800).reshape(1000, 800)
    plane = read_plane(*sliced(values), 100)
    row, column, value = plane.value_at(555, 333)
    assert plane.reduced
    assert plane.values.size <= 101 * 101
    assert value == values[row, column]


@pytest.mark.parametrize(
    "values",
    [np.array([[0, 1]], kind) for kind in ("u1", "?", ">u2", "f2", "i8", "c8", np.longdouble)]
    + [
        np.array([[-1.7e308, 1.7e308]]),
        np.array([[1e9, 1e9 + 1e-3]]),
        np.array([[-128, 127]], "i1"),
    ],
)
def test_two_values_are_black_and_white(values):
    assert render(values, Display()).pixels[0, :, 0].tolist() == [0, 255]


@pytest.mark.filterwarnings("error")
def test_nan_has_its_own_colour_and_spoils_no_levels():
    rendered = render(np.array([[np.nan, 1, 3, np.inf]]), Display())
    assert rendered.levels == (1, 3)
    assert rendered.pixels[0].tolist() == [list(NAN_COLOUR), [0] * 3, [255] * 3, [255] * 3]
    assert (render(np.full((2, 2), np.nan), Display()).pixels == NAN_COLOUR).all()


def test_figures_histogram_and_envelope_agree_with_numpy_across_pieces(monkeypatch):
    for module in ("memory", "statistics"):
        monkeypatch.setattr(f"viewer.content.arrays.{module}.CHUNK_ELEMENTS", 1000)
    values = np.random.default_rng(0).normal(size=10_007)
    values[[5, 7000, 9000, 10_006]] = np.nan, np.inf, 50, -60
    finite = values[np.isfinite(values)]
    item, slicing = sliced(values)
    figures = figures_of(item, slicing, "")
    assert (figures.low, figures.high, figures.nans, figures.infinities) == (-60, 50, 1, 1)
    assert figures.mean == pytest.approx(finite.mean())
    edges, (counts,) = histogram_of(item, slicing, "")
    assert np.array_equal(counts, np.histogram(finite, edges)[0])
    envelope = Curves(item, slicing, "", False, 1).envelope(range(len(values)), 100)
    assert envelope.highs[9000 // envelope.span.step, 0] == envelope.highs.max() == 50
    assert envelope.lows[-1, 0] == -60


DENSE = np.array([[1, 0, 4, 0], [0, 2, 0, 0], [0, 0, 0, 5]])
SPARSE = {
    "csr": {"data": [1, 4, 2, 0, 5], "indices": [0, 2, 1, 2, 3], "indptr": [0, 2, 4, 5]},
    "csc": {"data": [1, 2, 4, 5], "indices": [0, 1, 0, 2], "indptr": [0, 1, 2, 3, 4]},
    "coo": {"data": [1, 4, 2, 5], "row": [0, 0, 1, 2], "col": [0, 2, 1, 3]},
    "bsr": {
        "data": [[[1, 0]], [[4, 0]], [[0, 2]], [[0, 5]]],
        "indices": [0, 1, 0, 1],
        "indptr": [0, 2, 3, 4],
    },
    "dia": {"data": [[1, 2, 0, 9], [9, 0, 0, 5], [9, 9, 4, 0]], "offsets": [0, 1, 2]},
}


@pytest.mark.parametrize("name", SPARSE)
def test_the_pattern_of_each_sparse_format(name, opened, tmp_path):
    np.savez(tmp_path / "m.npz", format=np.array(name.encode()), shape=DENSE.shape, **SPARSE[name])
    record = opened(tmp_path / "m.npz")
    assert record.interpreter.opens_whole(record.shard) == "data"
    matrix = SparseMatrix(record.shard.table.arrays)
    assert np.array_equal(matrix.pattern(range(3), range(4), 9).values, DENSE != 0)
    assert matrix.pattern(range(3), range(4), 2).values.tolist() == [[2, 1], [0, 1]]
