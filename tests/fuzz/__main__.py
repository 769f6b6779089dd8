"""Fuzz the parsers with atheris, and the kernels under AddressSanitizer. Needs Linux and GCC."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import atheris

from tests.fuzz.targets import TARGETS

ROOT = Path(__file__).parents[2]
SANITIZE = "-fsanitize=address -fno-omit-frame-pointer -g"


def prepare(work):
    """Copy the sources without their extensions, and build sanitized kernels beside them."""
    for package in ("viewer", "tests"):
        unwanted = shutil.ignore_patterns("*.so", "*.c", "__pycache__")
        shutil.copytree(ROOT / package, work / package, ignore=unwanted)
    # In a second copy of the package, since two kernels share a file name.
    folder = work / "kernels"
    shutil.copytree(work / "viewer", folder / "viewer")
    sources = sorted(folder.rglob("*_kernel.py"))
    # The sanitizer's runtime is the one that atheris brings, so GCC must not link its own.
    subprocess.run(
        [sys.executable, "-m", "Cython.Build.Cythonize", "--inplace", "--quiet", "-j2", *sources],
        cwd=folder,
        env=os.environ | {"CC": f"gcc {SANITIZE}", "LDSHARED": "gcc -shared", "CFLAGS": "-O1"},
        stdout=subprocess.DEVNULL,
        check=True,
    )
    return folder


def sanitizer_environment(work):
    return os.environ | {
        "LD_PRELOAD": str(Path(atheris.path(), "asan_with_fuzzer.so")),
        # Python keeps much until it exits, and NumPy turns a refused allocation into an error.
        "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1:malloc_context_size=2",
        "XDG_CACHE_HOME": str(work / "cache"),
        "XDG_CONFIG_HOME": str(work / "config"),
    }


def fuzz(name, work, kernels, kept, minutes):
    """True if nothing was found."""
    corpus, log = kept / name, kept / f"{name}.log"
    corpus.mkdir(parents=True, exist_ok=True)
    flags = [
        *(f"-max_total_time={round(60 * minutes)}", "-max_len=4096", "-timeout=60"),
        *("-rss_limit_mb=4096", f"-artifact_prefix={kept}/{name}-"),
    ]
    command = [sys.executable, "-m", "tests.fuzz.worker", name, kernels, corpus, *flags]
    with log.open("w") as out:
        done = subprocess.run(
            command, cwd=work, env=sanitizer_environment(work), stdout=out, stderr=out
        )
    summary = re.search(r"#(\d+)\s+DONE\s+cov: (\d+)", log.read_text(errors="replace"))
    if done.returncode or not summary:  # without a count of edges it ran unguided
        print(f"{name}: FAILED, see {log}", flush=True)
        return False
    print(f"{name}: {int(summary[1]):,} runs reached {summary[2]} edges", flush=True)
    return True


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"of {', '.join(TARGETS)}")
    parser.add_argument("--minutes", type=float, default=10, help="for each target (10)")
    parser.add_argument(
        "--keep",
        type=Path,
        default=ROOT / "build" / "fuzz",
        help="the folder for corpora, logs and crashes (build/fuzz)",
    )
    options = parser.parse_args()
    if unknown := set(options.targets) - set(TARGETS):
        parser.error(f"no such target: {', '.join(sorted(unknown))}")
    with tempfile.TemporaryDirectory() as folder:
        work, kept = Path(folder), options.keep.resolve()
        kernels = prepare(work)
        names = options.targets or TARGETS
        passed = [fuzz(name, work, kernels, kept, options.minutes) for name in names]
    if not all(passed):
        print("Mend each crash, and move its input to tests/fuzz/inputs/ to make it a test.")
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
