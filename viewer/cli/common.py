"""How a subcommand opens its dataset, and how it ends."""

import argparse
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from itertools import chain, islice
from typing import TypeVar

from viewer.cli.arguments import reading_options, schema_choices, token_choice
from viewer.cli.main import DAMAGE, DONE, FAILED, say
from viewer.cli.progress import progress_bar
from viewer.core.cancel import CancelToken
from viewer.core.findings import Finding
from viewer.core.plugins import registry
from viewer.dataset.dataset import ShardSet
from viewer.dataset.index.indexer import Indexer
from viewer.workers.events import Event, Note, Progress

T = TypeVar("T")
_TOLD = 5
_POLL_SECONDS = 0.2


def open_dataset(options: argparse.Namespace) -> ShardSet:
    """With --scheduler, it has that cluster until the command ends."""
    reading = reading_options(options)
    for feature, choice in schema_choices(options).items():
        from viewer.content.proto.fitting import fit_schema

        fitted = fit_schema(options.paths, reading, choice, feature)
        reading = fitted.options
        for note in fitted.naming + fitted.doubts:
            say(note)
    dataset = ShardSet(options.paths, reading)
    if address := vars(options).get("scheduler"):
        from viewer.tasks.runner import spreading

        notes = Watcher("", shown=False)
        options.cleanup.enter_context(spreading(dataset, address, notes, patient=True))
    if tokens := token_choice(options):
        from viewer.content.interpreter import Interpreter
        from viewer.content.tokens.fitting import use_tokenizer

        use_tokenizer(interpreter := Interpreter(dataset), tokens)
        for note in interpreter.notes:
            say(note)
        if vars(options).get("deep") and dataset.options.token_features:
            say(f"Read as token ids: {', '.join(dataset.options.token_features)}.")
    if dataset.options.joins:
        from viewer.table.joined.matches import match_joins

        with Watcher("Joining") as watcher:
            found = match_joins(dataset, watcher)
        for note in chain.from_iterable(found.notes):
            say(note)
    return dataset


class Watcher(ExitStack):
    """A context that takes a task's events: progress goes to a bar, and notes to the user."""

    def __init__(self, label: str, shown: bool = True) -> None:
        super().__init__()
        self._fraction = 0.0
        self.enter_context(progress_bar(label, lambda: self._fraction, shown))

    def __call__(self, event: Event) -> None:
        if isinstance(event, Progress):
            self._fraction = event.fraction
        elif isinstance(event, Note):
            say(event.text)


def interruptibly(work: Callable[[], T]) -> T:
    """Run on another thread, since DuckDB may keep this one from seeing Ctrl-C for minutes."""
    token = CancelToken()

    def governed() -> T:
        with token.active():
            return work()

    with ThreadPoolExecutor(1) as worker:
        try:
            running = worker.submit(governed)
            while not wait([running], _POLL_SECONDS).done:  # Windows interrupts no endless wait
                pass
            return running.result()
        finally:
            token.cancel()


def index_with_progress(dataset: ShardSet) -> None:
    if dataset.cluster:
        from viewer.table.spread.errands import verify_on

        with Watcher("Verifying") as watcher:
            verify_on(dataset.cluster, dataset, watcher)
    indexer = Indexer(dataset)
    try:
        with progress_bar("Verifying", lambda: dataset.progress):
            while not indexer.wait(1):
                pass
    finally:
        indexer.cancel()
        indexer.wait()


def check_deeply(dataset: ShardSet) -> None:
    # A plain command should not pay for importing pools and image decoders.
    from viewer.dataset.placement import pool_for
    from viewer.tasks.check.run import DeepCheck

    check = DeepCheck(dataset)
    with (
        pool_for(dataset.shards, cluster=dataset.cluster) as pool,
        progress_bar("Decoding", lambda: check.progress),
    ):
        check.run(pool)
    for remark in check.remarks:
        say(remark)


def open_checked(options: argparse.Namespace) -> ShardSet:
    """After the deep check, if --deep asks for it."""
    dataset = open_dataset(options)
    if options.deep:
        index_with_progress(dataset)
        check_deeply(dataset)
    return dataset


def report_failures(dataset: ShardSet) -> bool:
    """Name plugins that failed and files that could not be read. True if there is such a file."""
    for message in dict.fromkeys([*registry.failures(), *dataset.errors]):
        say(message)
    return bool(dataset.errors)


def add_where(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--where", metavar="SQL", help="only records that match, as in: label = 3")


def closing_status(
    dataset: ShardSet,
    records: tuple[int, int | None] = (0, None),
    features: Sequence[str] | None = None,
) -> int:
    """Tell of the damage that a command met within a range of records, and give its status.

    Healthy data that it could not read fails it too, unless it lies outside the `features`.
    """
    start, stop = records
    unchecked = {  # these values were read, and only not judged
        wording[2]
        for shard in dataset.shards
        for wording in shard.content_findings.wordings
        if wording[0] == "unsupported"
    }

    def fails(finding: Finding) -> bool:
        if finding.kind != "unsupported" or finding.message in unchecked:
            return finding.severity == "error"
        if features and finding.feature and any(shard.rows for shard in dataset.shards):
            return finding.feature in features
        return True

    met = (
        (path, number, finding)
        for path, number, finding in dataset.findings()
        if number is None or (number >= start and (stop is None or number < stop))
    )
    damaged = False
    for path, number, finding in islice(met, _TOLD):
        say(f"{path}{'' if number is None else f', record {number}'}: {finding.message}")
        damaged |= fails(finding)
    untold = [fails(finding) for _, _, finding in met]
    if untold:
        say(f"and {len(untold):,} more; `recordscope check` lists them all.")
    if report_failures(dataset):
        return FAILED
    return DAMAGE if damaged or any(untold) else DONE
