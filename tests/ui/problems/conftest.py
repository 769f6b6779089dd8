import pytest

from tests.support import example, flipped, tfrecord_frame

PAYLOADS = [example({"id": number, "name": f"record-{number:02}"}) for number in range(40)]


@pytest.fixture
def three_faults(tmp_path):
    """A bad payload in record 3, a bad header in 20, and a cut in 39."""
    frames = list(map(tfrecord_frame, PAYLOADS))
    frames[3], frames[20] = flipped(frames[3], -2), flipped(frames[20], 9)
    path = tmp_path / "data" / "three.tfrecord"
    path.parent.mkdir()
    path.write_bytes(b"".join(frames)[:-7])
    return path
