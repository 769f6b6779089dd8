"""Installs Python for Windows, the pinned wheels and the project under Wine. Quick once done."""

import hashlib
import platform
import re
import shutil
import sys
import tomllib
from collections.abc import Callable
from pathlib import Path

import system_packages
from prepare import CONSTRAINTS, ROOT, environment, kernel_sources, pip_install, run
from system_packages import Need
from windows.wine import Wine

PYTHON = "3.11"
_COMPILER = "x86_64-w64-mingw32-gcc"
_PINS = Path(__file__).with_name(CONSTRAINTS.name)
_RANDOM = Path(__file__).with_name("bcryptprimitives.c")
_FONTS = ("DejaVuSans", "DejaVuSans-Bold", "DejaVuSansMono")
_OF_NO_USE = ("ruff", "mypy", "types-protobuf", "import-linter", "array-record")
# pip reads markers as this system would, and so misses what only Windows needs.
_WINDOWS_NEEDS = ("colorama", "pip")
_COPIED = ("viewer", "resources", "tests", "docs", "packaging", ".ci", ".github")
_BUILT = re.compile(r"__pycache__|_kernel\.c$|\.(so|pyd)$")
_NO_MICROMAMBA = (
    "Python for Windows comes from conda-forge, through micromamba, which this system lacks. "
    'Install it as its manual says under "Micromamba Installation", or with '
    "`conda install -c conda-forge micromamba`, and run this again."
)


def install(wine: Wine) -> Path:
    """Returns the folder that holds this Windows' copy of the project."""
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        sys.exit("The tests under Wine need Linux on x86-64.")
    if not shutil.which("micromamba"):
        sys.exit(_NO_MICROMAMBA)
    system_packages.install(_missing)
    python, project = wine.drive / "python", wine.drive / "project"
    wanted, pins = _requirements(), _pins()
    sources = [one.read_bytes() for one in (ROOT / "pyproject.toml", *kernel_sources(ROOT))]
    # A stage is redone when its own inputs change, or those of an earlier one.
    inputs: list[object] = [Path(__file__).read_bytes(), _RANDOM.read_bytes()]
    _once(wine, "Wine", inputs, lambda: _boot(wine))
    inputs += [wanted, pins]
    _once(wine, "Python", inputs, lambda: _install_python(wine, python, wanted, pins))
    _copy_project(project)
    inputs += sources
    _once(wine, "Recordscope", inputs, lambda: _install_project(wine, python, project))
    return project


def _missing() -> list[Need]:
    needs = {
        Need("Wine", "wine", "wine-core"): shutil.which("wine") and shutil.which("wineserver"),
        Need("MinGW", "gcc-mingw-w64-x86-64-win32", "mingw64-gcc"): shutil.which(_COMPILER),
        Need("the DejaVu fonts", "fonts-dejavu-core", "dejavu-sans-fonts"): _fonts(),
    }
    return [need for need, found in needs.items() if not found]


def _fonts() -> list[Path]:
    """Without the serif ones, which Qt would prefer."""
    return [one for name in _FONTS for one in Path("/usr/share/fonts").rglob(f"{name}.ttf")]


def _once(wine: Wine, name: str, inputs: object, stage: Callable[[], None]) -> None:
    stamp, digest = wine.prefix / f"{name}.done", hashlib.sha256(repr(inputs).encode()).hexdigest()
    if not stamp.exists() or stamp.read_text() != digest:
        print(f"Setting up {name} in {wine.folder}.", flush=True)
        stamp.unlink(missing_ok=True)
        stage()
        stamp.write_text(digest)


def _must(wine: Wine, *command: object, cwd: Path | None = None) -> None:
    if status := wine.run(*command, cwd=cwd):
        sys.exit(f"Under Wine, {' '.join(map(str, command))} failed with status {status}.")


def _boot(wine: Wine) -> None:
    shutil.rmtree(wine.prefix, ignore_errors=True)
    _must(wine, "wineboot", "--init")
    _must(wine, "winecfg", "-v", "win10")
    wine.stop(patiently=True)  # which saves the registry
    wine.fonts.mkdir()
    for font in _fonts():
        shutil.copy(font, wine.fonts)
    if not (library := wine.drive / "windows" / "system32" / f"{_RANDOM.stem}.dll").exists():
        run(_COMPILER, "-shared", _RANDOM, "-o", library)


def _name(requirement: str) -> str:
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def _requirements() -> list[str]:
    """Those of the project and its `dev` extra."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    found, waiting = set(), [*project["dependencies"], f"{project['name']}[dev]"]
    while waiting:
        if extras := re.fullmatch(rf"{project['name']}\[(.*)\]", one := waiting.pop()):
            for extra in extras[1].split(","):
                waiting += project["optional-dependencies"][extra]
        elif _name(one) not in _OF_NO_USE:
            found.add(one)
    return [*sorted(found), *_WINDOWS_NEEDS]


def _pins() -> str:
    lines = (line for file in (CONSTRAINTS, _PINS) for line in file.read_text().splitlines())
    return "\n".join({_name(line): line for line in lines if "==" in line}.values())


def _install_python(wine: Wine, python: Path, wanted: list[str], pins: str) -> None:
    shutil.rmtree(python, ignore_errors=True)
    create = ["micromamba", "create", "--quiet", "--yes", "--root-prefix", wine.folder / "mamba"]
    source = ["--platform", "win-64", "--override-channels", "--channel", "conda-forge"]
    run(*create, "--prefix", python, *source, f"python={PYTHON}")
    # It lays out pip as for Linux, in a folder that Windows could not tell from Lib.
    shutil.rmtree(python / "lib", ignore_errors=True)
    (constraints := wine.folder / CONSTRAINTS.name).write_text(pins)
    wheels = ["--platform", "win_amd64", "--python-version", PYTHON, "--only-binary", ":all:"]
    target = ["--target", python / "Lib" / "site-packages", "--no-compile", "--no-warn-conflicts"]
    pip_install(environment(wine.folder / "venv"), *wheels, *target, "-c", constraints, *wanted)


def _copy_project(project: Path) -> None:
    """A copy, so that neither system meets the other's bytecode and kernels."""

    def files(root: Path) -> set[Path]:
        inner = (path for name in _COPIED for path in (root / name).rglob("*"))
        found = (path.relative_to(root) for path in (*root.glob("*"), *inner) if path.is_file())
        return {path for path in found if not _BUILT.search(str(path))}

    wanted = files(ROOT) - {Path(".git")}
    for path in files(project) - wanted:
        (project / path).unlink()
    for path in wanted:
        data, copy = (ROOT / path).read_bytes(), project / path
        if not copy.exists() or copy.read_bytes() != data:
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(data)


def _install_project(wine: Wine, python: Path, project: Path) -> None:
    """As a user without a compiler would. MinGW then compiles the C that Cython has left."""
    for built in [*project.rglob("*.pyd"), *project.rglob("*_kernel.c")]:
        built.unlink()
    offline = ["--quiet", "--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir"]
    pip = ["python", "-W", "ignore", "-m", "pip"]
    _must(wine, *pip, "install", *offline, "--editable", ".", cwd=project)
    flags = ["-shared", "-O2", "-fwrapv", "-DNDEBUG", "-DMS_WIN64", "-I", python / "include"]
    library = python / f"python{PYTHON.replace('.', '')}.dll"
    kernels = kernel_sources(project)
    for source in kernels:
        run(_COMPILER, *flags, source.with_suffix(".c"), library, "-o", source.with_suffix(".pyd"))
    names = (".".join(one.relative_to(project).with_suffix("").parts) for one in kernels)
    loads = (f"import {name} as k; assert k.__file__.endswith('.pyd')" for name in names)
    _must(wine, "python", "-c", "; ".join(loads))
