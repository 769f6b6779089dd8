"""Run benchmarks and print one Markdown table. The exit status is 1 if a reach is missed."""

import argparse
import os
import sys
import tempfile
import traceback
from importlib import import_module
from pathlib import Path

from tests.benchmarks.harness import Row, scratch


def rows_of(topic):
    try:
        yield from import_module(f"tests.benchmarks.bench_{topic}").run()
    except Exception as error:
        traceback.print_exc()
        yield Row(topic, "runs", f"raised {type(error).__name__}", met=False)


def line(row):
    peak = "" if row.peak is None else f"{row.peak / 1e6:.0f} MB"
    result = "skipped" if row.skipped else {True: "met", False: "**missed**", None: ""}[row.met]
    return f"| {row.work} | {row.reach} | {row.measured} | {peak} | {result} |"


def main():
    files = sorted(Path(__file__).parent.glob("bench_*.py"))
    topics = [file.stem.removeprefix("bench_") for file in files]
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help=f"of {', '.join(topics)}")
    chosen = parser.parse_args().topics or topics
    if unknown := set(chosen) - set(topics):
        parser.error(f"no such topic: {', '.join(sorted(unknown))}")

    print(f"Generated files are kept in {scratch()}", file=sys.stderr)
    print("| Work | Reach | Measured | Peak memory | Result |\n|---|---|---|---|---|", flush=True)
    if not (os.environ.get("DISPLAY") or sys.platform in ("darwin", "win32")):
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    missed = False
    for topic in chosen:
        with tempfile.TemporaryDirectory(dir=scratch()) as home:
            os.environ |= {
                f"XDG_{one}_HOME": f"{home}/{one}" for one in ("CACHE", "CONFIG", "DATA")
            }
            for row in rows_of(topic):
                print(line(row), flush=True)
                missed |= row.met is not None and not row.met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
