"""Names a dataset by its path, whose last parts often say only which piece of it is meant."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

from viewer.core.formatting import printable
from viewer.storage.paths import folder_of, is_url, is_web, lasting_paths

_VERSION = re.compile(r"\d+\.\d+\.\d+")
_DIGEST = re.compile(r"[0-9a-f]{16}|[0-9a-f]{40}|[0-9a-f]{64}")
_PIECE = re.compile(
    r"data|default|shards|(tf)?records|images|train(ing)?|val(id|idation)?|test|dev|eval|~"
    r"|.*([*?{]|\[.+\]|-of-\d).*|.+@\d+(\..*)?|events\.out\.tfevents.*",
    re.I,
)
# The hub's own addresses, its web addresses, and the folders of its cache.
_HUB = re.compile(
    r"(?:hf://datasets/([^/]+)/([^/]+)"
    r"|https?://[^/]+/datasets/([^/]+)/([^/]+)/(?:resolve|tree|blob)/[^/]+"
    r"|.*/datasets--([^/]+?)--([^/]+)(?:/snapshots/[^/]+)?)(?:/(.*))?"
)


def title_of_paths(paths: Sequence[str], file_name: str = "") -> str:
    """`file_name` is that of the first shard, if it is known."""
    first = lasting_paths(paths[:1])[0]
    together = len(paths) > 1 and len(set(map(folder_of, paths))) == 1
    first = unquote(first) if is_web(first) else first
    slashed = first if is_url(first) else first.replace("\\", "/")
    if hub := _HUB.fullmatch(slashed.rstrip("/")):
        name = "/".join(filter(None, hub.groups()))
    else:
        parts = [part for part in slashed.split("://", 1)[-1].split("/") if part]
        name = _name_among(parts, file_name, together) if parts else first
    return printable(name) + (f" and {len(paths) - 1:,} more" if len(paths) > 1 else "")


def _name_among(parts: list[str], file_name: str, several: bool) -> str:
    """The last part that names something, and all that follow it."""
    start = len(parts) - 1 - (several and len(parts) > 1)
    while start and (_PIECE.fullmatch(parts[start]) or _DIGEST.fullmatch(parts[start])):
        start -= 1
    name, below = parts[start], parts[start + 1 :]
    if start and _VERSION.fullmatch(name):
        # A built dataset is name/version or name/config/version; its files start with the name.
        above = [part.replace("___", "/") for part in parts[max(start - 2, 0) : start]]
        configured = file_name.startswith(f"{above[0].rpartition('/')[2]}-")
        name = f"{'/'.join(above if configured else above[-1:])} {name}"
        below = [part for part in below if not _DIGEST.fullmatch(part)]
    return "/".join([name, *below])
