import os
import re
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import pytest

from viewer.core.plugins import registry

MANUAL = Path(__file__).parents[2] / "docs" / "plugins.md"


@pytest.fixture(scope="session")
def example_site(tmp_path_factory):
    """A folder into which the manual's example is installed, exactly as printed."""
    source, site = tmp_path_factory.mktemp("weather"), tmp_path_factory.mktemp("site")
    listing = r"^### [^\n]*`([\w.]+)`\n.*?^```\w+\n(.*?)^```"
    for name, text in re.findall(listing, MANUAL.read_text(encoding="utf-8"), re.S | re.M):
        (source / name).write_text(text, encoding="utf-8")
    install = [sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation"]
    subprocess.run([*install, "--quiet", "--target", site, source], check=True)
    return site


@pytest.fixture
def use_site(monkeypatch):
    """Have this process and its children find the plugins in a folder."""

    def use(site):
        monkeypatch.syspath_prepend(site)
        monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
        monkeypatch.setattr(registry, "_loaded", {})
        registry.declared.cache_clear()

    yield use
    registry.declared.cache_clear()


@pytest.fixture
def install(use_site, tmp_path):
    """Install a module whose classes are given by entry-point group."""

    def install(code, **groups):
        module, site = f"stranger_{tmp_path.name}", tmp_path / "site"
        (info := site / "stranger-2.0.dist-info").mkdir(parents=True)
        (site / f"{module}.py").write_text(f"from viewer import Container, Payload\n{code}")
        (info / "METADATA").write_text("Name: stranger\nVersion: 2.0\n")
        sections = (
            f"[recordscope.{group}]\n{name.lower()} = {module}:{name}\n"
            for group, name in groups.items()
        )
        (info / "entry_points.txt").write_text("".join(sections))
        use_site(site)

    return install


def reading(station):
    """Its temperatures run from the station's number up by halves."""
    body = struct.pack("<4sI12f", b"WX01", station, *(station + n / 2 for n in range(12)))
    return body + struct.pack("<I", zlib.crc32(body))


@pytest.fixture
def weather_log(example_site, use_site, tmp_path):
    """Readings of the stations 0 to 9, of which number 4 is damaged."""
    use_site(example_site)
    readings = [reading(station) for station in range(10)]
    readings[4] = readings[4][:-1] + b"?"
    (tmp_path / "today.wx").write_bytes(b"".join(readings))
    return tmp_path / "today.wx"
