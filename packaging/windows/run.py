"""Runs the tests and the conformance cases on Python for Windows, under Wine.

The set-up is kept in build/windows, or in the folder that RECORDSCOPE_WINE_FOLDER names.
"""

import argparse
import fcntl
import os
import signal
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from prepare import ROOT
from windows.install import install
from windows.wine import Wine

CONFORMANCE = ROOT.parent / "shared" / "conformance.py"
_CASES = [
    ["read", "damage", "repair", "deep", "decode", "query"],
    ["verdict", "restore", "curate", "meaning", "sources"],
    # The rest of this group is ArrayRecord, whose library has no build for Windows.
    ["extra", "-k", ".tar"],
    ["extra", "-k", ".tgz"],
]
_QUICK_TESTS = [
    "tests/test_windows.py",
    "tests/dataset/discovery/test_find_shards.py",
    "tests/formats/test_container_kernels.py",
    "tests/storage/test_changes.py",
    "tests/tasks/test_output.py",
]
_QUICK_CASES = [["damage", "-k", ".rec"], ["restore", "-k", "text-mode"], ["sources", "-k", ".h5"]]


def commands(wine: Wine, quick: bool) -> list[list[str]]:
    pytest = ["python", "-m", "pytest", "-p", "no:cacheprovider"]
    found = [pytest + (_QUICK_TESTS if quick else ["-n", "auto"])]
    if not CONFORMANCE.exists():
        print("The conformance corpus is not beside this clone, so it is not run.", flush=True)
        return found
    conformance = ["python", wine.path(CONFORMANCE)]
    return found + [conformance + cases for cases in (_QUICK_CASES if quick else _CASES)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="only what bears most on Windows")
    parser.add_argument(
        "command", nargs=argparse.REMAINDER, help="run this instead, such as: pytest tests/cli"
    )
    options = parser.parse_args()
    folder = Path(os.environ.get("RECORDSCOPE_WINE_FOLDER") or ROOT / "build" / "windows").resolve()
    folder.mkdir(parents=True, exist_ok=True)
    wine = Wine(folder)
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # the end of one run would end the other's programs
        try:
            project = install(wine)
            chosen = [options.command] if options.command else commands(wine, options.quick)
            failed = [command for command in chosen if wine.run(*command, cwd=project)]
        finally:
            wine.stop()
    if failed:
        sys.exit("\n".join(f"Failed under Wine: {' '.join(command)}" for command in failed))


if __name__ == "__main__":
    main()
