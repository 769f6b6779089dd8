"""Writes the demos, through the installed format plugins."""

import io
import os
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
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

_EDITION = 3  # raise it when the content changes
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
_MISLABELLED = (0, 8)


class _Encoder(Protocol):
    def encode(self, features: Mapping[str, Value]) -> bytes: ...


def _framed(features: Mapping[str, Value]) -> bytearray:
    check_cancelled()
    container = registry.named(registry.plugins(registry.CONTAINERS, Container), "tfrecord")
    example = cast(_Encoder, registry.named(registry.payloads(), "example"))
    framed = io.BytesIO()
    container.write([Frame(0, 0, example.encode(features))], framed)
    return bytearray(framed.getvalue())


def _lines(*lines: str) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def _scenes() -> dict[str, bytes]:
    from viewer.demo import scenes

    random = np.random.default_rng(7)
    drawn: dict[tuple[int, int], dict[str, Value]] = {}
    files = {"labels.txt": _lines(*scenes.CLASSES)}
    for shard, (name, count) in enumerate(_SHARDS.items()):
        records = []
        for row in range(count):
            scene = drawn[shard, row] = scenes.scene_record(f"scene-{shard}{row:03}", random)
            if spoiled := _SPOILED.get((shard, row)):
                scene = scenes.altered(drawn[spoiled[0]], spoiled[1], scene["image/filename"])
            if (shard, row) == _MISLABELLED:
                scene = scene | {"label": np.array([scenes.CLASSES.index("tree")])}
            records.append(_framed(scene))
        _damage(shard, records)
        files[name] = b"".join(records)
    return files


def _damage(shard: int, records: list[bytearray]) -> None:
    """A flipped bit, a zeroed disk block, and an unfinished download."""
    if shard == 0:
        records[6][len(records[6]) // 2] ^= 0x10
    elif shard == 1:
        records[20][:4096] = bytes(4096)
    else:
        del records[-1][len(records[-1]) // 2 :]


def _episodes() -> dict[str, bytes]:
    from viewer.demo.episodes import episode_record, features_json

    random = np.random.default_rng(7)
    records = (_framed(episode_record(random, misses=row in (2, 5))) for row in range(8))
    return {"train.tfrecord": b"".join(records), "features.json": _lines(features_json())}


def _tokens() -> dict[str, bytes]:
    from viewer.demo.tokens import VOCABULARY, token_record

    random = np.random.default_rng(7)
    records = (_framed(token_record(random)) for _ in range(200))
    return {"train.tfrecord": b"".join(records), "vocab.txt": _lines(*VOCABULARY)}


def _weather() -> dict[str, bytes]:
    from viewer.demo.scenes import weather_maps

    npy = registry.named(registry.plugins(registry.ARRAYS, ArrayFormat), "npy")
    out = io.BytesIO()
    npy.write({"array": MemoryArray(weather_maps())}, out, MemorySource(b""))
    return {"temperature.npy": out.getvalue()}


DEMOS: dict[str, Callable[[], dict[str, bytes]]] = {
    "scenes": _scenes,
    "episodes": _episodes,
    "tokens": _tokens,
    "weather": _weather,
}


def write_demo(name: str, parent: Path) -> Path:
    """The folder arrives whole, so a second window or a kill leaves nothing half-written."""
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent, prefix=".") as scratch:
        folder = Path(scratch, name)
        folder.mkdir()
        for file, data in DEMOS[name]().items():
            (folder / file).write_bytes(data)
        os.rename(folder, parent / name)
    return parent / name


def demo_folder(name: str = "scenes") -> Path:
    """In the cache, where it is written on first use."""
    folder = cache_folder() / f"demo-{_EDITION}" / name
    if not any(folder.glob("*")):
        with suppress(OSError):
            folder.rmdir()  # a cleaner of caches left it empty
        try:
            write_demo(name, folder.parent)
        except OSError:
            if not folder.is_dir():  # else another window was quicker
                raise
    return folder
