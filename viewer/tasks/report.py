"""The outcome of a check, for programs and for people. Both forms stream."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from viewer.core.contracts import title_of
from viewer.core.findings import Finding, kind_title
from viewer.core.storage import public_path
from viewer.core.wording import byte_size, counted, printable
from viewer.dataset.dataset import Dataset
from viewer.dataset.shard import Shard
from viewer.tasks.json_rows import dumps

_PLACES_SHOWN = 5
_WORDINGS_SHOWN = 10  # of one kind in one file
_UNLISTED = "Others of this kind, whose messages the JSON report has."
_DEEP = (
    "Every intact record was decoded, and its images, boxes, floats and features were checked. "
    "A wrong value that is plausible cannot be known."
)
_SHALLOW = "What the records hold was not checked: a deep check does that."


def error_count(dataset: Dataset) -> int:
    of_set = sum(finding.severity == "error" for _, finding in dataset.set_findings)
    return of_set + sum(
        shard.table.findings.errors + shard.content_findings.errors for shard in dataset.shards
    )


def finding_count(dataset: Dataset) -> int:
    return len(dataset.set_findings) + sum(
        len(shard.table.findings) + len(shard.content_findings) for shard in dataset.shards
    )


def guarantees(dataset: Dataset, deep: bool = False) -> list[str]:
    """What the check proves of each format present, and what it cannot know."""
    said = list(dict.fromkeys(shard.format.guarantee for shard in dataset.shards if shard.format))
    if said and not dataset.options.verify:
        said = ["Checksums were ignored: only the framing was checked."]
    return [*said, _DEEP if deep else _SHALLOW] if said else []


def describe_format(shard: Shard, separator: str = ", ") -> str:
    """Such as "TFRecord, gzip, Example"; empty if the shard is unopened or no dataset."""
    payload = shard.table.payload
    parts = [
        shard.format and title_of(shard.format),
        shard.compression,
        payload and title_of(payload),
    ]
    return separator.join(part for part in parts if part) if shard.format else ""


def as_json(dataset: Dataset, deep: bool = False) -> Iterator[str]:
    files = [
        {
            "path": public_path(entry.path),
            "format": shard.format and shard.format.name,
            "compression": shard.identities[place].compression if shard.identities else None,
            "payload": shard.table.payload and shard.table.payload.name,
            "records": shard.rows,
            "intact": shard.table.intact,
            "split": shard.spec.split,
            "error": shard.error,
        }
        for shard in dataset.shards
        for place, entry in enumerate(shard.spec.entries)
    ]
    head = {"records": dataset.rows, "intact": dataset.intact, "checked": guarantees(dataset, deep)}
    yield f'{dumps(head)[:-1]},\n "files": {dumps(files)},\n "findings": ['
    separator = "\n  "
    for path, number, finding in dataset.findings():
        yield separator + dumps(
            {
                "kind": finding.kind,
                "severity": finding.severity,
                "path": path,
                "record": number,
                "offset": finding.offset,
                "length": finding.length,
                "feature": finding.feature,
                "message": finding.message,
            }
        )
        separator = ",\n  "
    yield "]}\n"


def place_of(number: int | None, finding: Finding) -> str:
    parts = [
        None if number is None else f"record {number}",
        None if finding.offset is None else f"byte {finding.offset}",
    ]
    return " at ".join(part for part in parts if part)


@dataclass(slots=True)
class _Repeats:
    count: int = 0
    places: list[str] = field(default_factory=list)


def as_text(dataset: Dataset, deep: bool = False, width: int | None = None) -> Iterator[str]:
    """With a `width`, long lines are wrapped."""
    for line in [*_summary(dataset), *_folded_findings(dataset), "", *guarantees(dataset, deep)]:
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


def _summary(dataset: Dataset) -> Iterator[str]:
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
    files = counted(sum(len(shard.spec.entries) for shard in dataset.shards), "file")
    yield f"{files}, {byte_size(dataset.size)}" + (f" ({formats})." if formats else ".")


def _folded_findings(dataset: Dataset) -> Iterator[str]:
    """By kind, errors first; each message once, and under it the places in each file."""
    groups: dict[tuple[str, str], dict[str, dict[str, _Repeats]]] = defaultdict(dict)
    wordings: Counter[tuple[str, str, str]] = Counter()
    totals: Counter[tuple[str, str]] = Counter()
    for path, number, finding in dataset.findings():
        group = (finding.severity, finding.kind)
        totals[group] += 1
        message = finding.message
        if path not in groups[group].get(message, ()):
            if wordings[*group, path] == _WORDINGS_SHOWN:
                message = _UNLISTED
            else:
                wordings[*group, path] += 1
        repeats = groups[group].setdefault(message, {}).setdefault(path, _Repeats())
        repeats.count += 1
        if len(repeats.places) < _PLACES_SHOWN:
            repeats.places.append(place_of(number, finding))
    for (severity, kind), messages in sorted(groups.items(), key=lambda item: item[0][0]):
        yield from ("", f"{kind_title(kind)}: {counted(totals[severity, kind], severity)}")
        for message in sorted(messages, key=lambda one: one == _UNLISTED):
            yield f"  {message}"
            for path, repeats in messages[message].items():
                places = ", ".join(filter(None, repeats.places))
                if repeats.count > len(repeats.places):
                    places += f" and {repeats.count - len(repeats.places):,} more"
                yield f"    {path}: {places}" if places else f"    {path}"
