"""An audit's lines, for the HTML report."""

from viewer.dataset.dataset import ShardSet
from viewer.tasks.audit.duplicates import Duplicates
from viewer.tasks.audit.lines import DUPLICATES, FINE, LEAKS, PROBLEMS, Line
from viewer.tasks.audit.run import Audit
from viewer.tasks.check.web_page import ReportSection

_GROUPS, _MEMBERS, _PARTS = 12, 8, 100


def passages(dataset: ShardSet, audit: Audit) -> list[ReportSection]:
    """Problems are left out, since the report has each finding."""
    found = [
        _copies(line, audit.duplicates)
        if line.kind in (LEAKS, DUPLICATES)
        else _plain(dataset, line)
        for line in audit.lines
        if line.kind != PROBLEMS
    ]
    return found + ([ReportSection(FINE, "Remarks", details=audit.notes)] if audit.notes else [])


def _plain(dataset: ShardSet, line: Line) -> ReportSection:
    keys = [key for key in map(dataset.key_at, line.records) if key is not None]
    passage = ReportSection(line.level, line.text, [("", keys)] if keys else [])
    if parts := [f"{part.text}: {part.count:,}" for part in line.parts[:_PARTS]]:
        passage.details.append(", ".join(parts) + ", …" * (len(line.parts) > _PARTS))
    if line.where and keys:
        passage.flags = ["--gallery", "--where", line.where]
    return passage


def _copies(line: Line, found: Duplicates) -> ReportSection:
    order, passage = found.worst_first(), ReportSection(line.level, line.text)
    groups = order[found.leaks[order] == (line.kind == LEAKS)]
    for group in groups[:_GROUPS].tolist():
        keys, kind = found.groups.of(group), "exact" if found.groups.exact[group] else "near"
        title = f"{len(keys):,} {kind} copies" + f", the first {_MEMBERS}" * (len(keys) > _MEMBERS)
        if found.subject.apart:
            places = range(*found.groups.bounds[group : group + 2])[:_MEMBERS]
            rows = (f"{found.feature_at(one)}[{found.numbers[one]}]" for one in places)
            passage.details.append(f"{title}: {', '.join(rows)}")  # a record's thumbnail shows one
            continue
        passage.rows.append((title, keys[:_MEMBERS].tolist()))
    if len(groups) > _GROUPS:
        more = len(groups) - _GROUPS
        passage.details.append(f"And {more:,} more, which `recordscope duplicates --near` lists.")
    return passage
