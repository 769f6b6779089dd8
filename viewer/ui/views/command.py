"""A view as the window's command line, and back."""

import argparse
import json
import os
import shlex
import sys
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from viewer.content.proto.choice import schemas_in
from viewer.dataset.options import Options
from viewer.ui.session.loading import lasting_paths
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
    words, rest = ["recordscope", *lasting_paths(paths)], to_plain(view)

    def carry(field: str, flag: str, *values: str) -> bool:
        if field not in rest or not all(one and one.isprintable() for one in values):
            return False
        del rest[field]
        for value in values:
            words.extend([f"{flag}={value}"] if value.startswith("-") else [flag, value])
        words.extend([] if values else [flag])
        return True

    words += ["--ignore-checksums"] * (not options.verify) + ["--stack"] * options.stack
    words += ["--per-file"] * options.per_file
    schemas = schemas_in(options)
    words += ["--payload", options.payload] if options.payload and "" not in schemas else []
    for feature, schema in islice(schemas.items(), 1):  # the flags carry one
        words += ["--proto", schema.path, "--message", schema.message]
        words += [word for folder in schema.folders for word in ("--proto-path", folder)]
        words += [f"--proto-feature={feature}"] * bool(feature)
    words += ["--marks", os.path.abspath(options.marks)] if options.marks else []
    rest.pop("joins", None)
    for join in options.joins:
        words += ["--join", join.path, *[f"--on={join.on}"] * bool(join.on)]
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


def command_line(words: Sequence[str]) -> str:
    """For a POSIX shell, or on Windows for PowerShell."""
    return " ".join(map(_for_powershell if sys.platform == "win32" else _for_posix, words))


def _for_posix(word: str) -> str:
    if word.isprintable():
        return shlex.quote(word)
    return "$'" + "".join(f"\\x{byte:02x}" for byte in os.fsencode(word)) + "'"


def _for_powershell(word: str) -> str:
    if word.replace("-", "").isalnum():
        return word
    quotes = "'\u2018\u2019\u201a\u201b"  # it takes each of these for a single quote
    return "'" + "".join(one * 2 if one in quotes else one for one in word) + "'"
