"""Makes .venv ready: system libraries, pinned packages, compiled kernels. Quick once done."""

import argparse
import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

if sys.version_info < (3, 11):  # noqa: UP036 - any Python may be the one that starts this
    sys.exit("Recordscope needs Python 3.11 or newer. Name one, as in: make run PYTHON=python3.12")

import tomllib

import system_packages

ROOT = Path(__file__).resolve().parent.parent
CONSTRAINTS = ROOT / "constraints.txt"
PEER = (
    "tensorflow-cpu==2.22.0; platform_machine in 'x86_64 AMD64'",
    "tensorflow==2.22.0; platform_machine not in 'x86_64 AMD64'",
    "tensorflow-datasets==4.9.10",
    "importlib-resources==7.1.0",  # which it imports without declaring
)


def run(*command: object) -> None:
    if subprocess.run([str(part) for part in command], cwd=ROOT).returncode:
        sys.exit("The set-up failed; the lines above say why. Run it again once that is mended.")


def environment(folder: Path) -> Path:
    """The Python of a virtual environment, which is made if need be."""
    scripts = folder / ("Scripts" if os.name == "nt" else "bin")
    if not shutil.which("pip", path=scripts):
        run(sys.executable, "-m", "venv", "--clear", folder)
    return scripts / "python"


def pip_install(python: Path, *arguments: object) -> None:
    # setuptools warns at length of things that concern a package's authors, not its users.
    pip = [python, "-W", "ignore", "-m", "pip", "--disable-pip-version-check"]
    run(*pip, "install", "--quiet", *arguments)


def kernel_sources(root: Path) -> list[Path]:
    project = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8"))
    modules = project["tool"]["setuptools"]["ext-modules"]
    return [root / source for module in modules for source in module["sources"]]


def fingerprint(root: Path) -> str:
    """Changes with anything that an installation was built from, whatever the file times say."""
    inputs = [root / "pyproject.toml", root / CONSTRAINTS.name, *kernel_sources(root)]
    inputs += sorted(root.glob("viewer/**/*.pxd"))
    digest = hashlib.sha256(repr((str(root), shutil.which("cc"))).encode())
    for path in inputs:
        digest.update(path.read_bytes())
    return digest.hexdigest()


def remove_compiled_kernels(root: Path) -> None:
    """A compiled kernel shadows its source, so it must be gone even if the next build fails."""
    for pattern in ("viewer/**/*.so", "viewer/**/*.pyd", "viewer/**/*_kernel.c"):
        for path in root.glob(pattern):
            path.unlink()


def install_project(extras: set[str]) -> None:
    python = environment(ROOT / ".venv")
    stamp = ROOT / ".venv" / "installed.json"
    built_from, installed = json.loads(stamp.read_text()) if stamp.exists() else ("", [])
    if built_from == fingerprint(ROOT) and extras <= set(installed):
        return
    print(
        "Installing into .venv and compiling the kernels; this takes a minute or two.", flush=True
    )
    stamp.unlink(missing_ok=True)
    remove_compiled_kernels(ROOT)
    # What `make dist` leaves would hide the installed list of plugins behind an older one.
    shutil.rmtree(ROOT / "recordscope.egg-info", ignore_errors=True)
    wanted = sorted(extras | set(installed))
    project = f".[{','.join(wanted)}]" if wanted else "."
    pip_install(python, "-c", CONSTRAINTS, "pip", "setuptools", "Cython")
    pip_install(python, "-c", CONSTRAINTS, "--no-build-isolation", "--editable", project)
    stamp.write_text(json.dumps([fingerprint(ROOT), wanted]))
    run(python, "-m", "viewer", "--version")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--extras", default="", help="extras to install, with commas between")
    parser.add_argument("--xvfb", action="store_true", help="provide a virtual display as well")
    parser.add_argument("--ssh", action="store_true", help="install OpenSSH's server, for tests")
    parser.add_argument("--peer", action="store_true", help="install TensorFlow into .venv-tf")
    options = parser.parse_args()
    system_packages.provide(options.xvfb, options.ssh)
    install_project(set(options.extras.split(",")) - {""})
    # As pip does for a wheel. Where Python may not cache bytecode, every launch would compile it.
    run(environment(ROOT / ".venv"), "-m", "compileall", "-q", "viewer")
    if options.peer:
        pip_install(environment(ROOT / ".venv-tf"), *PEER)


if __name__ == "__main__":
    main()
