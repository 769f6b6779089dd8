import json

import numpy as np
import pytest

from tests.support import mxnet_image, png, sequence_example, write_recordio
from tests.support.tfds import group, ragged, sequence, tensor
from viewer.content.images.colours import object_colour
from viewer.content.overrides import OverlayChoice

BLACK = png(np.zeros((40, 80, 3), np.uint8))
BOX = (8, 10, 40, 30)
EDGES = {"xmin": [0.1], "ymin": [0.25], "xmax": [0.5], "ymax": [0.75]}
DETECTION = {"image/encoded": BLACK} | {f"image/object/bbox/{k}": v for k, v in EDGES.items()}


def boxes(record, name="image/encoded", **position):
    found = record.focus(name, **position).overlays().boxes
    return [(tuple(round(at) for at in box.place), box.text) for box in found]


def square(value, left=0):
    mask = np.zeros((40, 80), np.uint8)
    mask[10:20, left : left + 10] = value
    return mask


def test_object_detection_boxes_take_names_from_text_or_a_label_map(opened):
    assert boxes(opened(DETECTION | {"image/object/class/text": "cat"})) == [(BOX, "cat")]
    numbered = DETECTION | {"image/object/class/label": 3}
    assert boxes(opened(numbered)) == [(BOX, "3")]
    assert boxes(opened(numbered, {"label_map.pbtxt": "item{id:3 name:'dog'}"})) == [(BOX, "dog")]


@pytest.mark.parametrize(
    ("form", "numbers"),
    [
        ("REL_YXYX", [0.25, 0.1, 0.75, 0.5]),
        ("REL_XYXY", [0.1, 0.25, 0.5, 0.75]),
        ("XYWH", [8.0, 10, 32, 20]),
    ],
)
def test_tfds_boxes_follow_their_declared_format(form, numbers, opened):
    faces = {"sequence": {"feature": {"boundingBox": {"bboxFormat": form}}}}
    sidecar = {"features.json": json.dumps({"featuresDict": {"features": {"faces": faces}}})}
    assert boxes(opened({"image": BLACK, "faces": numbers}, sidecar), "image") == [(BOX, "")]


def test_mxnet_detection_labels_are_boxes_and_other_labels_are_not(opened, tmp_path):
    label = [2, 5, 7, 0.1, 0.25, 0.5, 0.75, -1, -1, -1, -1, -1]
    write_recordio(tmp_path / "a.rec", [mxnet_image(label, BLACK)])
    write_recordio(tmp_path / "b.rec", [mxnet_image([0, 1, 0, 0, 1, 1, 0], BLACK)])
    assert boxes(opened(tmp_path / "a.rec"), "image") == [(BOX, "7")]
    assert boxes(opened(tmp_path / "b.rec"), "image") == []


def test_other_names_and_orders_are_picked_by_hand(opened):
    record = opened({"image": BLACK, "where": [24, 20, 32, 20], "what": "fox", "dots": [4, 8]})
    assert boxes(record, "image") == []
    record.interpreter.choices.set_overlay(
        OverlayChoice(("where",), "cxcywh", label="what", keypoints=("dots",))
    )
    again = opened(record.path)
    assert boxes(again, "image") == [(BOX, "fox")]
    assert again.focus("image").overlays().points[0].place == (4, 8)


def test_lists_of_unequal_length_are_named(opened):
    overlays = (
        opened(DETECTION | {"image/object/bbox/xmax": [0.5, 0.6]}).focus("image/encoded").overlays()
    )
    assert not overlays.boxes
    assert "differ in length" in overlays.notes[0]


def test_each_frame_has_its_own_boxes(opened):
    steps = {"image/encoded": [BLACK, BLACK]} | {f"bbox/{k}": [[], v] for k, v in EDGES.items()}
    record = opened(sequence_example({}, steps))
    assert boxes(record) == []
    assert boxes(record, item=1) == [(BOX, "")]


def test_hidden_keypoints_are_left_out(opened):
    points = {"x": [0.5, 0.0], "y": [0.25, 0.0], "visibility": [2, 0], "num": 1}
    record = opened(DETECTION | {f"image/object/keypoint/{k}": v for k, v in points.items()})
    assert [one.place for one in record.focus("image/encoded").overlays().points] == [(40, 10)]


@pytest.mark.parametrize(
    "masks",
    [
        [png(square(1)), png(square(255, 30))],
        np.stack([square(1), square(1, 30)]).astype("f4").ravel(),
    ],
)
def test_instance_masks_get_a_number_each(masks, opened):
    record = opened({"image/encoded": BLACK, "image/object/mask": masks})
    assert np.array_equal(
        record.focus("image/encoded").overlays().mask.ids, square(1) + square(2, 30)
    )


def test_a_thumbnail_has_boxes_and_masks_drawn_in(opened):
    extra = {"image/object/class/label": 3, "image/segmentation/class/encoded": png(square(2, 60))}
    record = opened(DETECTION | extra)
    drawn = record.interpreter.thumbnail(record.record, "image/encoded", 40)
    assert drawn.shape == (20, 40, 4)
    assert tuple(drawn[5, 12, :3]) == object_colour(3)
    assert drawn[10, 12].tolist() == [0, 0, 0, 255]
    assert np.abs(drawn[7, 32, :3] - np.multiply(object_colour(2), 0.45)).max() <= 1
    assert not record.interpreter.thumbnail(record.record, "image/encoded", 40, False)[
        ..., :3
    ].any()


@pytest.mark.parametrize("value", [3, [1, 2, 3], "text"])
def test_a_picked_mask_that_is_none_is_named(value, opened):
    record = opened({"image": BLACK, "m": value})
    record.interpreter.choices.set_overlay(OverlayChoice(mask="m"))
    assert "m is no mask" in record.focus("image").overlays().notes[0]


def test_classes_that_do_not_match_the_boxes_are_named_and_not_guessed(opened):
    record = opened(DETECTION | {"image/object/class/label": [1, 2]})
    assert boxes(record) == [(BOX, "")]
    assert "class/label has not one" in record.focus("image/encoded").overlays().notes[0]


YXYX, OTHER = [0.25, 0.1, 0.75, 0.5], [0.0, 0.0, 1.0, 1.0]
BBOX = {"boundingBox": {"bboxFormat": "REL_YXYX"}}


def described(**features):
    return {"features.json": json.dumps(group(**features))}


@pytest.mark.parametrize(
    ("lengths", "frames", "wanted"),
    [
        ([2, 2], None, [((0, 0, 80, 40), "5"), (BOX, "6")]),
        ([3, 1], [0, 0, 0, 1], [(BOX, "6")]),
    ],
)
def test_a_track_has_a_box_in_each_of_its_frames(opened, lengths, frames, wanted):
    features = {"video": [BLACK] * 2, "tracks/category": [5, 6]}
    features |= ragged("tracks/bboxes", OTHER * 3 + YXYX, lengths)
    features |= ragged("tracks/frames", frames, lengths) if frames else {}
    tracks = sequence(group(bboxes=sequence(BBOX), category={"classLabel": {}}))
    assert boxes(opened(features, described(tracks=tracks)), "video", item=1) == wanted


def test_the_label_of_the_image_does_not_name_its_one_box(opened):
    sidecars = described(bbox=sequence(BBOX), label={"classLabel": {}})
    assert boxes(opened({"image": BLACK, "bbox": YXYX, "label": 4}, sidecars), "image") == [
        (BOX, "")
    ]


def test_boxes_of_no_declared_format_may_be_in_pixels(opened):
    record = opened(
        {"image": BLACK, "bbox": [10.0, 8, 30, 40]}, described(bbox={"boundingBox": {}})
    )
    assert boxes(record, "image") == [(BOX, "")]
    assert "not declared" in record.focus("image").overlays().notes[0]


def test_boxes_three_levels_deep_go_by_their_outermost_row(opened):
    features = {"video": [BLACK] * 2} | ragged("bbox", OTHER * 3 + YXYX, [2, 1], [1, 2, 1])
    record = opened(features, described(bbox=sequence(sequence(sequence(BBOX)))))
    assert boxes(record, "video", item=1) == [(BOX, "")]


def test_numbers_three_levels_deep_are_shown_by_their_innermost_rows(opened):
    sidecars = described(a=sequence(sequence(sequence(tensor()))))
    record = opened(ragged("a", [1.0, 2.0, 3.0], [2, 1], [2, 0, 1]), sidecars)
    assert record.focus("a/ragged_flat_values").item.lengths.tolist() == [2, 0, 1]
