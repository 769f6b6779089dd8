"""The forms that an export can take, and how a name picks one."""

import os
from collections.abc import Sequence
from pathlib import Path

from viewer.core.errors import ReadError, UsageError
from viewer.core.plugins import registry
from viewer.core.plugins.contracts import ArrayFormat, FileFormat
from viewer.dataset.dataset import ShardSet
from viewer.dataset.discovery.file_names import N_OF_M
from viewer.dataset.shard import Shard
from viewer.tasks.output import compression_named

SOURCE, JSON_LINES, CSV, PARQUET, IMAGES = "source", "jsonl", "csv", "parquet", "images"
SHARDS = "shards"
FOLDERS = (IMAGES, SHARDS)
_ENDINGS = {".jsonl": JSON_LINES, ".ndjson": JSON_LINES, ".csv": CSV, ".parquet": PARQUET}


def source_format(dataset: ShardSet) -> FileFormat | None:
    """That of the first shard that has one. It may open files."""
    for shard in dataset.shards:
        try:
            shard.open()
        except ReadError:
            continue
        if shard.format:
            return shard.format
    return None


def are_loose(shards: Sequence[Shard]) -> bool:
    """Whether all are pictures, sounds or videos that are a file each."""
    return all(one.spec.listing and not one.spec.whole for one in shards)


def plain_name(path: str | Path) -> str:
    """A file's name in lower case, as it would be without its compression."""
    name = Path(path).name.lower()
    if name.endswith(".tgz"):
        return f"{name[:-4]}.tar"
    return Path(name).stem if compression_named(name) else name


def is_own_ending(target: str, dataset: ShardSet) -> bool:
    """Whether the name is that of the one format of all the shards, with nothing joined."""
    own = source_format(dataset)
    if own is None or dataset.options.joins or not plain_name(target).endswith(own.extensions):
        return False
    for shard in dataset.shards:
        with shard.reading():
            shard.open()
    return all(shard.format in (own, None) for shard in dataset.shards)


def refuse_features(features: Sequence[str] | None) -> None:
    if features is not None:
        raise UsageError("The source's own format keeps whole records, so it takes no features.")


def form_of(target: str, dataset: ShardSet, sharded: bool = False) -> str:
    if sharded:
        name = plain_name(target)
        endings = [*_ENDINGS, *(end for one in registry.file_formats() for end in one.extensions)]
        if name.endswith(tuple(endings)) and not (
            target.endswith(("/", os.sep)) or os.path.isdir(target)
        ):
            raise UsageError(
                f"Shards go into a folder and keep the source's format, but {Path(target).name} "
                "is the name of a file. Give a name without an ending."
            )
        return SHARDS
    if target.endswith(("/", os.sep)) or os.path.isdir(target):
        return IMAGES
    compression = compression_named(target)
    name = plain_name(target)
    ending = os.path.splitext(name)[1]
    if form := _ENDINGS.get(ending):
        if compression and (form == PARQUET or (form == CSV and compression != "gzip")):
            raise UsageError(f"A {ending} file is not written with {compression}.")
        return form
    own = source_format(dataset)
    endings = [os.path.splitext(shard.name.lower())[1] for shard in dataset.shards]
    named = [one for one in registry.file_formats() if name.endswith(one.extensions)]
    if named:
        arrays = isinstance(own, ArrayFormat) and isinstance(named[0], ArrayFormat)
        arrays &= not any(shard.table.listed for shard in dataset.shards)
        if own in named or arrays or ending in endings:
            return SOURCE
    elif compression or (ending and ending in endings) or N_OF_M.search(name):
        return SOURCE
    elif not ending:
        return IMAGES
    choices = dict.fromkeys([*(own.extensions[:1] if own else ()), ".jsonl", ".csv", ".parquet"])
    raise UsageError(
        f"These records cannot be written as {ending}. End the name in {', '.join(choices)}, "
        "or in / for a folder of images."
    )
