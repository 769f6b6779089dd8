"""The small files that go along with a set of shards, with the counts in them made true."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from viewer.content.sidecars.mixer import find_mixers
from viewer.core.errors import DecodeError
from viewer.core.formatting import some_of
from viewer.dataset.dataset import ShardSet
from viewer.dataset.discovery import tfds_info
from viewer.dataset.discovery.folder_listing import read_sidecar
from viewer.storage.paths import Entry, name_of

# What says how to read a record, and nothing about which records there are.
_COPIED_NAMES = ("features.json", "metadata.json", "labels.txt", "property", "license")
_COPIED_ENDINGS = (".labels.txt", ".pbtxt", ".proto")
_LISTING_ENDINGS = (".lst", ".json", ".jsonl", ".csv", ".parquet")
_TFDS_TEMPLATE = "{DATASET}-{SPLIT}.{FILEFORMAT}-{SHARD_X_OF_Y}"
_PATCH_LAYOUT = ("projection", "patchesPerRow")


@dataclass(frozen=True, slots=True)
class WrittenShard:
    name: str
    records: int
    payload_bytes: int = 0


class FolderSidecars:
    """Those of one source folder. Add to `written`, then `write`."""

    def __init__(self, dataset: ShardSet, folder: str) -> None:
        self.written: list[WrittenShard] = []
        self._dataset, self._folder = dataset, folder
        try:
            self._splits = tfds_info.read_splits(dataset.folders, folder)
        except DecodeError:  # it is a finding, and is named among the files that stay behind
            self._splits = []
        entry = dataset.folders.find(folder, tfds_info.INFO_NAME)
        self._info: dict[str, Any] = _json(entry) if entry and self._splits else {}
        self._stems: dict[str, str] = {}  # of the declared splits that were asked about

    def declared_stem(self, source: str) -> str | None:
        """How TFDS starts the names of the split that a source file is declared to be in."""
        if (place := tfds_info.place_of(source, self._splits)) is None:
            return None
        forms = [self._info.get("fileFormat") or "tfrecord"]
        forms += [
            one for one in self._info.get("alternativeFileFormats") or () if f".{one}-" in source
        ]
        self._info["fileFormat"], name = forms[-1], place[0].name
        self._stems[name] = f"{self._info.get('name', '')}-{name}.{forms[-1]}"
        return self._stems[name]

    def write(self, target: Path, reordered: bool) -> list[str]:
        """Returns what the user should be told."""
        if not self.written:
            return []
        folders, behind, remarks = self._dataset.folders, [], []
        sources = {one.path for shard in self._dataset.shards for one in shard.spec.entries}
        names = {*folders.cheap_names(self._folder), tfds_info.INFO_NAME, *_COPIED_NAMES}
        total = sum(one.records for one in self.written)
        mixers = {name_of(one.path).lower() for one in find_mixers(folders, self._folder)}
        for name in sorted(names):
            wanted = name in (*_COPIED_NAMES, *mixers, "__len__") or name.endswith(
                (*_COPIED_ENDINGS, *_LISTING_ENDINGS)
            )
            entry = folders.find(self._folder, name) if wanted and name[0] != "." else None
            if entry is None or entry.path in sources:
                continue
            path = target / name_of(entry.path)
            if name in _COPIED_NAMES or name.endswith(_COPIED_ENDINGS):
                path.write_bytes(read_sidecar(entry))
            elif name == tfds_info.INFO_NAME and self._stems:
                _write_json(path, self._rewritten_info())
            elif name == "sizes.json":  # this and the next are where OpenCLIP looks for counts
                _write_json(path, {one.name: one.records for one in self.written})
            elif name == "__len__":
                _write_json(path, total)
            elif name in mixers and (mixer := _json(entry)):
                if reordered or mixer.get("totalPatches") != total:
                    mixer = {key: one for key, one in mixer.items() if key not in _PATCH_LAYOUT}
                    remarks.append(f"{path.name} does not place the patches on the map any more.")
                _write_json(path, mixer | {"totalPatches": total})
            else:
                behind.append(path.name)
        if behind:
            remarks.append(f"Not copied, as it may list the old records: {some_of(behind)}.")
        return remarks

    def _rewritten_info(self) -> dict[str, Any]:
        """64-bit numbers are strings there. Statistics of the old records are dropped."""
        splits = [
            {
                "filepathTemplate": _TFDS_TEMPLATE,
                "name": name,
                "numBytes": str(sum(one.payload_bytes for one in shards)),
                "shardLengths": [str(one.records) for one in shards],
            }
            for name, stem in self._stems.items()
            if (shards := [one for one in self.written if one.name.startswith(f"{stem}-")])
        ]
        kept = {key: one for key, one in self._info.items() if key != "alternativeFileFormats"}
        return kept | {"splits": splits}


def _json(entry: Entry) -> dict[str, Any]:
    try:
        parsed = json.loads(read_sidecar(entry))
    except (ValueError, RecursionError):
        return {}
    return parsed if isinstance(parsed, dict) else {}


def _write_json(path: Path, plain: object) -> None:
    path.write_text(json.dumps(plain, indent=2) + "\n", encoding="utf-8")
