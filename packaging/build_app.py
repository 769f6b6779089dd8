"""Freezes a wheel into the self-contained application, in dist. It works on each system."""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from prepare import CONSTRAINTS, ROOT, environment, pip_install

BUILD = ROOT / "build"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    wheel = parser.parse_args().wheel.resolve()
    # An environment of its own, so that no test tool slips in.
    shutil.rmtree(BUILD / "app-env", ignore_errors=True)
    python = environment(BUILD / "app-env")
    pip_install(python, "-c", CONSTRAINTS, f"{wheel}[desktop,app]")
    # This theme would bring the builder's GTK along, to clash with the user's.
    for theme in (BUILD / "app-env").rglob("libqgtk3.so"):
        theme.unlink()
    freeze = [python, "-m", "PyInstaller", "--noconfirm", "--clean", "--log-level", "WARN"]
    places = ["--workpath", BUILD / "app-work", "--distpath", ROOT / "dist"]
    # In the clone's own folder, its sources would hide the wheel's package.
    return subprocess.call([*freeze, *places, ROOT / "packaging" / "recordscope.spec"], cwd=BUILD)


if __name__ == "__main__":
    sys.exit(main())
