"""A check, and an audit if there is one, as one HTML file that loads nothing and runs nothing."""

import base64
import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from html import escape
from itertools import islice

from viewer.content.interpreter import Interpreter
from viewer.core.cancel import check_cancelled
from viewer.core.errors import RecordscopeError
from viewer.core.formatting import counted, printable
from viewer.dataset.dataset import ShardSet
from viewer.dataset.record import split_key
from viewer.storage.paths import lasting_paths, name_of
from viewer.tasks.check import report
from viewer.tasks.check.catalogue import NO_KEY, Catalogue, Group, gather
from viewer.tasks.check.standing import guarantees
from viewer.tasks.command_line import command_line, opening_words
from viewer.tasks.output import output_file
from viewer.tasks.query.conditions import text_literal

_CARDS = 24  # of one kind
_THUMBNAIL, _CAPTION_CHARACTERS = 192, 120
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
:root { color-scheme: light dark; --line: #8884; --error: #d43d3d; --warning: #c98400 }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
h1, h2, h3, p, code { overflow-wrap: anywhere }
h2 { margin-top: 2.2rem; border-bottom: 1px solid var(--line) }
h3 { border-left: 5px solid #2e9e5b; padding-left: .6rem; font-size: 1.05rem }
h3.error { border-color: var(--error) } h3.warning { border-color: var(--warning) }
.cards { display: grid; grid-template-columns: repeat(auto-fill, minmax(15rem, 1fr)); gap: .8rem }
.card { border: 1px solid var(--line); border-radius: 6px; padding: .7rem; font-size: .9rem }
.card p { margin: .3rem 0 } .muted { opacity: .7 }
img { display: block; width: 100%; height: 192px; object-fit: contain }
code { display: block; background: #8882; padding: .3rem .4rem; border-radius: 4px;
  font-size: .78rem; white-space: pre-wrap; user-select: all }
"""


@dataclass(slots=True)
class ReportSection:
    """A line of an audit. Its records come in `rows`, each under a title that may be empty."""

    level: str
    text: str
    rows: list[tuple[str, list[int]]] = field(default_factory=list)
    details: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)  # that show all its records in the window


def _tag(name: str, text: str, style: str = "") -> str:
    """The one way that text gets into the page."""
    styled = f' class="{escape(style)}"' if style else ""
    return f"<{name}{styled}>{escape(printable(text))}</{name}>\n"


class _Page:
    def __init__(self, dataset: ShardSet) -> None:
        self._dataset, self._interpreter = dataset, Interpreter(dataset)
        self._words = opening_words(dataset.paths, dataset.options)

    def command(self, *flags: str) -> str:
        return _tag("code", command_line([*self._words, *flags]))

    def findings(self, catalogue: Catalogue, group: Group) -> Iterator[str]:
        count = len(group.keys)
        yield _tag("h3", f"{group.title}: {counted(count, group.severity)}", group.severity)
        yield '<div class="cards">\n'
        for place in range(min(count, _CARDS)):
            problem = catalogue.problem(group, place)
            finding, where = problem.finding, [name_of(problem.source.path)]
            where += [f"byte {finding.offset:,}"] if finding.offset is not None else []
            where += [finding.feature] if finding.feature else []
            where += [f"item {finding.item:,}"] if finding.item is not None else []
            own = finding.feature if finding.kind in ("image", "media") else None
            yield self._card(problem.key, finding.message, ", ".join(where), own)
        yield "</div>\n"
        if count > _CARDS:
            yield _tag("p", f"And {count - _CARDS:,} more, which the JSON report lists.")
            if group.keys[-1] != NO_KEY:
                yield self.command(
                    "--where", f"list_contains(_problems, {text_literal(group.kind)})"
                )

    def passage(self, passage: ReportSection) -> Iterator[str]:
        yield _tag("h3", passage.text, passage.level)
        for title, keys in passage.rows:
            yield (_tag("p", title) if title else "") + '<div class="cards">\n'
            for key in keys[:_CARDS]:
                shard = self._dataset.shards[split_key(key)[0]]
                yield self._card(key, "", ", ".join(filter(None, [shard.spec.split, shard.name])))
            yield "</div>\n"
        yield from (_tag("p", detail) for detail in passage.details)
        if passage.flags:
            yield _tag("p", "To see them all:", "muted") + self.command(*passage.flags)

    def _card(self, key: int | None, message: str, where: str, feature: str | None = None) -> str:
        check_cancelled()
        number = None if key is None else self._dataset.number_of(key)
        picture, caption = ("", "") if key is None else self._likeness(key, feature)
        parts = [picture, "" if number is None else _tag("b", f"Record {number:,}")]
        parts += [_tag("p", text) for text in (caption, message) if text]
        parts.append(_tag("p", where, "muted"))
        parts.append("" if number is None else self.command("--record", str(number)))
        return f'<div class="card">{"".join(parts)}</div>\n'

    def _likeness(self, key: int, feature: str | None) -> tuple[str, str]:
        """A thumbnail and a caption. A damaged record has neither: its values may be wrong."""
        from PIL import Image

        interpreter = self._interpreter
        try:
            record = self._dataset.record(key)
            if not record.intact or record.error:
                return "", ""
            name = feature if feature in record else interpreter.most_telling(record)
            if name is None:
                return "", ""
            pixels = interpreter.thumbnail(record, name, _THUMBNAIL)
            if pixels is None or not pixels.size:
                return "", f"{name}: {interpreter.summary(record, name).text[:_CAPTION_CHARACTERS]}"
        except RecordscopeError:
            return "", ""
        image, out = Image.fromarray(pixels), io.BytesIO()
        # JPEG would smear a tiny picture, and lose what is transparent.
        exact = max(image.size) < _THUMBNAIL or pixels[..., 3].min() < 255
        form = "png" if exact else "jpeg"
        (image if exact else image.convert("RGB")).save(out, form, quality=90)
        data = base64.b64encode(out.getvalue()).decode()
        return f'<img alt="" src="data:image/{form};base64,{data}">\n', ""


def as_html(
    dataset: ShardSet, deep: bool = False, audited: Sequence[ReportSection] = ()
) -> Iterator[str]:
    page, catalogue = _Page(dataset), gather(dataset)
    names = [name_of(path.rstrip("/")) for path in lasting_paths(dataset.paths)]
    title = f"Report on {', '.join(islice(names, 3))}{' and others' * (len(names) > 3)}"
    yield '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
    yield f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
    yield '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
    yield f"{_tag('title', title)}<style>{_STYLE}</style>\n</head>\n<body>\n{_tag('h1', title)}"
    yield from _paragraphs(report.summary_lines(dataset))
    yield page.command()
    if catalogue.groups:
        yield _tag("h2", "Findings")
    for group in catalogue.groups:
        yield from page.findings(catalogue, group)
    if audited:
        yield _tag("h2", "Audit")
    for passage in audited:
        yield from page.passage(passage)
    yield _tag("h2", "What was checked")
    yield from _paragraphs([*guarantees(dataset, deep), *report.skipped_lines(dataset)])
    yield "</body>\n</html>\n"


def write_html(
    path: str, dataset: ShardSet, force: bool, deep: bool, audited: Sequence[ReportSection] = ()
) -> None:
    with output_file(path, dataset, force) as out:
        out.writelines(text.encode() for text in as_html(dataset, deep, audited))


def _paragraphs(lines: Iterable[str]) -> Iterator[str]:
    return (_tag("p", line.strip()) for line in lines if line)
