"""Paths as WebDataset spells them: lists joined by `::`, braces, and `${NAME}`."""

import os
import re

from viewer.core.errors import UsageError
from viewer.core.limits import MAX_NESTING, MAX_NUMBERED_SHARDS
from viewer.storage.paths import is_url

_JOINT = re.compile(r"::(?![0-9A-Fa-f:.]*\])")  # but not inside an IPv6 address
_URL_JOINT = re.compile(r"::(?=[A-Za-z][\w+.-]+://)")  # nor inside a password
_CHAIN = re.compile(r"(zip|tar|libarchive|reference|\w*cached?)://", re.I)  # fsspec's use of ::
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_RANGE = r"\{(-?\d{1,18}|[A-Za-z])\.\.(-?\d{1,18}|[A-Za-z])(?:\.\.-?(\d{1,18}))?\}"
_TOO_MANY = f"A range may name at most {MAX_NUMBERED_SHARDS:,} shards."


def joined_paths(path: str) -> list[str]:
    if _CHAIN.match(path):
        return [path]
    return [part for part in (_URL_JOINT if is_url(path) else _JOINT).split(path) if part]


def expand_braces(path: str) -> list[str]:
    """The paths that a pattern names. A path that is no pattern names itself."""
    if "{" not in path:
        return [path]
    from braceexpand import braceexpand

    pattern = _VARIABLE.sub(lambda match: os.environ.get(f"WDS_{match[1]}", match[0]), path)
    if _count(pattern) > MAX_NUMBERED_SHARDS or re.search(r"\d{19}\.\.|\.\.-?\d{19}", pattern):
        raise UsageError(_TOO_MANY)
    try:
        return list(braceexpand(pattern, escape=os.sep != "\\"))
    except ValueError:  # its braces are unbalanced
        return [path]


def _count(pattern: str) -> int:
    """How many paths there would be. The library builds inner lists whole before it yields one."""
    levels = [[0, 1]]  # for each open brace: its finished alternatives, and the current one
    for token in re.finditer(rf"{_RANGE}|[{{,}}]", pattern):
        if token[1]:
            first, last = (ord(end) if end.isalpha() else int(end) for end in token.group(1, 2))
            levels[-1][1] *= abs(last - first) // max(int(token[3] or 1), 1) + 1
        elif token[0] == "{":
            levels.append([0, 1])
            if len(levels) > MAX_NESTING:
                raise UsageError(f"Braces may be nested at most {MAX_NESTING} deep.")
        elif len(levels) > 1 and token[0] == ",":
            levels[-1] = [sum(levels[-1]), 1]
        elif len(levels) > 1:
            inner = sum(levels.pop())
            levels[-1][1] *= inner
    return max(map(sum, levels))
