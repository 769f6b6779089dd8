import numpy as np
import pytest

from viewer.content.media.track import Track
from viewer.core.values import MemoryArray


@pytest.mark.parametrize("seed", range(5))
def test_the_envelope_is_the_same_in_any_pieces(monkeypatch, seed):
    chance = np.random.default_rng(seed)
    monkeypatch.setattr("viewer.content.media.track.CHUNK_ELEMENTS", int(chance.integers(2, 300)))
    values = chance.normal(size=(2, 700)).astype("f4")
    lows, highs = Track(MemoryArray(values), 8000, False).envelope(range(100, 600), 20)
    columns = values[:, 100:600].reshape(2, 20, -1)
    assert (lows == columns.min(axis=2).T).all() and (highs == columns.max(axis=2).T).all()


@pytest.mark.parametrize(
    ("values", "dtype", "played"),
    [
        ([128, 192], "u1", [0, 0.5]),
        ([1, -16384], "i8", [2**-15, -0.5]),
        ([0, 1], "i2", [0, 2**-15]),
        ([0, 2**22], "i4", [0, 0.5]),
        ([0, 16384], "f4", [0, 0.5]),
        ([np.nan, np.inf, 0.25, 1.2], "f8", [0, 0, 0.25, 1]),
    ],
)
def test_each_type_plays_at_its_own_scale(values, dtype, played):
    track = Track(MemoryArray(np.array(values, dtype)), 8000)
    assert track.playable(0, 9)[:, 0].tolist() == played
