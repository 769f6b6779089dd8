"""Proves that the installed Recordscope has compiled kernels, and that they work.

A kernel that fails to compile is left out of a wheel without an error, so each build ends here.
"""

import json
import os
import subprocess
import sys
import tempfile
import tomllib
from importlib import import_module
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1] / "pyproject.toml"


def interpreted_kernels() -> list[str]:
    kernels = tomllib.loads(PROJECT.read_text("utf-8"))["tool"]["setuptools"]["ext-modules"]
    files = {one["name"]: import_module(one["name"]).__file__ or "" for one in kernels}
    return [name for name, file in files.items() if not file.endswith(tuple(EXTENSION_SUFFIXES))]


def damage_in_the_demo() -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        private = os.environ | {f"XDG_{one}_HOME": scratch for one in ("CACHE", "CONFIG", "DATA")}
        private["WIN_PD_OVERRIDE_LOCAL_APPDATA"] = scratch

        def output(*arguments: str) -> str:
            command = [sys.executable, "-X", "utf8", "-m", *arguments]
            done = subprocess.run(command, cwd=scratch, env=private, stdout=subprocess.PIPE)
            return done.stdout.decode().strip()

        report = json.loads(output("viewer", "check", output("viewer.demo"), "--json"))
    return [one["kind"] for one in report["findings"]]


if __name__ == "__main__":
    if slow := interpreted_kernels():
        sys.exit(f"These kernels are not compiled: {', '.join(slow)}")
    if (found := damage_in_the_demo()) != ["checksum", "framing", "truncated"]:
        sys.exit(f"The kernels misread the demo, and found: {found}")
    print("Every kernel is compiled, and the demo's damage was found.")
