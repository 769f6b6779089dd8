"""Makes rows or episodes of what an HDF5 file holds."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from viewer.core.findings import Finding
from viewer.core.formatting import counted
from viewer.core.limits import MAX_FEATURES
from viewer.core.plugins.contracts import ArrayFile
from viewer.core.plugins.native_arrays import Caller
from viewer.core.source import ByteSource
from viewer.formats.hdf5.arrays import array_of
from viewer.formats.hdf5.episodes import Episode, EpisodeList, numbered_groups
from viewer.formats.hdf5.library import OpenHdf5
from viewer.formats.hdf5.listing import list_contents
from viewer.formats.hdf5.model import Contents, DatasetFacts

_EPISODE_FILE = re.compile(r"(episode|demo|traj\w*?)[-_]?[0-9]+\.\w+$", re.I)
_SHOWN_VALUES = 1000


@dataclass(slots=True, kw_only=True)
class Hdf5File(ArrayFile):
    """`rows` give the record of each episode's group."""

    library: Caller[OpenHdf5]
    datasets: dict[str, DatasetFacts]
    rows: dict[str, int] = field(default_factory=dict)

    def group_of(self, name: str) -> str | None:
        while name and name not in self.rows:
            name = name.rpartition("/")[0]
        return name if name in self.rows else None

    def placed(self, finding: Finding) -> Finding:
        """Among episodes, a finding is about the record that holds its dataset."""
        if self.records is None:
            return finding
        name = finding.feature or ""
        if (group := self.group_of(name) if self.rows else "") is None:
            return replace(finding, row=None, feature=None)
        inner = name.removeprefix(group).removeprefix("/") or None
        return replace(finding, row=self.rows.get(group, 0), feature=inner, item=finding.row)

    def verify(self) -> list[Finding]:
        unread = {name: one for name, one in self.datasets.items() if one.offset is None}
        found = self.library.call_aside(OpenHdf5.verify, unread) if unread else []
        return list(map(self.placed, found))


def open_file(library: Caller[OpenHdf5], source: ByteSource) -> Hdf5File:
    contents = library.call(list_contents)
    file = Hdf5File(library=library, datasets=contents.datasets, findings=contents.findings)
    arrays = {name: array_of(one, library, source) for name, one in contents.datasets.items()}
    for name, array in arrays.items():
        if array.readable_rows < (rows := (array.shape or (1,))[0]):
            message = (
                f"The file ends after {array.readable_rows:,} of the {counted(rows, 'row')} of "
                f"{name}. Fetch it again, or repair it to keep the complete rows."
            )
            file.findings.append(Finding("truncated", message, feature=name))
    episodes = [_episode(contents, name) for name in numbered_groups(contents)]
    file.rows = {one.name: row for row, one in enumerate(episodes)}
    for name, values in contents.attributes.items():
        if (group := file.group_of(name)) is None or (group != name and not file.rows[group]):
            file.attributes[name] = {key: _text(value) for key, value in values.items()}
    if not episodes:
        file.arrays = dict(list(arrays.items())[:MAX_FEATURES])
        if len(arrays) > MAX_FEATURES:
            message = f"Only the first {MAX_FEATURES:,} datasets of this file are shown."
            file.findings.append(Finding("unsupported", message))
        if arrays:
            file.as_record = EpisodeList(source, [replace(_episode(contents, ""), arrays=arrays)])
        file.is_sample = bool(_EPISODE_FILE.search(source.path))
        return file
    for name, array in arrays.items():
        if (group := file.group_of(name)) is not None:
            episodes[file.rows[group]].arrays[name[len(group) + 1 :]] = array
        else:
            file.arrays[name] = array
            kind = "bytes" if array.dtype.kind in "SO" else array.dtype
            shape = "×".join(map(str, array.shape))
            file.attributes.setdefault(name, {})["(in no record)"] = f"{kind}[{shape}]"
    file.records = EpisodeList(source, episodes, list(file.arrays))
    file.findings = list(map(file.placed, file.findings))
    return file


def _episode(contents: Contents, name: str) -> Episode:
    return Episode(name, contents.groups[name], contents.attributes.get(name, {}))


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return np.array2string(value, threshold=_SHOWN_VALUES, separator=", ", floatmode="unique")
