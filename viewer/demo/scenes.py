"""Draws the demo's content: landscapes with labelled things, and weather maps."""

import io
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from viewer.core.values import NumpyArray, Value

CLASSES = ("balloon", "boat", "house", "tree")
WIDTH, HEIGHT = 480, 360
_SMOOTHING = 2  # drawn this much larger, then reduced
SKIES = {
    "dawn": ((92, 110, 190), (255, 200, 160)),
    "noon": ((50, 130, 230), (200, 232, 255)),
    "dusk": ((60, 40, 110), (250, 140, 90)),
    "night": ((8, 14, 44), (50, 72, 130)),
}
_PAINTS = ((226, 68, 74), (245, 178, 48), (240, 240, 232), (150, 92, 210), (40, 180, 190))
_HORIZON, _SHORE = 0.56, 0.8

# The parts of each thing in its own unit square: shape, points, and a colour or None for paint.
_Part = tuple[str, tuple[float, ...], tuple[int, int, int] | None]
_THINGS: dict[str, tuple[_Part, ...]] = {
    "balloon": (
        ("polygon", (0.14, 0.58, 0.86, 0.58, 0.58, 0.86, 0.42, 0.86), None),
        ("ellipse", (0, 0, 1, 0.74), None),
        ("ellipse", (0.36, 0, 0.64, 0.8), (255, 248, 230)),
        ("rectangle", (0.4, 0.89, 0.6, 1), (110, 72, 40)),
    ),
    "boat": (
        ("polygon", (0.52, 0, 0.52, 0.74, 0.95, 0.74), (250, 250, 245)),
        ("polygon", (0.47, 0.14, 0.47, 0.74, 0.12, 0.74), None),
        ("polygon", (0, 0.8, 1, 0.8, 0.84, 1, 0.16, 1), (96, 56, 36)),
    ),
    "house": (
        ("rectangle", (0.1, 0.44, 0.9, 1), None),
        ("polygon", (0, 0.46, 0.5, 0, 1, 0.46), (120, 52, 44)),
        ("rectangle", (0.22, 0.64, 0.42, 1), (70, 48, 40)),
        ("rectangle", (0.56, 0.6, 0.78, 0.8), (255, 232, 150)),
    ),
    "tree": (
        ("rectangle", (0.42, 0.76, 0.58, 1), (88, 58, 36)),
        ("polygon", (0, 0.82, 0.5, 0.24, 1, 0.82), (22, 92, 58)),
        ("polygon", (0.14, 0.5, 0.5, 0, 0.86, 0.5), (30, 116, 70)),
    ),
}
_FOOTINGS = {
    "balloon": (0.36, 0.48),
    "boat": (0.9, 0.98),
    "house": (0.68, 0.77),
    "tree": (0.68, 0.78),
}


@dataclass(frozen=True, slots=True)
class _Thing:
    name: str
    box: tuple[float, float, float, float]  # left, top, right, bottom, from 0 to 1


def scene_record(name: str, random: np.random.Generator) -> dict[str, Value]:
    hour = str(random.choice(list(SKIES)))
    labels = random.choice(len(CLASSES), random.integers(1, 4), p=(0.4, 0.3, 0.2, 0.1))
    places = random.permutation(3)
    things = [
        _place(CLASSES[label], (place + random.uniform(0.35, 0.65)) / 3, random)
        for label, place in zip(labels, places, strict=False)
    ]
    left, top, right, bottom = np.array([thing.box for thing in things]).T
    wave = np.sin(np.linspace(0, 2 * np.pi * (labels[0] + 1), 128) + random.uniform(0, 6))
    return {
        "image/encoded": [_draw(hour, things, random)],
        "image/filename": [f"{name}.jpg".encode()],
        "image/object/bbox/xmin": left,
        "image/object/bbox/ymin": top,
        "image/object/bbox/xmax": right,
        "image/object/bbox/ymax": bottom,
        "image/object/class/text": [thing.name.encode() for thing in things],
        "label": labels[:1],
        "caption": [f"a {' and a '.join(thing.name for thing in things)} at {hour}".encode()],
        "embedding": wave + random.normal(0, 0.15, 128),
        "score": np.round(random.beta(5, 2, 1), 3),
    }


def _place(name: str, middle: float, random: np.random.Generator) -> _Thing:
    height, foot = random.uniform(0.2, 0.32), random.uniform(*_FOOTINGS[name])
    half = height * (0.27 if name in ("balloon", "tree") else 0.36)
    return _Thing(name, (middle - half, foot - height, middle + half, foot))


def _draw(hour: str, things: list[_Thing], random: np.random.Generator) -> bytes:
    size = np.array([WIDTH, HEIGHT]) * _SMOOTHING
    high, low = map(np.array, SKIES[hour])
    sky = np.linspace(high, low, 64).astype(np.uint8)[:, None]
    image = Image.new("RGB", tuple(size))
    image.paste(Image.fromarray(sky).resize((size[0], int(size[1] * (_HORIZON + 0.1)))))
    pen = ImageDraw.Draw(image)
    sun = random.uniform((0.1, 0.1), (0.9, 0.35)) * size
    pen.circle(tuple(sun), size[1] * 0.055, (255, 246, 214))
    across, light = np.linspace(0, 1, 60), 0.45 if hour == "night" else 1.0
    for level, swell, ground in (
        (_HORIZON - 0.06, 0.06, (low + np.array((70, 90, 140))) / 2),
        (_HORIZON + 0.04, 0.025, np.array((96, 168, 92)) * light),
        (_SHORE, 0.008, (high + np.array((30, 110, 170))) / 2),
    ):
        ridge = level + swell * np.sin(across * random.uniform(5, 12) + random.uniform(0, 6))
        outline = np.r_[np.c_[across, ridge], [[1, 1], [0, 1]]] * size
        pen.polygon(outline.ravel().tolist(), tuple(map(int, ground)))
    for thing in sorted(things, key=lambda one: one.box[3]):
        corner, far = np.reshape(thing.box, (2, 2))
        paint = _PAINTS[random.integers(len(_PAINTS))]
        for shape, points, colour in _THINGS[thing.name]:
            placed = (corner + np.reshape(points, (-1, 2)) * (far - corner)) * size
            getattr(pen, shape)(placed.ravel().tolist(), fill=colour or paint)
    return encoded(image.reduce(_SMOOTHING))


def altered(scene: dict[str, Value], how: str, filename: Value) -> dict[str, Value]:
    """Under another name, and the "same", "blurred", "smaller" or "mirrored"."""
    copy, stored = scene | {"image/filename": filename}, scene["image/encoded"]
    assert isinstance(stored, list)
    image: Image.Image = Image.open(io.BytesIO(stored[0]))
    if how == "same":
        return copy
    if how == "blurred":
        image = image.filter(ImageFilter.GaussianBlur(6))
    elif how == "smaller":
        image = image.resize((WIDTH * 2 // 3, HEIGHT * 2 // 3))
    else:
        image = image.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
        left, right = "image/object/bbox/xmin", "image/object/bbox/xmax"
        copy[left], copy[right] = 1 - np.asarray(scene[right]), 1 - np.asarray(scene[left])
    return copy | {"image/encoded": [encoded(image)]}


def encoded(image: Image.Image) -> bytes:
    out = io.BytesIO()
    image.save(out, "JPEG", quality=88)
    return out.getvalue()


def weather_maps() -> NumpyArray:
    """24 hourly maps of a front that moves east, the first with a gap of NaN."""
    hour, south, east = np.ogrid[0:24, 0:1:64j, 0:1.5:96j]
    front = np.tanh(6 * (east - hour / 18 + 0.15 * np.sin(7 * south + hour / 4)))
    maps: NumpyArray = (12 + 6 * front + 8 * south + 2 * np.sin(hour / 4)).astype(np.float32)
    maps[0, 40:44, 20:24] = np.nan
    return maps
