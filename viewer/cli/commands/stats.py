"""Profile every feature over all records: type, presence, lengths, extremes, common values."""

import argparse
from typing import Any

from viewer.cli import arguments
from viewer.cli.common import Watcher, closing_status, open_checked
from viewer.cli.main import DAMAGE, say
from viewer.cli.text_table import table_lines
from viewer.core.limits import MAX_FEATURES
from viewer.table.field_survey import inner_schema
from viewer.tasks.export.json_lines import dumps
from viewer.tasks.profile.distributions import number_text
from viewer.tasks.profile.run import profile
from viewer.tasks.profile.summary import FeatureProfile, Profile

_HEADER = ("feature", "type", "present", "length", "min", "max", "mean", "NaN/inf", "commonest")
_WIDEST = 70


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_paths(parser)
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    parser.add_argument(
        "--fields", action="store_true", help="also the fields inside JSON, msgpack and Examples"
    )
    arguments.add_deep(parser)
    arguments.add_ignore_checksums(parser)
    arguments.add_scheduler(parser)


def run(options: argparse.Namespace) -> int:
    dataset = open_checked(options)
    with Watcher("Profiling") as watcher:
        fields = inner_schema(dataset) if options.fields else None
        found = profile(dataset, report=watcher, fields=fields)
    if options.json:
        figures = {name: feature.figures for name, feature in found.features.items()}
        counts = {"records": found.records, "damaged": found.damaged, "undecoded": found.undecoded}
        print(dumps({**counts, "features": figures}))
    else:
        _print_table(found)
    if found.overflowed:
        say(f"Only the first {MAX_FEATURES:,} different features are profiled.")
    return max(closing_status(dataset), DAMAGE * bool(found.undecoded))


def _print_table(found: Profile) -> None:
    print(found.coverage)
    if found.features:
        rows = [_row(name, found.features[name]) for name in sorted(found.features)]
        right = [2 <= place < 8 for place in range(len(_HEADER))]
        print("", *table_lines(_HEADER, rows, right, _WIDEST), sep="\n")


def _row(name: str, feature: FeatureProfile) -> list[str]:
    figures = feature.figures
    return [
        figures.get("sql_name", name),
        figures["type"],
        f"{figures['present']:,}",
        feature.lengths,
        *(number_text(figures[figure]) for figure in ("min", "max", "mean")),
        f"{figures['nonfinite']:,}" if figures["nonfinite"] else "",
        feature.images or _commonest(figures) or feature.sizes,
    ]


def _commonest(figures: dict[str, Any]) -> str:
    if "types" in figures:
        return ", ".join(f"{kind} ({count:,})" for kind, count in figures["types"].items())
    least = "" if figures.get("top_exact") else "≥"
    top = [one for one in figures.get("top", ())[:3] if one["count"] > 1]
    return ", ".join(f"{_short(one['value'])} ({least}{one['count']:,})" for one in top)


def _short(value: object) -> str:
    if not isinstance(value, str):
        return number_text(value)
    return repr(value if len(value) <= 16 else f"{value[:15]}…")
