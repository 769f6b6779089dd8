"""The outcome of a check, for programs and for people. Both forms stream."""

import os
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from viewer.core.cancel import check_cancelled
from viewer.core.findings import kind_title
from viewer.core.formatting import byte_size, counted, printable
from viewer.core.values import Integers
from viewer.dataset.dataset import ShardSet
from viewer.dataset.finding_log import FindingLog
from viewer.dataset.finding_sources import Source, finding_sources
from viewer.dataset.shard import Shard
from viewer.dataset.tables.sample_files import SampleTable
from viewer.storage.compression.codecs import reported_name
from viewer.storage.paths import public_path
from viewer.tasks.check.standing import describe_format, error_count, finding_count, guarantees
from viewer.tasks.export.json_lines import dumps
from viewer.tasks.repair.restore import restore_would_help

_PLACES_SHOWN = 5
_SKIPPED_SHOWN = 20  # of one kind
_LINES_AT_ONCE = 1000
_WORDINGS_SHOWN = 10  # of one kind in one file
_UNLISTED = "Others of this kind, whose messages the JSON report has."
_RESTORE = "Some of this damage can be undone: repair --restore does that in a copy."


def _file_facts(dataset: ShardSet, shard: Shard) -> Iterator[dict[str, object]]:
    """Array files are listed one by one, and loose pictures, sounds and videos by their folder."""
    table = shard.table
    facts = {
        "path": shard.path,
        "format": shard.format and shard.format.name,
        "compression": None,
        "payload": table.payload and table.payload.name,
        "records": shard.rows,
        "intact": table.intact,
        "split": shard.spec.split,
        "error": shard.error,
    }
    if isinstance(table, SampleTable):
        damaged = set(map(table.part_of, table.problem_runs()[0].tolist()))
        for part, name in enumerate(table.names):
            path, rows = shard.path + name, int(table.has_row(part))
            own = facts | {"path": path, "records": rows, "intact": rows - (part in damaged)}
            own["split"] = dataset.split_of(shard, path)
            if other := table.others.get(part):
                own["format"] = other.format and other.format.name
                own["compression"] = reported_name(other.compression)
            yield own
        return
    for place, entry in enumerate(shard.spec.entries):
        packed = reported_name(shard.identities[place].compression) if shard.identities else None
        path = shard.path.rstrip("/" + os.sep) if shard.spec.listing else public_path(entry.path)
        yield facts | {"path": path, "compression": packed}


def as_json(dataset: ShardSet, deep: bool = False) -> Iterator[str]:
    files = [facts for shard in dataset.shards for facts in _file_facts(dataset, shard)]
    head = {"records": dataset.rows, "intact": dataset.intact, "checked": guarantees(dataset, deep)}
    head["restorable"] = restore_would_help(dataset.shards)
    skipped = [{"path": path, "what": what} for path, what in dataset.skipped.items()]
    yield f'{dumps(head)[:-1]},\n "files": {dumps(files)},\n "skipped": {dumps(skipped)},'
    yield '\n "findings": ['
    separator = "\n  "
    for source in finding_sources(dataset):
        for lines in _json_lines(source, _first_number(dataset, source)):
            yield separator + ",\n  ".join(lines)
            separator = ",\n  "
    yield "]}\n"


def _first_number(dataset: ShardSet, source: Source) -> int | None:
    return dataset.first_number(source.shard.number) if source.shard else None


def _json_lines(source: Source, first: int | None) -> Iterator[list[str]]:
    """What findings share is encoded once: there may be millions."""
    cells = source.log.table()
    starts = [
        dumps({"kind": kind, "severity": severity, "path": source.path})[:-1]
        for kind, severity, *_ in source.log.wordings
    ]
    ends = [
        dumps({"feature": feature, "item": item, "message": message})[1:]
        for _, _, message, feature, item in source.log.wordings
    ]
    for at in range(0, len(cells), _LINES_AT_ONCE):
        check_cancelled()
        yield [
            f'{starts[wording]}, "record": {"null" if row < 0 or first is None else first + row}, '
            f'"offset": {"null" if offset < 0 else offset}, '
            f'"length": {"null" if length < 0 else length}, {ends[wording]}'
            for row, offset, length, wording in cells[at : at + _LINES_AT_ONCE].tolist()
        ]


def _places(cells: Integers, first: int | None, log: FindingLog) -> str:
    """Where the first few of some findings are, and how many more there are."""
    places = []
    for row, offset, _, wording in cells[:_PLACES_SHOWN].tolist():
        record = [f"record {first + row}"] if row >= 0 and first is not None else []
        if record and (item := log.wordings[wording][4]) is not None:
            record[0] += f" (item {item})"
        places.append(" at ".join(record + [f"byte {offset}"] * (offset >= 0)))
    more = len(cells) - len(places)
    return ", ".join(filter(None, places)) + f" and {more:,} more" * (more > 0)


def as_text(dataset: ShardSet, deep: bool = False, width: int | None = None) -> Iterator[str]:
    """With a `width`, long lines are wrapped."""
    lines = [*summary_lines(dataset), *_folded_findings(dataset), *skipped_lines(dataset)]
    lines += ["", _RESTORE] * restore_would_help(dataset.shards)
    for line in [*lines, "", *guarantees(dataset, deep)]:
        text = printable(line)
        if width:
            indent = " " * (len(text) - len(text.lstrip()))
            text = textwrap.fill(
                text,
                width,
                subsequent_indent=indent,
                break_long_words=False,
                break_on_hyphens=False,
            )
        yield text + "\n"


def skipped_lines(dataset: ShardSet) -> Iterator[str]:
    """What may be data but was not read, by what it is."""
    kinds = defaultdict(list)
    for path, what in dataset.skipped.items():
        kinds[what].append(path)
    if kinds:
        yield from ("", f"Not read: {counted(len(dataset.skipped), 'path')}")
    for what, paths in kinds.items():
        yield f"  {what[0].upper()}{what[1:]}."
        yield from (f"    {path}" for path in paths[:_SKIPPED_SHOWN])
        if len(paths) > _SKIPPED_SHOWN:
            yield f"    and {len(paths) - _SKIPPED_SHOWN:,} more, which the JSON report names"


def summary_lines(dataset: ShardSet) -> Iterator[str]:
    errors = error_count(dataset)
    warnings = finding_count(dataset) - errors
    counts = [
        counted(count, noun) for count, noun in ((errors, "error"), (warnings, "warning")) if count
    ]
    if dataset.errors:
        counts.append(f"{counted(len(dataset.errors), 'file')} could not be read")
    if not dataset.done:
        counts.append("the check is not finished")
    verdict = ", ".join(counts) if counts else "no problems found"
    yield f"{counted(dataset.rows, 'record')}, {dataset.intact:,} intact: {verdict}."
    formats = "; ".join(filter(None, dict.fromkeys(map(describe_format, dataset.shards))))
    files = counted(sum(shard.file_count for shard in dataset.shards), "file")
    yield f"{files}, {byte_size(dataset.size)}" + (f" ({formats})." if formats else ".")


def _folded_findings(dataset: ShardSet) -> Iterator[str]:
    """By kind, errors first; each message once, and under it the places in each file."""
    groups: dict[tuple[str, str], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    totals: Counter[tuple[str, str]] = Counter()
    for source in finding_sources(dataset):
        first = _first_number(dataset, source)
        for group, message, cells in _by_message(source.log):
            totals[group] += len(cells)
            places = _places(cells, first, source.log)
            groups[group][message].append(f"{source.path}: {places}" if places else source.path)
    for (severity, kind), messages in sorted(groups.items(), key=lambda item: item[0][0]):
        yield from ("", f"{kind_title(kind)}: {counted(totals[severity, kind], severity)}")
        for message in sorted(messages, key=lambda one: one == _UNLISTED):
            yield f"  {message}"
            yield from (f"    {line}" for line in messages[message])


def _by_message(log: FindingLog) -> Iterator[tuple[tuple[str, str], str, Integers]]:
    """Severity and kind, a message, and the lines of its findings. Rare wordings are lumped."""
    cells, shown = log.table(), Counter[tuple[str, str]]()
    numbers: dict[tuple[tuple[str, str], str], int] = {}
    number_of_wording = []
    for kind, severity, message, *_ in log.wordings:
        known = ((severity, kind), message) in numbers
        shown[severity, kind] += not known
        said = message if known or shown[severity, kind] <= _WORDINGS_SHOWN else _UNLISTED
        number_of_wording.append(numbers.setdefault(((severity, kind), said), len(numbers)))
    owners = np.array(number_of_wording)[cells[:, 3]]
    for (group, message), number in numbers.items():
        if len(held := cells[owners == number]):
            yield group, message, held
