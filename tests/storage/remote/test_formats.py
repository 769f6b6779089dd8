"""No format, and no command, may take a failed request for damage."""

import gzip
import io
import itertools

import numpy as np
import pytest

from tests.formats.webdataset.test_container import tar
from tests.support import example, mxnet_image, png, recordio, recordscope, tensor_proto, tfrecord

NOISE = np.random.default_rng(0).integers(0, 256, (8, 128, 128, 3), np.uint8)
IMAGES = [png(pixels) for pixels in NOISE]


def saved(save, *arrays, **named):
    save(out := io.BytesIO(), *arrays, **named)
    return out.getvalue()


FILES = {
    "a.tfrecord": tfrecord(
        example({"image": one, "t": tensor_proto(NOISE[0, 0])}) for one in IMAGES
    ),
    "a.rec": recordio(mxnet_image(1.0, one) for one in IMAGES),
    "a.npy": saved(np.save, NOISE[:4]) + saved(np.save, NOISE[4:]),
    "stored.npz": saved(np.savez, x=NOISE[:4], y=NOISE[4:].astype(np.float16)),
    "deflated.npz": saved(np.savez_compressed, x=NOISE[:4], y=NOISE[4:]),
    "a.tar": tar((f"{n}.png", one) for n, one in enumerate(IMAGES)),
}
FILES["a.tgz"] = gzip.compress(FILES["a.tar"])


@pytest.mark.parametrize("command", ["check --deep", "cat", "stats", "repair -o"])
@pytest.mark.parametrize("name", FILES)
def test_a_connection_lost_at_any_request_is_an_error(web, tmp_path, name, command):
    web.files[name] = FILES[name]
    words = [*command.split(), *[tmp_path / name] * command.endswith("-o"), f"{web.url}/{name}"]
    assert recordscope(*words).status == 0
    (tmp_path / name).unlink(missing_ok=True)
    for good in range(len(web.requests)):
        made = itertools.count()
        web.fault = lambda *_, made=made, good=good: "drop" if next(made) >= good else None
        web.files[f"{good}/{name}"] = FILES[name]  # a new address, of which nothing is cached
        result = recordscope(*words[:-1], f"{web.url}/{good}/{name}")
        assert result.status == 2, (good, result.out[-500:])
        assert "could not be fetched" in result.err
        assert "error:" not in result.out and '"damaged"' not in result.out
        assert list(tmp_path.iterdir()) == []
