import numpy as np
import pytest

from tests.support.media import sound, tone
from viewer.content.interpreter import Interpreter
from viewer.dataset.dataset import ShardSet


@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize("kind", ["wav", "flac"])
def test_a_sound_is_pictured_by_its_waveform(tmp_path, kind, channels):
    samples = np.concatenate([np.zeros_like(tone(0.2)), tone(0.2)])
    samples = samples if channels == 1 else np.stack([samples, samples], axis=1)
    (tmp_path / f"a.{kind}").write_bytes(sound(kind, samples))
    dataset = ShardSet([tmp_path])
    dataset.index()
    pixels = Interpreter(dataset).thumbnail(dataset.record_number(0), "audio", 30)
    assert (pixels[..., 3] > 0).sum(axis=0).tolist() == [1] * 15 + [21] * 15
