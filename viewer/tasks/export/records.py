"""Writes chosen records in the format that they came from."""

from array import array
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import numpy as np

from viewer.core.errors import DecodeError, UsageError
from viewer.core.plugins import traits
from viewer.core.plugins.contracts import Container, SidecarIndex
from viewer.core.plugins.table_contract import PartitionKey
from viewer.core.source import ByteSource
from viewer.core.values import Integers
from viewer.dataset.dataset import ShardSet
from viewer.dataset.discovery.file_names import strip_ending
from viewer.dataset.discovery.partitions import partition_folders, values_in
from viewer.dataset.index.sidecar_check import read_index
from viewer.dataset.shard import Shard
from viewer.dataset.tables.base import Block
from viewer.storage.inflated_source import InflatedSource
from viewer.storage.local import FileSource, close_idle_files
from viewer.storage.paths import name_of
from viewer.tasks.output import check_target, opened, output_file, output_path

Pick = tuple[Block, Integers]  # rows count from the block's start


def write_records(
    dataset: ShardSet,
    picks: Iterable[Pick],
    target: str | Path,
    force: bool = False,
    compression: str | None = None,
    like: Shard | None = None,
    renumber: bool = False,
    as_stored: bool = False,
) -> int:
    """Write the intact ones of the picked rows, in the order given, and count them.

    Payloads go byte for byte. The file has the format of the shard `like`, by default that of
    the first pick, and a fresh index beside it if that shard has one. Records of that shard
    alone keep their keys in the index, unless asked to `renumber`. The keys of a partitioned
    table become columns, unless the file is to be `as_stored` and take the shard's place.
    """
    path = check_target(target, dataset, force)
    intact = ((block, block.intact_of(rows)) for block, rows in picks)
    like, chosen = of_one_format(dataset, intact, like)
    if like.table.columnar:
        return _write_columns(dataset, chosen, like, path, force, compression, as_stored)
    return _write_frames(dataset, chosen, like, path, force, compression, renumber)


def of_one_format(
    dataset: ShardSet, picks: Iterator[Pick], like: Shard | None = None
) -> tuple[Shard, Iterator[Pick]]:
    """The shard whose format is written, and the picks, which raise at one of another format."""
    if like is None:
        first = next(picks, None)
        like = dataset.shards[first[0].shard] if first else _first_readable(dataset)
        picks = chain([first] if first else [], picks)
    return like, _of_one_format(dataset, picks, like)


def index_target(shard: Shard, target: Path) -> Path | None:
    """Where the index of a copy goes: named after the copy as the shard's is after the shard."""
    table = shard.table
    if table.container is None or table.sidecar is None:
        return None
    stem, dot, ending = name_of(table.sidecar.path).rpartition(".")
    appended = stem.lower() == shard.name.lower()
    stem = target.name if appended else strip_ending(target.name, table.container.extensions)
    return target.with_name(stem + dot + ending)


def _first_readable(dataset: ShardSet) -> Shard:
    for shard in dataset.shards:
        if (
            shard.open().container
            or shard.table.parts
            or shard.table.columnar
            or shard.table.listed
            or shard.spec.listing
        ):
            return shard
    raise UsageError("No file here is in a known format, so there is no format to write.")


def _of_one_format(dataset: ShardSet, picks: Iterable[Pick], like: Shard) -> Iterator[Pick]:
    for block, rows in picks:
        if len(rows):
            shard = dataset.shards[block.shard]
            if shard.format is not like.format:
                raise UsageError(
                    f"{like.name} and {shard.name} are in different formats, so their records "
                    "cannot share a file. Write them one at a time."
                )
            yield block, rows


def _write_columns(
    dataset: ShardSet,
    picks: Iterable[Pick],
    like: Shard,
    path: Path,
    force: bool,
    compression: str | None,
    as_stored: bool,
) -> int:
    """A key that the target's own folder holds is no column, which pyarrow would refuse."""
    count, keys = 0, like.table.partition
    around = values_in(partition_folders(str(path)))
    named = {key for key in keys if as_stored or (key.name, key.text) in around.items()}

    def pieces() -> Iterator[bytes]:
        nonlocal count
        for block, rows in picks:
            _refuse_unlike(like, dataset.shards[block.shard], named)
            count += len(rows)
            yield from block.packed(rows)

    with output_file(path, dataset, force, compression) as out:
        like.table.write(pieces(), tuple(key for key in keys if key not in named), out)
    return count


def _refuse_unlike(like: Shard, other: Shard, named: set[PartitionKey]) -> None:
    """One file has one list of classes, and its folder one value of each key that it names."""
    first, second = like.table, other.table
    differing = [key.name for key in named - set(second.partition)]
    differing += {key.name for key in second.partition} - {key.name for key in first.partition}
    differing += [
        f"the classes of {name}"
        for name, classes in second.class_names.items()
        if first is not second and first.class_names.get(name, classes) != classes
    ]
    if differing:
        raise UsageError(
            f"{like.path} and {other.path} differ in {differing[0]}, so their rows cannot share "
            "this file. Write them one at a time, or name the features to write."
        )


def _write_frames(
    dataset: ShardSet,
    picks: Iterable[Pick],
    like: Shard,
    path: Path,
    force: bool,
    compression: str | None,
    renumber: bool,
) -> int:
    container, index_path = like.table.container, index_target(like, path)
    if container is None:
        raise UsageError(f"{like.name} is in no format that can be written.")
    shards, origins, count = set(), array("q"), 0

    def counted_picks() -> Iterator[Pick]:
        nonlocal count
        for block, rows in picks:
            shards.add(block.shard)
            count += len(rows)
            if index_path and (places := block.places()):
                origins.frombytes(places[0][rows].astype(np.int64).tobytes())
            yield block, rows

    if index_path:
        check_target(index_path, dataset, force)
    # The data takes its name last, so that it is never there without its index.
    with output_path(path, dataset, force) as partial:
        with opened(partial, compression) as out:
            _write_picks(container, counted_picks(), out)
        if index_path:
            index, alone = _index_of(container, partial, compression), shards == {like.number}
            alone = alone and like.table.has_offsets and not renumber
            keys = _keys(like, np.frombuffer(origins, np.int64)) if alone else None
            index.keys = np.arange(count) if keys is None else keys
            with output_file(index_path, dataset, force) as out:
                out.write(container.format_index(index))
    return count


def _write_picks(container: Container, picks: Iterator[Pick], out: BinaryIO) -> None:
    if not traits.has(container, traits.SELF_CONTAINED):
        container.write((block.frame(row) for block, rows in picks for row in rows.tolist()), out)
        return
    for block, rows in picks:
        if runs := block.stored_runs(rows):
            out.writelines(runs)
        else:
            container.write(map(block.frame, rows.tolist()), out)


def _index_of(container: Container, path: Path, compression: str | None) -> SidecarIndex:
    """Read the file back: only its container knows where it put each record."""
    source: ByteSource = FileSource(str(path), path.stat().st_size)
    if compression:
        source = InflatedSource(source, compression)
    try:
        parts = [np.stack([one.offsets, one.sizes]) for one in container.scan(source, 0, True)]
    finally:
        close_idle_files()
    offsets, sizes = np.concatenate([np.empty((2, 0), np.int64), *parts], axis=1)
    return SidecarIndex(offsets, sizes)


def _keys(shard: Shard, origins: Integers) -> Integers | None:
    """The keys that the shard's index gives the records at these offsets: readers ask by key."""
    table = shard.table
    assert table.container and table.sidecar
    try:
        index = read_index(table.container, table.sidecar)
    except DecodeError:
        return None
    if index.keys is None or not len(index.keys):
        return None
    order = np.argsort(index.offsets, kind="stable")
    offsets, keys = index.offsets[order], index.keys[order]
    places = np.minimum(np.searchsorted(offsets, origins), len(offsets) - 1)
    unlisted = offsets[places] != origins
    if unlisted.any() and len(keys) == len(origins) == table.intact:
        return keys[np.argsort(np.argsort(origins))]  # the offsets shifted, but the order holds
    kept = keys[places]
    kept[unlisted] = keys.max() + 1 + np.arange(np.count_nonzero(unlisted))
    return kept
