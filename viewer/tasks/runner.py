"""Runs a long, Python-bound task in a child process, where it cannot starve the window.

The pool in `pool.py` returns a whole work unit at a time, and a compressed shard is one unit.
A task here streams its reports instead, and is given time to clean up when it is cancelled.
"""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any, Protocol, TypeVar

from viewer.core.cancel import Cancelled, CancelToken, check_cancelled
from viewer.core.contracts import Container, Payload
from viewer.core.errors import ReadError, RecordscopeError, explain
from viewer.dataset.dataset import ShardSet
from viewer.dataset.index import cache
from viewer.dataset.options import Options, ShardSpec
from viewer.dataset.row_set import Report
from viewer.dataset.schema import Schema
from viewer.dataset.shard import Shard
from viewer.dataset.work_units import WORTH_PROCESSES_BYTES
from viewer.workers.process import CHILDREN

T_co = TypeVar("T_co", covariant=True)
T = TypeVar("T")
_FEW_ROWS = 4000
_MANY_FEATURES = 100
_PROGRESS_SECONDS = 0.1
_CLEAN_UP_SECONDS = 2


class Task(Protocol[T_co]):
    def __call__(self, dataset: ShardSet, /, *, report: Report) -> T_co: ...


@dataclass(slots=True)
class _Request:
    task: Task[Any]
    paths: list[str]
    options: Options
    specs: list[ShardSpec]
    schemas: list[Schema | None]
    indexed: list[int]


@dataclass(slots=True)
class _End:
    result: Any = None
    error: Exception | None = None


def is_small(dataset: ShardSet) -> bool:
    """Whether any pass is over before a process would have started."""
    size = sum(shard.size * (8 if shard.compression else 1) for shard in dataset.shards)
    return size <= WORTH_PROCESSES_BYTES and dataset.rows <= _FEW_ROWS


def has_fast_columns(dataset: ShardSet, schema: Schema) -> bool:
    """Whether a query spends its time outside the GIL, going by the shards opened so far."""

    def fast(shard: Shard) -> bool:
        if not isinstance(shard.format, Container):
            return all(array.dtype.kind not in "SUV" for array in shard.table.arrays.values())
        payload = shard.table.payload
        has_kernel = payload is not None and type(payload).columns is not Payload.columns
        return shard.format.releases_gil and (has_kernel or not shard.rows)

    return len(schema.features) <= _MANY_FEATURES and all(map(fast, dataset.shards))


def thinned(report: Report) -> Report:
    """Pass on every report but fractions that follow each other closely."""
    due = 0.0

    def pass_on(update: object) -> None:
        nonlocal due
        if isinstance(update, float):
            if time.monotonic() < due:
                return
            due = time.monotonic() + _PROGRESS_SECONDS
        report(update)

    return pass_on


def run_apart(task: Task[T], dataset: ShardSet, report: Report, with_index: bool = False) -> T:
    """The task must pickle. One that skips records does well to start `with_index`."""
    shards = dataset.shards
    request = _Request(
        task,
        dataset.paths,
        dataset.options,
        [shard.spec for shard in shards],
        [shard.schema for shard in shards],
        [shard.number for shard in shards if with_index and shard.table.done],
    )
    pipe, theirs = CHILDREN.Pipe()
    process = CHILDREN.Process(target=_serve, args=(theirs,), daemon=True)
    process.start()
    theirs.close()
    try:
        pipe.send(request)
        while True:
            check_cancelled()
            if pipe.poll(0.05):
                if isinstance(message := pipe.recv(), _End):
                    break
                report(message)
    except (EOFError, OSError) as error:
        raise ReadError("A worker process died, perhaps for lack of memory.") from error
    finally:
        pipe.close()  # which cancels the task
        process.join(_CLEAN_UP_SECONDS)
        process.kill()
        process.join()
    if message.error:
        raise message.error
    result: T = message.result
    return result


def _serve(pipe: Connection) -> None:
    token = CancelToken()

    def watch() -> None:
        with suppress(EOFError, OSError):
            pipe.poll(None)
        token.cancel()

    with suppress(Cancelled, EOFError, OSError), token.active():  # the parent has gone
        request = pipe.recv()
        threading.Thread(target=watch, daemon=True).start()
        try:
            end = _End(request.task(_reopened(request), report=thinned(pipe.send)))
        except RecordscopeError as error:
            end = _End(error=error)
        except Exception as error:
            end = _End(error=ReadError(explain(error)))
        pipe.send(end)


def _reopened(request: _Request) -> ShardSet:
    dataset = ShardSet(request.paths, request.options)
    if [shard.spec for shard in dataset.shards] != request.specs:
        raise ReadError("The files changed after they were opened. Reload them.")
    for number in request.indexed:
        dataset.shards[number].open()
        cache.restore(dataset.shards[number])
    for shard, schema in zip(dataset.shards, request.schemas, strict=True):
        shard.schema = schema
    return dataset
