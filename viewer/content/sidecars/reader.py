"""What the small files beside a shard say about its features. Each is read when first needed."""

from collections.abc import Callable
from functools import cached_property
from typing import TypeVar

from viewer.content.annotations.labels import Labels, parse_labels
from viewer.content.sidecars.mixer import find_mixers, parse_patch_shapes
from viewer.content.sidecars.tfds_features import FEATURES_NAME, FeatureSpec, parse_features
from viewer.core.errors import RecordscopeError, explain
from viewer.dataset.discovery.folder_listing import Folders, read_sidecar
from viewer.dataset.roles import Role, role_of
from viewer.storage.paths import Entry, NetworkError, name_of

T = TypeVar("T")


def add_note(notes: list[str], note: str) -> None:
    if note not in notes:
        notes.append(note)


def parse_sidecar(entry: Entry | None, parse: Callable[[bytes], T], notes: list[str]) -> T | None:
    """One that does not parse is named in `notes`."""
    try:
        return parse(read_sidecar(entry)) if entry else None
    except NetworkError:
        raise  # it may be retried
    except RecordscopeError as error:
        name = name_of(entry.path) if entry else ""
        add_note(notes, f"{name} cannot be read ({explain(error)}). The data is shown without it.")
        return None


def read_labels(entry: Entry | None, notes: list[str]) -> Labels | None:
    name = name_of(entry.path) if entry else ""
    return parse_sidecar(entry, lambda data: parse_labels(data, name), notes)


class Sidecars:
    """Those of one folder."""

    def __init__(self, folders: Folders, folder: str, notes: list[str]) -> None:
        self._folders, self._folder, self._notes = folders, folder, notes
        self._labels: dict[str, Labels | None] = {}

    def _find(self, name: str) -> Entry | None:
        return self._folders.find(self._folder, name)

    def _matching(self, test: Callable[[str], bool]) -> list[Entry]:
        names = self._folders.cheap_names(self._folder)
        wanted = sorted(name for name in names if test(name) and not name.startswith("."))
        return [entry for name in wanted if (entry := self._find(name))]

    @cached_property
    def specs(self) -> dict[str, FeatureSpec]:
        return parse_sidecar(self._find(FEATURES_NAME), parse_features, self._notes) or {}

    @cached_property
    def patch_shapes(self) -> list[tuple[int, int]]:
        """The shapes of Earth Engine's bands, from each mixer file."""
        entries = find_mixers(self._folders, self._folder)
        parsed = (parse_sidecar(one, parse_patch_shapes, self._notes) for one in entries)
        return [shape for shapes in parsed for shape in shapes or []]

    @cached_property
    def shared_labels(self) -> Labels | None:
        """Names that belong to no one feature."""
        maps = self._matching(lambda name: name.endswith(".pbtxt") and "label" in name)
        entry = self._find("label_map.pbtxt") or (maps[0] if len(maps) == 1 else None)
        if entry is None and maps:
            names = ", ".join(name_of(one.path) for one in maps[:5])
            advice = "Pick one with Preview › Class Names from File."
            add_note(self._notes, f"Several label maps lie beside the data ({names}). {advice}")
        return read_labels(entry, self._notes) or read_labels(self._find("labels.txt"), self._notes)

    def labels(self, name: str) -> Labels | None:
        """The names for the values of a feature, if they are classes."""
        if name not in self._labels:
            spec, own = self.specs.get(name), None
            if (spec and spec.role in ("label", "mask")) or Role.LABEL in role_of(name):
                stem = spec.label_stem if spec else name.replace("/", "-")
                own = read_labels(self._find(f"{stem}.labels.txt"), self._notes)
            self._labels[name] = own or (
                self.shared_labels if Role.LABEL in role_of(name) else None
            )
        return self._labels[name]
