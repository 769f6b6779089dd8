"""Writes the demo into the cache folder, through the installed format plugins."""

import io
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Protocol, cast

import numpy as np

from viewer.content.arrays.memory import MemoryArray
from viewer.core.app_dirs import cache_folder
from viewer.core.batch import Frame
from viewer.core.cancel import check_cancelled
from viewer.core.plugins import registry
from viewer.core.plugins.contracts import ArrayFormat, Container
from viewer.core.source import MemorySource
from viewer.core.values import Value

_EDITION = 2  # raise it when the content changes
_SHARDS = {
    "train-00000-of-00002.tfrecord": 48,
    "train-00001-of-00002.tfrecord": 48,
    "validation-00000-of-00001.tfrecord": 24,
}
# For the audit to find: at a shard and row, a scene from another or the same place, altered.
_SPOILED = {
    (0, 30): ((0, 12), "same"),
    (0, 41): ((0, 41), "blurred"),
    (1, 9): ((0, 17), "smaller"),
    (1, 33): ((0, 25), "mirrored"),
    (2, 5): ((0, 35), "same"),
    (2, 14): ((0, 21), "smaller"),
}
_WEATHER, _LABELS = "weather.npy", "labels.txt"


class _Encoder(Protocol):
    def encode(self, features: Mapping[str, Value]) -> bytes: ...


def demo_folder() -> Path:
    folder = cache_folder() / f"demo-{_EDITION}" / "demo"
    if not all((folder / name).exists() for name in (*_SHARDS, _WEATHER, _LABELS)):
        folder.mkdir(parents=True, exist_ok=True)
        # Each file arrives whole, so a second window or a kill leaves nothing half-written.
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            _write(Path(scratch))
            for path in Path(scratch).iterdir():
                shutil.move(path, folder / path.name)
    return folder


def _write(folder: Path) -> None:
    from viewer.demo import scenes

    container = registry.named(registry.plugins(registry.CONTAINERS, Container), "tfrecord")
    example = cast(_Encoder, registry.named(registry.payloads(), "example"))
    random = np.random.default_rng(7)
    drawn: dict[tuple[int, int], dict[str, Value]] = {}
    for shard, (name, count) in enumerate(_SHARDS.items()):
        records = []
        for row in range(count):
            check_cancelled()
            scene = drawn[shard, row] = scenes.scene_record(f"scene-{shard}{row:03}", random)
            if spoiled := _SPOILED.get((shard, row)):
                scene = scenes.altered(drawn[spoiled[0]], spoiled[1], scene["image/filename"])
            payload = example.encode(scene)
            framed = io.BytesIO()
            container.write([Frame(0, 0, payload)], framed)
            records.append(bytearray(framed.getvalue()))
        _damage(shard, records)
        (folder / name).write_bytes(b"".join(records))
    (folder / _LABELS).write_text("\n".join(scenes.CLASSES) + "\n", encoding="utf-8")
    npy = registry.named(registry.plugins(registry.ARRAYS, ArrayFormat), "npy")
    with (folder / _WEATHER).open("wb") as file:
        npy.write({"array": MemoryArray(scenes.weather_maps())}, file, MemorySource(b""))


def _damage(shard: int, records: list[bytearray]) -> None:
    """A flipped bit, a zeroed disk block, and an unfinished download."""
    if shard == 0:
        records[6][len(records[6]) // 2] ^= 0x10
    elif shard == 1:
        records[20][:4096] = bytes(4096)
    else:
        del records[-1][len(records[-1]) // 2 :]
