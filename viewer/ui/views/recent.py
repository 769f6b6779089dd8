"""The datasets opened last. A URL is kept without its credentials."""

import os
from collections.abc import Sequence

from viewer.core.formatting import printable
from viewer.storage.paths import lasting_paths
from viewer.ui.session.settings import Settings
from viewer.ui.views.title import title_of_paths

_KEPT = 12


def recent_datasets(settings: Settings) -> list[list[str]]:
    stored: list[object] = settings.get("recent", [])
    return [[str(path) for path in paths] for paths in stored if isinstance(paths, list) and paths]


def remember(settings: Settings, paths: Sequence[str]) -> None:
    settings.refresh()
    newest = lasting_paths(paths)
    others = [one for one in recent_datasets(settings) if one != newest]
    settings.set("recent", [newest, *others][:_KEPT])


def describe_paths(paths: Sequence[str]) -> str:
    return f"{title_of_paths(paths)}  —  {printable(os.path.dirname(paths[0].rstrip('/')))}"
