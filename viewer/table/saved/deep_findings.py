"""Saves what a deep check found, so that a dataset with deep errors does not reopen as healthy."""

import hashlib
import json
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from viewer._version import __version__
from viewer.content.overrides import Choices
from viewer.content.sidecars.tfds_features import FEATURES_NAME
from viewer.content.tokens.files import load_tokenizer
from viewer.core.atomic import replacing
from viewer.core.cancel import check_cancelled
from viewer.core.errors import ReadError
from viewer.dataset.dataset import ShardSet
from viewer.dataset.finding_log import FindingLog
from viewer.dataset.shard import Shard
from viewer.storage.backends import storage_for
from viewer.storage.paths import Entry, folder_of, name_of
from viewer.table.saved import store

_CHECKS = ("tasks/check", "content", "formats")
_SIDECAR_ENDINGS = (".json", ".txt", ".pbtxt")


@cache
def checks_version() -> str:
    """Follows the source of the checks. A frozen application has none, but has its version."""
    digest, package = hashlib.sha256(__version__.encode()), Path(__file__).parents[2]
    for path in sorted(one for folder in _CHECKS for one in (package / folder).rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def _entry_at(path: str) -> Entry | None:
    with suppress(ReadError):
        return storage_for(path).stat(path)
    return None


class DeepFindings:
    """Saved findings hold only for the checks, choices and sidecars that they were made with.

    They also hold only among the same shards, since what is odd depends on the rest of the split.
    """

    def __init__(self, dataset: ShardSet) -> None:
        self._dataset = dataset
        self._version: dict[str, str] | None = None

    def version(self) -> dict[str, str]:
        """For each split."""
        dataset = self._dataset
        chosen, folders = Choices(dataset, []).now, dataset.folders
        shared = repr((checks_version(), chosen.views, chosen.overlay, chosen.label_files))
        shared += repr(_stamps(map(_entry_at, chosen.label_files.values())))
        shared += repr(dataset.options.feature_settings or "")
        if tokens := dataset.options.tokenizer:
            shared += repr((tokens.features, load_tokenizer(tokens.path).size))
        digests = {one.spec.split: hashlib.sha256(ascii(shared).encode()) for one in dataset.shards}
        sidecars: dict[str, object] = {}
        for shard in dataset.shards:
            folder = folder_of(shard.spec.entries[0].path)
            if folder not in sidecars:
                names = sorted(filter(_is_sidecar, folders.cheap_names(folder)))
                names += [FEATURES_NAME] * (FEATURES_NAME not in names)
                sidecars[folder] = _stamps(folders.find(folder, name) for name in names)
            digests[shard.spec.split].update(
                ascii((_stamps(shard.spec.entries), sidecars[folder])).encode()
            )
        return {split: digest.hexdigest()[:32] for split, digest in digests.items()}

    def save(self, version: dict[str, str]) -> None:
        """After a check that ran to its end. Whatever goes wrong only means another check."""
        for shard in () if self._dataset.errors else self._dataset.shards:
            log, name = shard.content_findings, f"{version[shard.spec.split]}.findings"
            with suppress(OSError):
                if folder := store.folder_for(shard):
                    folder.mkdir(parents=True, exist_ok=True)
                    with replacing(folder / name, durable=False) as partial:
                        with partial.open("wb") as file:
                            wordings = np.frombuffer(json.dumps(log.wordings).encode(), np.uint8)
                            np.savez(file, cells=log.table(), wordings=wordings)
                        size = partial.stat().st_size
                    store.note_written(size)

    def saved(self, shard: Shard) -> FindingLog | None:
        """Of an opened shard. None if no check of it is saved."""
        folder = store.folder_for(shard)
        if not folder or not any(folder.glob("*.findings")):
            return None
        self._version = self._version or self.version()
        path = folder / f"{self._version[shard.spec.split]}.findings"
        try:
            with path.open("rb") as file, np.load(file) as held:
                cells, wordings = held["cells"], json.loads(held["wordings"].tobytes())
        except Exception:  # zipfile has no one kind of error for damage
            return None
        store.note_use(folder)
        return FindingLog.restore(cells, list(map(tuple, wordings)))

    def load(self) -> bool:
        """Give the opened shards their saved `content_findings`. True if each had been checked."""
        checked = []
        for shard in self._dataset.shards:
            if shard.format:
                if (log := self.saved(shard)) is not None:
                    check_cancelled()  # a fresh check may have begun
                    shard.content_findings = log
                checked.append(log is not None)
        return bool(checked) and all(checked)

    def outdated(self) -> bool:
        """Whether the last check of a shard found something, under terms that hold no more."""
        for shard in self._dataset.shards:
            if shard.format and (folder := store.folder_for(shard)) and self.saved(shard) is None:
                with suppress(Exception):  # there is none, or it is damaged
                    last = max(folder.glob("*.findings"), key=lambda one: one.stat().st_mtime_ns)
                    with last.open("rb") as file, np.load(file) as held:
                        if len(held["cells"]):
                            return True
        return False


def _is_sidecar(name: str) -> bool:
    return name.endswith(_SIDECAR_ENDINGS) and "label" in name


def _stamps(entries: Iterable[Entry | None]) -> list[tuple[str, int, str]]:
    return [(name_of(one.path), one.size, one.version) for one in entries if one]
