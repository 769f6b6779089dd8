"""What the user has corrected, remembered for one dataset in the settings folder."""

import hashlib
import json
import os
import threading
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from viewer.content.annotations.boxes import ORDERS
from viewer.content.detect.raw_shapes import DTYPES
from viewer.content.media.waveform import HIGHEST_RATE
from viewer.content.sidecars.reader import add_note
from viewer.core.app_dirs import config_folder
from viewer.core.atomic import replacing
from viewer.core.errors import explain
from viewer.core.plugins.headerless import RawLayout
from viewer.dataset.dataset import ShardSet
from viewer.dataset.discovery.file_names import without_numbers
from viewer.dataset.options import TokenChoice
from viewer.storage.paths import folder_of, is_url, name_of

_VERSION = 1
_SHARDS_NAMED = 256
AS_TEXT, AS_PROTOBUF, AS_BYTES = "text", "protobuf", "bytes"
FORMS = (AS_TEXT, AS_PROTOBUF, AS_BYTES)


@dataclass(frozen=True, slots=True)
class View:
    """`dtype` reads bytes: one of DTYPES or FORMS, or empty to keep numbers as they are."""

    dtype: str = ""
    shape: tuple[int, ...] = (-1,)


@dataclass(frozen=True, slots=True)
class Band:
    """A feature, or one `index` on its axis of bands. Without `levels`, the values give them."""

    feature: str
    index: int | None = None
    levels: tuple[float, float] | None = None


@dataclass(frozen=True, slots=True)
class Look:
    """How a feature is drawn. `axes` are rows, columns and colour (-1: none), for `ndim` axes."""

    colour_map: str = ""
    bgr: bool = False
    axes: tuple[int, ...] = ()
    ndim: int = 0
    bands: tuple[Band, ...] = ()  # the red, green and blue of a composite


@dataclass(frozen=True, slots=True)
class OverlayChoice:
    """Features picked by hand; those left empty are found by their names."""

    boxes: tuple[str, ...] = ()
    order: str = "xyxy"
    relative: bool | None = None
    label: str = ""
    mask: str = ""
    keypoints: tuple[str, ...] = ()  # x and y, or one feature of pairs


@dataclass(frozen=True, slots=True)
class SchemaChoice:
    """A `.proto` file or a descriptor set. Without a `message`, the one that fits best is taken."""

    path: str
    message: str = ""
    folders: tuple[str, ...] = ()  # in which to look for imports


@dataclass(frozen=True, slots=True)
class Chosen:
    """In `label_files`, the empty name stands for every feature that is named like a label."""

    views: dict[str, View] = field(default_factory=dict)
    looks: dict[str, Look] = field(default_factory=dict)
    overlay: OverlayChoice = field(default_factory=OverlayChoice)
    label_files: dict[str, str] = field(default_factory=dict)
    schemas: dict[str, SchemaChoice] = field(default_factory=dict)  # under "", the records' own
    tokenizer: TokenChoice | None = None
    token_window: int = 1024  # how many tokens are shown at a time
    rates: dict[str, float] = field(default_factory=dict)  # of waveforms, in samples a second
    raw: RawLayout | None = None  # of files without a header


def whole_key(name: str) -> str:
    """An array shown whole has other axes than its rows, and so choices of its own."""
    return f"{name}[:]"


class Choices:
    """`now` is replaced, never changed, so that a worker may hold on to it."""

    def __init__(self, dataset: ShardSet, notes: list[str]) -> None:
        self._dataset, self._notes = dataset, notes
        self._lock = threading.RLock()
        self._chosen: Chosen | None = None
        self._newer = False

    @property
    def now(self) -> Chosen:
        if self._chosen is None:
            with self._lock:
                self._chosen = self._chosen or self._load()
        return self._chosen

    def set_view(self, name: str, view: View | None) -> None:
        self._change(lambda now: replace(now, views=_with(now.views, name, view)))

    def set_look(self, name: str, look: Look) -> None:
        kept = None if look == Look() else look
        self._change(lambda now: replace(now, looks=_with(now.looks, name, kept)))

    def set_overlay(self, overlay: OverlayChoice) -> None:
        self._change(lambda now: replace(now, overlay=overlay))

    def set_label_file(self, name: str, path: str | None) -> None:
        self._change(lambda now: replace(now, label_files=_with(now.label_files, name, path)))

    def set_schema(self, name: str, schema: SchemaChoice | None) -> None:
        self._change(lambda now: replace(now, schemas=_with(now.schemas, name, schema)))

    def set_rate(self, name: str, rate: float | None) -> None:
        self._change(lambda now: replace(now, rates=_with(now.rates, name, rate)))

    def set_raw(self, layout: RawLayout) -> None:
        self._change(lambda now: replace(now, raw=layout))

    def set_tokenizer(self, choice: TokenChoice | None) -> None:
        kept = choice and TokenChoice(choice.source, choice.picked)
        self._change(lambda now: replace(now, tokenizer=kept))

    def set_token_window(self, length: int) -> None:
        self._change(lambda now: replace(now, token_window=length))

    def forget(self) -> None:
        self._change(lambda _: Chosen())

    def _path(self) -> Path:
        """The same for a folder, a glob over it, or one of a run of numbered shards."""
        paths = [shard.path for shard in self._dataset.shards[:_SHARDS_NAMED]]
        places = {
            (folder if is_url(folder) else os.path.realpath(folder), name)
            for folder, name in {(folder_of(one), without_numbers(name_of(one))) for one in paths}
        }
        digest = hashlib.sha256(json.dumps(sorted(places)).encode()).hexdigest()
        return config_folder() / "choices" / f"{digest[:32]}.json"

    def _load(self) -> Chosen:
        path = self._path()
        try:
            plain = json.loads(path.read_bytes())
            if plain["version"] != _VERSION:
                self._newer = True
                raise ValueError("another version of Recordscope wrote it")
            return _from_plain(plain)
        except FileNotFoundError:
            pass
        except (OSError, ValueError, TypeError, KeyError, AttributeError, OverflowError) as error:
            reason = explain(error)
            add_note(self._notes, f"Your choices for this data in {path} are not used ({reason}).")
        return Chosen()

    def _change(self, change: Callable[[Chosen], Chosen]) -> None:
        with self._lock:
            self._chosen = change(self.now)
            if self._newer:
                return
            path = self._path()
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                with replacing(path, durable=False) as partial:
                    partial.write_text(json.dumps({"version": _VERSION, **asdict(self._chosen)}))
            except OSError as error:
                add_note(self._notes, f"Your choice will not be remembered ({explain(error)}).")


def _with(mapping: dict[str, Any], name: str, value: object) -> dict[str, Any]:
    others = {key: one for key, one in mapping.items() if key != name}
    return others if value is None else others | {name: value}


def _bands(plain: list[dict[str, Any]]) -> tuple[Band, ...]:
    bands = []
    for one in plain:
        index, levels = None if one["index"] is None else int(one["index"]), None
        if one["levels"]:
            low, high = map(float, one["levels"])
            levels = low, high
        bands.append(Band(str(one["feature"]), index, levels))
    if len(bands) not in (0, 3):
        raise ValueError("a composite has not three bands")
    return tuple(bands)


def _from_plain(plain: dict[str, Any]) -> Chosen:
    views = {
        name: View(one["dtype"], tuple(map(int, one["shape"])))
        for name, one in plain["views"].items()
    }
    looks = {
        name: Look(
            str(one["colour_map"]),
            bool(one["bgr"]),
            tuple(map(int, one["axes"])),
            one["ndim"],
            _bands(one.get("bands", ())),
        )
        for name, one in plain["looks"].items()
    }
    lists = {key: tuple(map(str, plain["overlay"][key])) for key in ("boxes", "keypoints")}
    overlay = OverlayChoice(**plain["overlay"] | lists)
    if overlay.order not in ORDERS or {one.dtype for one in views.values()} - {"", *DTYPES, *FORMS}:
        raise ValueError("it names an unknown dtype or box order")
    label_files = {name: str(path) for name, path in plain["label_files"].items()}
    schemas = {
        name: SchemaChoice(str(one["path"]), str(one["message"]), tuple(map(str, one["folders"])))
        for name, one in plain.get("schemas", {}).items()
    }
    rates = {name: float(rate) for name, rate in plain.get("rates", {}).items()}
    if not all(1 <= rate < HIGHEST_RATE for rate in rates.values()):
        raise ValueError("it has an impossible sample rate")
    chosen = Chosen(views, looks, overlay, label_files, schemas, rates=rates)
    if one := plain.get("raw"):
        layout = RawLayout(str(one["dtype"]), str(one["shape"]), int(one["offset"]))
        chosen = replace(chosen, raw=layout)
    if one := plain.get("tokenizer"):
        tokenizer = TokenChoice(str(one["source"]), tuple(map(str, one["picked"])))
        chosen = replace(chosen, tokenizer=tokenizer)
    return replace(chosen, token_window=max(int(plain.get("token_window", chosen.token_window)), 1))
