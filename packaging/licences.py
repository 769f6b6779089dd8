"""Gathers the licences of whatever the application ships, going by the files that it holds."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from importlib.metadata import Distribution, distributions
from pathlib import Path

_NOTICE = re.compile(r"licen[cs]e|copying|notice|authors|/sboms/", re.I)
# Qt's wheels and Debian's notices name these texts without including them.
_COMMON_TEXTS = (
    Path("/usr/share/common-licenses"),
    Path("/usr/share/licenses/common"),
    Path(__file__).parents[1] / "build" / "common-licenses",  # for systems that have neither
)
_HEADING = """\
Recordscope itself is under the MIT licence. It ships with the software below, whose notices are
in the folders of the same names; the licence texts that they refer to are in common/.

Qt and PySide6 are used unchanged under the LGPL, version 3. They are shared libraries in
the folder PySide6, which you may replace. Their source is at https://download.qt.io/.
AsyncSSH is used unchanged under the EPL, version 2.0. It ships as source, in the folder asyncssh.

"""


def collect(shipped: list[str], target: Path) -> None:
    files = {os.path.realpath(path) for path in shipped if path and os.path.isabs(path)}
    lines = [_python(target)]
    for package in distributions():
        own = {os.path.realpath(file.locate()) for file in package.files or ()}
        if package.name == "pyinstaller" or (own & files and package.name != "recordscope"):
            lines.append(_python_package(package, target / package.name))
        files -= own
    libraries = [one for one in files if re.match(r"lib(?!python).*\.so", Path(one).name)]
    # On Windows and macOS, Python's own notice covers the libraries that come with it.
    foreign = (
        one for one in files if not Path(one).is_relative_to(Path(sys.base_prefix).resolve())
    )
    libraries += [one for one in foreign if one.lower().endswith((".dll", ".dylib"))]
    lines += {_system_library(library, target) for library in libraries}
    for folder in filter(Path.is_dir, _COMMON_TEXTS):
        shutil.copytree(folder, target / "common", dirs_exist_ok=True)
    if not (target / "common").exists():
        print(f"Put the texts of the GPL and LGPL in {_COMMON_TEXTS[-1]}, and build again.")
    index = "".join(f"{line}\n" for line in sorted(lines, key=str.lower))
    (target / "README.txt").write_text(_HEADING + index, encoding="utf-8")


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)


def _python(target: Path) -> str:
    folder = sys.base_prefix if os.name == "nt" else sysconfig.get_path("stdlib")
    _copy(next(Path(folder).glob("LICENSE*.txt")), target / "Python" / "LICENSE.txt")
    return f"Python {sysconfig.get_python_version()}: PSF-2.0"


def _python_package(package: Distribution, target: Path) -> str:
    target.mkdir(parents=True)
    for file in package.files or ():
        if _NOTICE.search(file.as_posix()) and file.suffix not in (".py", ".pyc", ".pyi"):
            _copy(Path(file.locate()), target.joinpath(*file.parts[1:] or file.parts))
    # Some packages state their terms in their metadata alone.
    (target / "METADATA").write_text(package.read_text("METADATA") or "", encoding="utf-8")
    facts = package.metadata
    classified = [x.split(" :: ")[-1] for x in facts.get_all("Classifier", []) if "License" in x]
    terms = facts.get("License-Expression") or ", ".join(classified) or facts.get("License") or ""
    summary = terms.strip().partition("\n")[0] or "see its folder"
    return f"{package.name} {package.version}: {summary}"


def _system_library(path: str, target: Path) -> str:
    owner = None
    if shutil.which("dpkg-query"):
        # A package may list the file under /lib, which is now a link to /usr/lib.
        asked = ["dpkg-query", "--search", path, path.removeprefix("/usr")]
        found = subprocess.run(asked, capture_output=True, text=True).stdout
        owner = re.search(r"^([a-z0-9.+-]+):", found, re.M)
        notice = owner and Path("/usr/share/doc", owner[1], "copyright")
    elif shutil.which("rpm"):
        asked = ["rpm", "--query", "--licensefiles", "--file", path]
        found = subprocess.run(asked, capture_output=True, text=True).stdout
        owner = re.search(r"^/usr/share/licenses/([^/]+)/.*", found, re.M)
        notice = owner and Path(owner[0])
    if owner and notice and notice.is_file():
        _copy(notice, target / owner[1] / notice.name)
        return f"{owner[1]}: a system library, see its folder"
    print(f"No licence was found for {path}: add it before passing the application on.")
    return f"{Path(path).name}: a system library whose licence was not found"
