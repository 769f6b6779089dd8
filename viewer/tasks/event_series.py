"""TensorBoard's summaries as series over steps, from one pass over the event files."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from viewer.content.detect.default_feature import SUMMARY_PREFIX
from viewer.content.images.headers import image_format
from viewer.core.cancel import check_cancelled
from viewer.core.errors import ReadError
from viewer.core.plugins import traits
from viewer.core.values import Integers, NumpyArray, Value
from viewer.dataset.dataset import ShardSet
from viewer.dataset.discovery.file_names import telling_part
from viewer.dataset.placement import pool_for
from viewer.dataset.record import split_key
from viewer.dataset.shard import Shard
from viewer.dataset.tables.base import Block
from viewer.dataset.work_units import WorkUnit
from viewer.storage.paths import folder_of, name_of
from viewer.workers.pool import map_in_order

SCALAR, HISTOGRAM, IMAGE, OTHER = "scalar", "histogram", "image", "summary"
QUANTILES = (0.0, 0.05, 0.25, 0.5, 0.75, 0.95, 1.0)


@dataclass(slots=True)
class Series:
    """One tag of one run, in file order. `values` has a number, or QUANTILES, for each step."""

    kind: str
    steps: Integers
    keys: Integers
    values: NumpyArray


@dataclass(slots=True)
class Summaries:
    """Each feature's series by run. A run is a folder: a restarted job adds a file to it."""

    tags: dict[str, dict[str, Series]] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)
    generation: int = 0  # of the dataset
    reached: dict[int, "_Reach"] = field(default_factory=dict)  # by shard

    @property
    def skipped(self) -> int:
        return sum(one.skipped + one.damaged_after for one in self.reached.values())


@dataclass(slots=True)
class _Reach:
    """`rows` end with the last intact one, since a cut one after it may yet become whole."""

    rows: int = 0
    skipped: int = 0
    damaged_after: int = 0


_Read = tuple[dict[str, Series], _Reach] | str


def holds_events(shard: Shard) -> bool:
    return traits.has(shard.table.payload, traits.SUMMARIES)


def _measured(value: Value) -> tuple[str, float | NumpyArray]:
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        if value.size == 1:
            return SCALAR, float(value.item())
        if value.ndim == 2 and value.shape[1] == 3:
            return HISTOGRAM, quantiles_of(value)
    is_image = isinstance(value, list) and value and image_format(value[0])
    return IMAGE if is_image else OTHER, 0.0


def quantiles_of(buckets: NumpyArray) -> NumpyArray:
    """Of (left, right, count) lines, taking the values of a bucket to be spread evenly."""
    filled = buckets[(buckets[:, 2] > 0) & np.isfinite(buckets).all(axis=1)]
    if not len(filled):
        return np.full(len(QUANTILES), np.nan)
    ends = np.cumsum(filled[:, 2])
    passed = np.column_stack([ends - filled[:, 2], ends]).reshape(-1)
    return np.asarray(np.interp(np.array(QUANTILES) * ends[-1], passed, filled[:, :2].reshape(-1)))


def _read_unit(unit: WorkUnit) -> _Read:
    def blocks() -> Iterator[Block]:
        yield from unit.blocks()

    return _read_blocks(blocks(), _Reach())


def _read_blocks(blocks: Iterable[Block], before: _Reach) -> _Read:
    found: dict[str, tuple[str, list[int], list[int], list[float | NumpyArray]]] = {}
    rows, skipped, damaged = before.rows, before.skipped, 0
    try:
        for block in blocks:
            if not block.count or (decoder := block.record(0).decoder) is None:
                continue
            if not traits.has(decoder, traits.SUMMARIES):
                break
            for row in range(max(before.rows - block.first_row, 0), block.count):
                check_cancelled()
                if not (record := block.record(row)).intact:
                    damaged += 1
                    continue
                rows, skipped, damaged = record.row + 1, skipped + damaged, 0
                names = [name for name in record if name.startswith(SUMMARY_PREFIX)]
                values, reasons = record.readable(["step", *names])
                skipped += bool(reasons or not values)
                step = values.pop("step", None)
                for name, value in values.items() if isinstance(step, np.ndarray) else ():
                    kind, measure = _measured(value)
                    first_kind, steps, keys, measures = found.setdefault(name, (kind, [], [], []))
                    if kind != first_kind:
                        skipped += 1
                        continue
                    steps.append(int(np.asarray(step)[0]))
                    keys.append(record.key)
                    measures.append(measure)
    except ReadError as error:
        return str(error)
    return {
        name: Series(kind, np.array(steps, np.int64), np.array(keys, np.int64), np.array(measures))
        for name, (kind, steps, keys, measures) in found.items()
    }, _Reach(rows, skipped, damaged)


def _read_all(dataset: ShardSet, shards: list[Shard]) -> Iterator[tuple[Shard, _Read]]:
    units = [WorkUnit(one.number, one.spec, dataset.options, one.rows) for one in shards]
    with pool_for(shards) as pool:
        for unit, result in map_in_order(_read_unit, units, pool):
            yield dataset.shards[unit.shard], result


def _read_added(
    dataset: ShardSet, shards: list[Shard], before: Summaries
) -> Iterator[tuple[Shard, _Read]]:
    for shard in shards:
        reach = before.reached.get(shard.number, _Reach())
        blocks = dataset.shard_blocks(shard, reach.rows) if shard.rows > reach.rows else ()
        yield shard, _read_blocks(blocks, reach)


def read_summaries(
    dataset: ShardSet, on_progress: Callable[[float], object], before: Summaries | None = None
) -> Summaries:
    """Damaged events, and values unlike their tag's first, are counted in `skipped`.

    With the summaries from `before` the dataset grew, only the events after them are read.
    """
    summaries = Summaries(generation=dataset.generation)
    shards = [one for one in dataset.shards if not one.opened or holds_events(one)]
    folders = {folder_of(one.path) for one in shards}
    total, done = sum(one.size for one in shards), 0
    parts: dict[str, dict[str, list[Series]]] = defaultdict(lambda: defaultdict(list))

    def run_of(shard: Shard) -> str:
        folder = folder_of(shard.path)
        return telling_part(folder, folders) or name_of(folder) or "."

    for name, runs in before.tags.items() if before else ():
        for series in runs.values():  # a new folder may change what tells the runs apart
            parts[name][run_of(dataset.shards[split_key(int(series.keys[0]))[0]])].append(series)
    results = _read_added(dataset, shards, before) if before else _read_all(dataset, shards)
    for shard, result in results:
        done += shard.size
        on_progress(done / max(total, 1))
        if isinstance(result, str):
            summaries.errors.append(result)
            continue
        summaries.reached[shard.number] = result[1]
        for name, series in result[0].items():
            parts[name][run_of(shard)].append(series)
    for name in sorted(parts):
        kind = next(iter(parts[name].values()))[0].kind
        alike = {run: [s for s in some if s.kind == kind] for run, some in parts[name].items()}
        summaries.tags[name] = {run: _joined(some) for run, some in alike.items() if some}
    return summaries


def _joined(parts: list[Series]) -> Series:
    return Series(
        parts[0].kind,
        np.concatenate([one.steps for one in parts]),
        np.concatenate([one.keys for one in parts]),
        np.concatenate([one.values for one in parts]),
    )
