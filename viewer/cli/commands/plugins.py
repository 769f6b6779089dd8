"""List the installed plugins and extras, and say why any of them does not work."""

import argparse
import json
from dataclasses import asdict

from viewer.cli.main import DAMAGE, DONE
from viewer.core.formatting import printable
from viewer.core.plugins.plugin_list import inventory

_HEADINGS = ("KIND", "NAME", "TITLE", "PACKAGE", "STATUS")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the list as JSON")


def run(options: argparse.Namespace) -> int:
    items = inventory()
    if options.json:
        print(json.dumps([asdict(item) for item in items], indent=1))
    else:
        rows = [_HEADINGS, *((x.kind, x.name, x.title, x.package, x.status) for x in items)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            print(printable("  ".join(map(str.ljust, row, widths)).rstrip()))
    return DAMAGE if any(item.failed for item in items) else DONE
