"""The datasets opened last. A URL is kept without its credentials."""

import os
import re
from collections.abc import Sequence

from viewer.core.formatting import printable
from viewer.storage.paths import lasting_paths, name_of
from viewer.ui.session.settings import Settings

_KEPT = 12
_VERSION_FOLDER = re.compile(r"\d+\.\d+\.\d+")


def recent_datasets(settings: Settings) -> list[list[str]]:
    stored: list[object] = settings.get("recent", [])
    return [[str(path) for path in paths] for paths in stored if isinstance(paths, list) and paths]


def remember(settings: Settings, paths: Sequence[str]) -> None:
    settings.refresh()
    newest = lasting_paths(paths)
    others = [one for one in recent_datasets(settings) if one != newest]
    settings.set("recent", [newest, *others][:_KEPT])


def title_of_paths(paths: Sequence[str], file_name: str = "") -> str:
    """A TFDS folder is name/version or name/config/version; its files start with the name."""
    first = lasting_paths(paths[:1])[0]
    more = f" and {len(paths) - 1:,} more" if len(paths) > 1 else ""
    name = name_of(first) or first
    if _VERSION_FOLDER.fullmatch(name):
        above = re.split(r"[/\\]", first.rstrip("/"))[-3:-1]
        configured = file_name.startswith(f"{above[0]}-")
        name = f"{'/'.join(above if configured else above[-1:])} {name}".strip()
    return printable(name) + more


def describe_paths(paths: Sequence[str]) -> str:
    return f"{title_of_paths(paths)}  —  {printable(os.path.dirname(paths[0].rstrip('/')))}"
