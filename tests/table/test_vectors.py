import numpy as np
import pytest

import viewer
from tests.support import example, recordscope, tensor_proto, write_tfrecord


def vectors(count=40, length=6):
    spread = np.r_[9, 4, np.full(length - 2, 0.1)]
    return (np.random.default_rng(0).standard_normal((count, length)) * spread).astype("f4")


def cosine_distances(matrix, number):
    units = matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
    return 1 - units @ units[number]


def values(expression, *arguments):
    done = recordscope("sql", f"SELECT {expression} AS result FROM records", *arguments)
    assert done.status == 0, done.err
    return [row["result"] for row in done.rows]


@pytest.mark.parametrize("kind", ["list", "tensor", "joined"])
def test_distances_are_cosines_however_vectors_are_stored(tmp_path, kind):
    matrix = vectors()
    stored = {"list": np.ndarray.tolist, "tensor": tensor_proto}.get(kind)
    rows = [example({"emb": stored(one)} if stored else {"id": 1}) for one in matrix]
    path = write_tfrecord(tmp_path / "a.tfrecord", rows)
    np.save(table := tmp_path / "emb.npy", matrix)
    joining, wanted = [] if stored else ["--join", table], cosine_distances(matrix, 3)
    assert values("distance_to(emb, 3)", path, *joining) == pytest.approx(wanted, abs=1e-5)
    assert None not in values("map_x(emb)", path, *joining)
    nearest = viewer.open(path, join=joining[1:]).similar("emb", 3, 5)
    assert [number for number, _ in nearest] == np.argsort(wanted)[1:6].tolist()


def test_vectors_that_cannot_be_compared_are_null(tmp_path):
    rows = [[1.0, 0.0], [0.0, 0.0], [1.0], [np.nan, 1.0], [-2.0, 0.0]]
    path = write_tfrecord(tmp_path / "a", [example({"v": one, "n": 1}) for one in rows])
    assert values("distance_to(v, 0)", path) == [0, None, None, None, 2]
    assert [one is None for one in values("map_x(v)", path)] == [False, False, True, True, False]
    assert viewer.open(path).similar("v", 0) == [(4, 2)]
    with pytest.raises(viewer.UsageError, match="Record 1 has no vector"):
        viewer.open(path).similar("v", 1)
    refusal = recordscope("sql", "SELECT map_x(n) FROM records", path).err
    assert "holds a vector" in refusal and "join an NPY file" in refusal


@pytest.mark.parametrize("length", [6, 600])
def test_the_map_has_the_principal_components(tmp_path, length):
    np.savez(path := tmp_path / "a.npz", emb=(matrix := vectors(length=length)))
    left, sizes, _ = np.linalg.svd(matrix - matrix.mean(axis=0), full_matrices=False)
    found = np.array(values("[map_x(emb), map_y(emb)]", path))
    assert np.abs(found) == pytest.approx(np.abs(left[:, :2] * sizes[:2]), abs=1e-3)


def test_a_polygon_may_be_concave(tmp_path):
    np.savez(path := tmp_path / "a.npz", x=[0.5, 1.5, 1.5, 3, np.nan], y=[1.5, 0.5, 1.5, 1, 1])
    corners = [[0, 0], [2, 0], [2, 1], [1, 1], [1, 2], [0, 2]]
    assert values(f"in_polygon(x, y, {corners})", path) == [True, True, False, False, False]
