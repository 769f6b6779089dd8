import numpy as np
import pytest
from PIL import Image

from tests.support import example, png, recordscope, write_tfrecord
from tests.support.scenes import BLUE, scene
from viewer.content.annotations.wanted import WantedClasses, wanted_by
from viewer.content.images.crops import crop_of
from viewer.content.interpreter import Interpreter
from viewer.dataset.dataset import ShardSet
from viewer.dataset.options import Options
from viewer.dataset.row_set import EVERYTHING
from viewer.tasks import objects


def test_get_draws_the_boxes_in(tmp_path):
    path = write_tfrecord(tmp_path / "a.tfrecord", [scene(0)])
    recordscope("get", path, "0", "image/encoded", "-o", tmp_path / "a.png", "--overlays")
    saved = np.array(Image.open(tmp_path / "a.png"))[..., :3]
    assert saved.shape == (100, 200, 3)
    assert tuple(saved[50, 150]) == BLUE != tuple(saved[20, 150])


@pytest.mark.parametrize(
    "edges",
    [
        (0.5, 0.5, 0.5, 0.5),
        (0.9, 0.9, 0.1, 0.1),
        (1.2, 1.2, 1.5, 1.5),
        (-1, -1, -0.5, -0.5),
        (0, 0, 1, 1),
    ],
)
@pytest.mark.parametrize("shape", [(1, 1), (300, 400), (2, 900)])
def test_any_box_has_a_crop(tmp_path, edges, shape):
    names = (f"image/object/bbox/{one}" for one in ("xmin", "ymin", "xmax", "ymax"))
    features = dict(zip(names, map(float, edges), strict=True))
    features["image/encoded"] = png(np.full((*shape, 3), BLUE, np.uint8))
    path = write_tfrecord(tmp_path / "a.tfrecord", [example(features)])
    dataset = ShardSet([str(path)], Options())
    reading = Interpreter(dataset).reading(dataset.record_number(0))
    crop = crop_of(reading, "image/encoded", 0, 0, 48, False)
    assert max(crop.shape[:2]) == 48
    assert (crop[..., :3] == BLUE).all()


def test_the_list_of_boxes_stops_at_its_limit_and_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(objects, "MAX_LISTED_BOXES", 4)
    path = write_tfrecord(tmp_path / "a.tfrecord", [scene(n) for n in range(3)])
    dataset, events = ShardSet([str(path)], Options()), []
    last = objects.list_boxes(dataset, "image/encoded", EVERYTHING, WantedClasses(), events.append)
    assert sum(len(getattr(one, "boxes", ())) for one in [*events, last]) == 4
    assert last.cut_short


def test_a_record_whose_picture_is_none_is_counted_as_skipped(tmp_path):
    records = [scene(0), scene(1, **{"image/encoded": b"lost"})]
    dataset = ShardSet([str(write_tfrecord(tmp_path / "a.tfrecord", records))], Options())
    assert objects.list_boxes(dataset, "image/encoded", EVERYTHING, WantedClasses()).skipped == 1


def test_a_condition_names_classes_unless_it_is_negated():
    asked = wanted_by("""list_contains("a/B", 3) OR list_contains(t, 'not o''k')""", None)
    assert (asked.of_feature("a/B"), asked.of_feature("t")) == ({3}, {b"not o'k"})
    assert not wanted_by("NOT list_contains(t, 3)", None).values
