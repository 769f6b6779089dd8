"""Robot episodes as RLDS stores them: an arm reaches for a block, seen by two cameras."""

import json

import numpy as np
from PIL import Image, ImageDraw

from viewer.core.values import NumpyArray, Value
from viewer.demo.scenes import encoded

_SIDE = 192
_WRIST_SIDE = 72  # of the table that the wrist's camera sees
_BASE, _LINK = np.array((0.5, 0.97)), 0.45
_BLOCKS = {"red": (226, 68, 74), "yellow": (245, 178, 48), "blue": (60, 120, 220)}
_REACH = 0.04  # the gripper holds a block that is this near


def episode_record(random: np.random.Generator, misses: bool) -> dict[str, Value]:
    steps = int(random.integers(32, 48))
    spots = np.c_[random.permutation((0.25, 0.5, 0.75)), random.uniform(0.25, 0.5, 3)]
    wanted = int(random.integers(len(_BLOCKS)))
    start, goal = np.array((random.uniform(0.2, 0.8), 0.7)), spots[wanted] + misses * 0.12
    progress = (1 - np.cos(np.linspace(0, np.pi, steps)))[:, None] / 2
    arc = 0.06 * np.sin(progress * np.pi) * (1, -1)
    path = start + progress * (goal - start) + arc + random.normal(0, 0.001, (steps, 2))
    views = [_draw(hand, spots) for hand in path]
    held = np.linalg.norm(path - spots[wanted], axis=1) < _REACH
    return {
        "episode_metadata/success": np.array([held[-1]], np.int64),
        "steps/language_instruction": [f"reach the {list(_BLOCKS)[wanted]} block".encode()] * steps,
        "steps/observation/image": [encoded(view) for view in views],
        "steps/observation/wrist_image": list(map(_from_the_wrist, views, path)),
        "steps/observation/state": path,
        "steps/action": np.diff(path, axis=0, append=path[-1:]),
        "steps/reward": held.astype(np.float32),
    }


def _draw(hand: NumpyArray, spots: NumpyArray) -> Image.Image:
    size = _SIDE * 2
    image = Image.new("RGB", (size, size), (222, 204, 172))
    pen = ImageDraw.Draw(image)
    for spot, colour in zip(spots, _BLOCKS.values(), strict=True):
        pen.rounded_rectangle((np.r_[spot - 0.05, spot + 0.05] * size).tolist(), 5, colour)
    span = hand - _BASE
    length = float(np.linalg.norm(span))
    elbow = _BASE + span / 2 + span[::-1] * (1, -1) / length * np.sqrt(_LINK**2 - length**2 / 4)
    joints = [(x, y) for x, y in np.array([_BASE, elbow, hand]) * size]
    pen.line(joints, (88, 96, 110), 20, joint="curve")
    for joint in joints:
        pen.circle(joint, 13, (235, 238, 242), (50, 56, 66), 4)
    return image.reduce(2)


def _from_the_wrist(view: Image.Image, hand: NumpyArray) -> bytes:
    left, top = hand * _SIDE - _WRIST_SIDE / 2
    return encoded(view.crop((left, top, left + _WRIST_SIDE, top + _WRIST_SIDE)).resize(view.size))


def features_json() -> str:
    def group(**features: object) -> object:
        return {"featuresDict": {"features": features}}

    def tensor(dtype: str, *shape: int) -> object:
        return {"tensor": {"dtype": dtype, "shape": {"dimensions": shape}}}

    camera = {"image": {"dtype": "uint8", "shape": {"dimensions": (_SIDE, _SIDE, 3)}}}
    step = group(
        language_instruction={"text": {}},
        observation=group(image=camera, wrist_image=camera, state=tensor("float32", 2)),
        action=tensor("float32", 2),
        reward=tensor("float32"),
    )
    steps = {"sequence": {"feature": step, "length": "-1"}}
    return json.dumps(group(episode_metadata=group(success=tensor("int64")), steps=steps), indent=2)
