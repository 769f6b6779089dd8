"""The files that a repair can take."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from viewer.core.errors import ReadError
from viewer.core.findings import Finding
from viewer.dataset.dataset import ShardSet
from viewer.dataset.discovery.file_names import stem_of
from viewer.dataset.shard import Shard
from viewer.storage.paths import name_of, public_path


@dataclass(frozen=True, slots=True)
class FileToRepair:
    """One file of an indexed shard: the first, unless several arrays stand side by side."""

    shard: Shard
    part: int = 0
    first_number: int = 0

    @property
    def path(self) -> str:
        return public_path(self.shard.spec.entries[self.part].path)

    @property
    def size(self) -> int:
        return self.shard.spec.entries[self.part].size

    @property
    def findings(self) -> Iterator[Finding]:
        logs = self.shard.table.findings_by_part()
        return (finding for part, log in logs if part == self.part for finding in log)

    @property
    def text_mode(self) -> bool:
        return any(one.text_mode for one in self.shard.identities[self.part : self.part + 1])

    @property
    def copy_name(self) -> str:
        """A name for the copy that keeps the endings."""
        name = name_of(self.path)
        stem = stem_of(name)
        return f"{stem}-repaired{name[len(stem) :]}"


@dataclass(frozen=True, slots=True)
class Repair:
    """One file, and how its copy at `path` is made. `progress` takes a fraction of that file."""

    dataset: ShardSet
    file: FileToRepair
    path: Path
    force: bool
    deep: bool
    restore: bool
    progress: Callable[[float], None]


def source_files(dataset: ShardSet) -> list[FileToRepair]:
    """Of a listing, only the array files that have findings. It opens those."""
    files = []
    for shard in dataset.shards:
        first = dataset.first_number(shard.number) or 0
        if not shard.spec.listing:
            files += [FileToRepair(shard, part, first) for part in range(len(shard.spec.entries))]
        elif shard.spec.whole:
            for part, _ in shard.table.findings_by_part():
                with suppress(ReadError):  # its finding says why
                    (own := shard.file_at(part)).table.index()
                    files.append(FileToRepair(own))
    return files


def needs_repair(file: FileToRepair, deep: bool = False) -> bool:
    """Whether it is a dataset file with errors. `deep` counts those of a deep check too."""
    shard, table = file.shard, file.shard.table
    if table.written_as is None:
        return file.text_mode
    if table.written_as != "records":
        return any(finding.severity == "error" for finding in file.findings)
    kinds = {wording[0] for wording in table.findings.wordings if wording[1] == "error"}
    if table.sidecar is None:
        kinds.discard("index")  # records that dataset_info.json misses are in no copy either
    # Unverified, any record may have a wrong checksum, and repair writes right ones.
    return bool(kinds or (deep and shard.content_findings.errors) or not shard.options.verify)
