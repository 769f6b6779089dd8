"""Saves the first look at each finished shard, so that a check that was stopped can go on."""

import json
import zlib
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from viewer.core.atomic import replacing
from viewer.dataset.shard import Shard
from viewer.table.saved import store
from viewer.tasks.check.notes import Fault, Notes, Trait
from viewer.tasks.check.rules.keys import Keyed

KEYS = 0  # the number of the collector of samples' keys, whose takings are saved too


class FirstLooks:
    """`version` is that of the findings to come, for each split. What fails only costs a look."""

    def __init__(self, version: dict[str, str]) -> None:
        self._version = version
        self._units: dict[int, list[list[Any]]] = {}

    def _path(self, shard: Shard) -> Path | None:
        folder = store.folder_for(shard)
        return folder / f"{self._version[shard.spec.split]}.looks" if folder else None

    def add(self, shard: Shard, notes: Notes, units: int) -> None:
        """The next of a shard's `units`."""
        places = [(fault, cells.tolist()) for fault, cells in notes.places().items()]
        keys = [
            ([(key, sorted(fields)) for key, fields in taken[0]], taken[1].tolist())
            for number, taken in notes.taken
            if number == KEYS
        ]
        held = self._units.setdefault(shard.number, [])
        held.append([list(notes.holders.items()), list(notes.traits.items()), places, keys])
        if len(held) == units and (path := self._path(shard)):
            data = zlib.compress(json.dumps(self._units.pop(shard.number)).encode(), 1)
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                with replacing(path, durable=False) as partial:
                    partial.write_bytes(data)
                store.note_written(len(data))

    def saved(self, shard: Shard) -> list[Notes]:
        """For each unit, or none."""
        if path := self._path(shard):
            with suppress(OSError, zlib.error):
                return [_notes(*one) for one in json.loads(zlib.decompress(path.read_bytes()))]
        return []

    def forget(self, shard: Shard) -> None:
        if path := self._path(shard):
            with suppress(OSError):
                path.unlink()


def _notes(holders: Any, traits: Any, places: Any, keys: Any) -> Notes:
    notes = Notes(
        holders=Counter(dict(holders)),
        traits=Counter({Trait(*trait): count for trait, count in traits}),
        _places={Fault(*fault): [np.array(cells, np.int64)] for fault, cells in places},
    )
    for samples, cells in keys:
        keyed = [Keyed(key, frozenset(fields)) for key, fields in samples]
        notes.taken.append((KEYS, (keyed, np.array(cells, np.int64))))
    return notes
