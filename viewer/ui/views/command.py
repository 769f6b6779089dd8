"""A view as the window's command line, and back."""

import argparse
import json
from collections.abc import Sequence
from dataclasses import replace

from viewer.dataset.options import Options
from viewer.storage.paths import lasting_paths
from viewer.ui.session.view_state import Place, RandomSample, Sort, ViewState
from viewer.ui.views.plain import to_plain, view_from


def view_of(arguments: argparse.Namespace) -> ViewState:
    """The flags go before `--layout`. Raises ValueError if that holds no view."""
    given = arguments
    flags = {
        "scope": tuple(lasting_paths(given.scope)),
        "condition": (given.where or "").strip(),
        "order": Sort(given.sort or "_record", given.descending)
        if given.sort or given.descending
        else None,
        "sample": RandomSample(given.sample, given.seed) if given.sample else None,
        "only_problems": given.only_problems,
        "gallery": given.gallery,
        "place": None if given.record is None else Place(given.record),
    }
    view = view_from(json.loads(given.layout)) if given.layout else ViewState()
    view = replace(view, **{name: value for name, value in flags.items() if value})
    return view if given.feature is None else replace(view, feature=given.feature, overview=False)


def command_words(paths: Sequence[str], options: Options, view: ViewState) -> list[str]:
    """What no flag can carry goes into `--layout`, as JSON. So does text that is not printable."""
    from viewer.tasks.command_line import opening_words

    words, rest = opening_words(paths, options), to_plain(view)

    def carry(field: str, flag: str, *values: str) -> bool:
        if field not in rest or not all(one and one.isprintable() for one in values):
            return False
        del rest[field]
        for value in values:
            words.extend([f"{flag}={value}"] if value.startswith("-") else [flag, value])
        words.extend([] if values else [flag])
        return True

    rest.pop("joins", None)
    carry("scope", "--scope", *view.scope)
    carry("condition", "--where", view.condition)
    if view.order and carry("order", "--sort", view.order.column):
        words += ["--descending"] * view.order.descending
    if view.sample and carry("sample", "--sample", str(view.sample.size)):
        words += ["--seed", str(view.sample.seed)]
    carry("only_problems", "--only-problems")
    carry("gallery", "--gallery")
    if view.place and view.place.number is not None:
        carry("place", "--record", str(view.place.number))
    if not view.overview and carry("feature", "--feature", view.feature or ""):
        del rest["overview"]
    return words + (["--layout", json.dumps(rest, separators=(",", ":"))] if rest else [])
