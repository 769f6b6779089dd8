import base64
import io
import json
import struct
import wave

import numpy as np
import pytest

from tests.support import example, field, jpeg, picture, png, sequence_example, tensor_proto
from viewer.content.detect.raw_shapes import fitting_shapes
from viewer.content.media.text import page_of
from viewer.content.overrides import View

PIXELS = picture(24, 16)
SIZE = {"height": 16, "width": 24}


def npy(array):
    out = io.BytesIO()
    np.save(out, array)
    return out.getvalue()


def assert_same(got, expected):
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape)
    assert np.array_equal(got, expected)


@pytest.mark.parametrize("pack", [npy, tensor_proto])
def test_an_array_inside_bytes_has_its_true_shape(pack, opened):
    array = np.arange(24, dtype=np.int32).reshape(2, 3, 4)
    record = opened({"one": pack(array), "many": [pack(array), pack(array + 1)]})
    assert_same(record.array("one"), array)
    assert_same(record.array("many"), np.stack([array, array + 1]))


def test_unlike_tensors_come_one_at_a_time(opened):
    record = opened(
        {"x": [tensor_proto(np.ones((2, 2), "f4")), tensor_proto(np.ones((3, 2), "f4"))]}
    )
    assert record.array("x", item=1).shape == (3, 2)


def test_a_pickle_inside_bytes_is_named_and_not_opened(opened):
    assert "pickle" in opened({"x": npy(np.array([{1}], object))}).content("x").fault


def test_a_tensor_past_the_limit_is_refused(opened):
    shape = field(2, field(1, 1 << 20)) * 2
    assert "the limit is" in opened({"x": field(1, 1) + field(2, shape)}).content("x").fault


@pytest.mark.parametrize(
    ("siblings", "array"),
    [
        (SIZE | {"depth": 3}, PIXELS),
        (SIZE | {"depth": 3}, PIXELS.astype(np.float32)),
        (SIZE | {"depth": 3}, PIXELS[..., 0]),
        (SIZE, PIXELS),
        (SIZE, PIXELS[..., 0].astype(np.uint16)),
        (SIZE, PIXELS[..., 0].astype(np.int64)),
        (SIZE, PIXELS[..., 0] / 7),
        (SIZE | {"depth": 3}, np.full((16, 24, 3), ord("a"), np.uint8)),
        ({"shape": [3, 16, 8], "dtype": "int32"}, PIXELS[:, :8].reshape(3, 16, 8).astype(np.int32)),
        ({"x/shape": [2, 3], "shape": [3, 2]}, np.arange(6, dtype=np.float32).reshape(2, 3)),
        (SIZE, np.resize(np.array([0xFF, 0xD8, 0xFF, 0x00], np.uint8), (16, 24))),
    ],
)
def test_raw_bytes_take_their_shape_from_siblings(siblings, array, opened):
    assert_same(opened({"x": array.tobytes(), **siblings}).array("x"), array)


def test_an_encoded_image_outranks_its_siblings_and_short_text_stays_text(opened):
    record = opened({"image_raw": jpeg(PIXELS), "height": 2, "width": 3, "name": "kitten"})
    assert record.text("image_raw") == "JPEG 24×16"
    assert record.text("name") == "kitten"


def test_base64_pixels_are_not_mistaken_for_four_byte_numbers(opened):
    features = {"image": base64.urlsafe_b64encode(PIXELS.tobytes()), "image_channels": 3}
    record = opened(
        features | {"image_height": 16, "image_width": 24, "b": base64.b64encode(png(PIXELS))}
    )
    assert_same(record.array("image"), PIXELS)
    assert_same(record.array("b"), PIXELS)


def test_flat_lists_take_their_shape_from_a_sibling_or_a_mixer(opened):
    band = np.arange(12, dtype=np.float32)
    mixer = {"Export-Mixer.json": json.dumps({"patchDimensions": [4, 3]})}
    record = opened({"B2": band, "y": band[:6], "y_shape": [3, 2], "z": band[:5]}, mixer)
    assert [record.array(name).shape for name in ("B2", "y", "z")] == [(3, 4), (3, 2), (5,)]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda data: example({"n": 1, "in": data}),
        lambda data: field(3, 7) + field(5, field(2, data)),
    ],
)
def test_a_picture_is_found_within_a_message(wrap, opened):
    record = opened({"outer": wrap(png(PIXELS)), "label": 1})
    assert record.interpreter.most_telling(record.record) == "outer"
    assert record.interpreter.summary(record.record, "outer").picture
    assert_same(record.array("outer"), PIXELS)
    assert_same(record.interpreter.thumbnail(record.record, "outer", 64)[..., :3], PIXELS)
    assert "PNG 24×16" in page_of(record.focus("outer", part=""), 0).text


def test_nesting_past_the_limit_is_named(opened):
    payload = example({"leaf": 1})
    for _ in range(60):
        payload = example({"a": payload})
    assert "limit of 32" in page_of(opened(payload).focus("a"), 0).text


def test_json_is_indented_without_changing_it(opened):
    source = '{"a":[1,2.50],"a":1e400,"名":"\\u65e5, {x}","e":{}}'
    expected = '{\n  "a": [1, 2.50],\n  "a": 1e400,\n  "名": "日, {x}",\n  "e": {}\n}'
    assert page_of(opened({"meta": source}).focus("meta"), 0).text == expected


def test_long_text_is_paged_between_characters_and_loses_nothing(opened):
    text = "a" + "日本語" * 20_000
    focus = opened({"text": text}).focus("text")
    count = page_of(focus, 0).count
    assert count > 1
    assert "".join(page_of(focus, number).text for number in range(count)) == text


def test_wav_gives_samples_and_a_cut_one_says_so(opened):
    samples, out = np.arange(-200, 200, dtype=np.int16).reshape(-1, 2), io.BytesIO()
    with wave.open(out, "wb") as writer:
        writer.setparams((2, 2, 100, 0, "NONE", ""))
        writer.writeframes(samples.tobytes())
    layout = struct.pack("<4sIHHIIHH", b"fmt ", 16, 1, 1, 8000, 0, 3, 24)
    deep = b"RIFF\0\0\0\0WAVE" + layout + b"data\x06\0\0\0\xff\xff\xff\x00\x00\x01"
    record = opened({"a": out.getvalue(), "cut": out.getvalue()[:-41], "deep": deep})
    assert record.text("a") == "WAV 2.00 s, 0.1 kHz, stereo"
    assert_same(record.array("a"), samples)
    assert_same(record.array("cut"), samples[:-11])
    assert "ends early" in record.focus("cut").item.fault
    assert record.array("deep").tolist() == [-1, 65536]


def test_steps_stack_and_ragged_ones_keep_their_lengths(opened):
    quantised = [bytes(range(128 + step, 192 + step)) for step in range(3)]
    steps = {"even": [[1, 2], [3, 4]], "ragged": [[1.0], [], [2.0, 3.0]], "rgb": quantised}
    record = opened(sequence_example({}, steps))
    assert record.array("even").tolist() == [[1, 2], [3, 4]]
    assert record.focus("ragged").item.lengths.tolist() == [1, 0, 2]
    assert record.text("ragged") == "float32[3×0…2]"
    assert record.array("rgb").shape == (3, 64)


def test_view_as_is_remembered_for_that_dataset_alone(opened, tmp_path):
    halves = (np.arange(6, dtype=np.float32).view(np.uint32) >> 16).astype("<u2").tobytes()
    first = opened({"x": halves})
    assert first.content("x").kind == "bytes"
    first.interpreter.choices.set_view("x", View("bfloat16", (2, -1)))
    assert_same(opened(tmp_path).array("x"), np.arange(6, dtype=np.float32).reshape(2, 3))
    (tmp_path / "other.tfrecord").write_bytes(first.path.read_bytes())
    assert opened(tmp_path / "other.tfrecord").content("x").kind == "bytes"


def test_a_choice_that_does_not_fit_a_record_says_so_and_shows_the_value(opened):
    record = opened({"x": [1, 2, 3, 4, 5]})
    record.interpreter.choices.set_view("x", View("", (2, 2)))
    assert "5 values do not fit 2×2" in record.content("x").fault
    assert record.array("x").tolist() == [1, 2, 3, 4, 5]


@pytest.mark.parametrize("stored", ['{"version": 2}', "{", '{"version": 1, "views": 3}'])
def test_unreadable_choices_are_named(stored, opened):
    record = opened({"x": [1, 2, 3, 4]})
    record.interpreter.choices.set_view("x", View("", (2, 2)))
    record.interpreter.choices._path().write_text(stored)
    again = opened(record.path)
    assert again.array("x").shape == (4,)
    assert "are not used" in again.interpreter.notes[0]


def test_the_shape_chosen_for_rows_holds_for_the_whole_array(opened, tmp_path):
    array = np.asfortranarray(np.arange(5 * 12).reshape(5, 12))
    np.save(tmp_path / "flat.npy", array)
    record = opened(tmp_path / "flat.npy")
    record.interpreter.choices.set_view("array", View("", (3, 4)))
    assert_same(record.array("array"), array[0].reshape(3, 4))
    assert_same(record.whole().item.array[1::2, 1:, ::3], array.reshape(5, 3, 4)[1::2, 1:, ::3])


@pytest.mark.parametrize("shape", [(28, 28), (32, 32, 3), (224, 224, 3), (480, 640, 3)])
def test_the_likeliest_shapes_are_offered_first(shape):
    offered = fitting_shapes(int(np.prod(shape)))
    assert shape in offered[:3]
    assert {int(np.prod(one)) for one in offered} == {np.prod(shape)}


def test_mutated_values_never_raise(opened):
    random = np.random.default_rng(2)
    wav = (
        b"RIFF\0\0\0\0WAVE"
        + struct.pack("<4sIHHIIHH", b"fmt ", 16, 1, 1, 8, 0, 2, 16)
        + b"data\4\0\0\0abcd"
    )
    seeds = [
        npy(PIXELS[:4, :4]),
        tensor_proto(np.ones((9, 9), "f4")),
        example({"i": png(PIXELS[:2])}),
        wav,
    ]
    seeds += [tensor_proto([b"ab", png(PIXELS[:2])]), b'{"a": [1, {"b": "\\ud800"}]}', jpeg(PIXELS)]
    features = {}
    for number in range(1400):
        data = np.frombuffer(seeds[number % len(seeds)], np.uint8).copy()
        data[random.integers(0, min(len(data), 90), 2)] = random.integers(0, 256, 2)
        features[f"f{number}"] = [data[: random.integers(1, 3 * len(data))].tobytes()] * (
            1 + number % 2
        )
    record = opened(features)
    assert all(map(record.text, features))
    thumbnails = {name: record.interpreter.thumbnail(record.record, name, 16) for name in features}
    drawn = {name: one for name, one in thumbnails.items() if one is not None}
    assert all(one.shape[2] == 4 and 0 < max(one.shape[:2]) <= 16 for one in drawn.values())
    assert {record.content(name).kind for name in drawn} >= {"image", "array"}
    assert 50 < len(drawn) < len(features) - 500
