import re
import tomllib
from collections import Counter
from fnmatch import fnmatch
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
SETUPTOOLS = PROJECT["tool"]["setuptools"]


def test_every_package_goes_into_the_wheel():
    found = {".".join(one.parent.relative_to(ROOT).parts) for one in ROOT.glob("viewer/**/*.py")}
    assert found | {"viewer.resources"} == set(SETUPTOOLS["packages"])


def test_every_resource_goes_into_the_wheel():
    patterns = ["__init__.py", *SETUPTOOLS["package-data"]["viewer.resources"]]
    files = [
        one.relative_to(ROOT / "resources").as_posix()
        for one in ROOT.glob("resources/**/*")
        if one.is_file() and one.suffix != ".pyc"
    ]
    left_out = [
        name
        for name in files
        if not any(fnmatch(name, one) and name.count("/") == one.count("/") for one in patterns)
    ]
    assert left_out == []


def test_every_kernel_is_compiled():
    kernels = {one.relative_to(ROOT).as_posix() for one in ROOT.glob("viewer/**/*_kernel.py")}
    assert kernels == {source for one in SETUPTOOLS["ext-modules"] for source in one["sources"]}


def test_every_dependency_is_pinned_to_a_version_that_it_allows():
    lines = [one for one in (ROOT / "constraints.txt").read_text().splitlines() if one[0] != "#"]
    assert all(re.fullmatch(r"[\w.-]+==[\w.]+", line) for line in lines)
    pins = {canonicalize_name(name): version for name, version in (x.split("==") for x in lines)}
    project = PROJECT["project"]
    for group in (project["dependencies"], *project["optional-dependencies"].values()):
        for wanted in map(Requirement, group):
            if wanted.name != project["name"]:
                assert pins[canonicalize_name(wanted.name)] in wanted.specifier, wanted


def test_a_class_name_is_used_once():
    sources = (one.read_text(encoding="utf-8") for one in ROOT.glob("viewer/**/*.py"))
    names = Counter(name for text in sources for name in re.findall(r"^class (\w+)", text, re.M))
    assert [name for name, uses in names.items() if uses > 1] == []
