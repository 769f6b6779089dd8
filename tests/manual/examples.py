"""Reads the examples out of a page of the manual."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]


@dataclass
class Command:
    words: list  # those after `recordscope`
    shown: str = ""  # the output that the page gives, with … for what it leaves out

    def fits(self, output):
        pieces = (re.escape(one.strip()) for one in self.shown.split("…"))
        return re.fullmatch(".*".join(pieces), output.strip(), re.DOTALL)


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def examples(page):
    """In the page's order: a Command, or the text of a Python block."""
    text = page.read_text(encoding="utf-8")
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        block = block.replace("\\\n", "")
        if language == "python":
            yield block
        elif language == "console":
            for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
                yield from _command(*step.split("\n", 1))
        else:
            for line in block.splitlines():
                yield from _command(line)


def _command(line, shown=""):
    if re.match(r"recordscope\b", line):
        words = shlex.split(line, comments=True)
        ends = [place for place, word in enumerate(words) if word in ("|", ">", ">>")]
        yield Command(words[1 : min(ends, default=None)], shown)
