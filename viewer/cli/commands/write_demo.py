"""Write the small generated datasets that the manual's examples use."""

import argparse
from pathlib import Path

from viewer.cli.main import DONE
from viewer.core.errors import UsageError
from viewer.core.formatting import printable
from viewer.demo.writer import DEMOS, write_demo


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="each gets a folder in it")


def run(options: argparse.Namespace) -> int:
    for name in DEMOS:
        if (options.folder / name).exists():
            raise UsageError(f"{options.folder / name} exists already. Name another folder.")
    for name in DEMOS:
        print(printable(f"Wrote {write_demo(name, options.folder)}"))
    return DONE
