import shutil
from pathlib import Path

import pytest

from viewer.core.qt_advice import DEBIAN_PACKAGES

ROOT = Path(__file__).parents[2]


@pytest.fixture
def clone(script, tmp_path, monkeypatch):
    """A copy of what a build reads, in which installing only leaves a compiled kernel."""
    prepare = script("prepare")
    for source in [ROOT / "pyproject.toml", prepare.CONSTRAINTS, *prepare.kernel_sources(ROOT)]:
        (target := tmp_path / source.relative_to(ROOT)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)
    (tmp_path / ".venv").mkdir()
    kernel = prepare.kernel_sources(tmp_path)[0]
    monkeypatch.setattr(prepare, "ROOT", tmp_path)
    monkeypatch.setattr(prepare, "environment", lambda folder: "python")
    monkeypatch.setattr(prepare, "run", lambda *_: shutil.copy(kernel, kernel.with_suffix(".so")))
    return prepare, kernel


def test_a_changed_kernel_is_built_again_and_an_unchanged_one_is_not(clone):
    prepare, kernel = clone
    prepare.install_project({"remote"})
    kernel.with_suffix(".so").write_text("the first build")
    prepare.install_project(set())
    assert kernel.with_suffix(".so").read_text() == "the first build"
    kernel.write_text("pulled")
    prepare.install_project(set())
    assert kernel.with_suffix(".so").read_text() == "pulled"


def test_a_failed_build_leaves_no_stale_kernel_and_is_tried_again(clone, monkeypatch):
    prepare, kernel = clone
    prepare.install_project(set())
    kernel.write_text("pulled")
    monkeypatch.setattr(prepare, "run", lambda *_: prepare.sys.exit("no network"))
    for _ in range(2):
        with pytest.raises(SystemExit, match="no network"):
            prepare.install_project(set())
        assert not kernel.with_suffix(".so").exists()


@pytest.fixture
def ordinary_user(script, monkeypatch):
    """On a Debian system that lacks a library of X11, without the right to install it."""
    system = script("system_packages")
    monkeypatch.setattr(system.sys, "platform", "linux")
    monkeypatch.setattr(system.os, "geteuid", lambda: 1000, raising=False)
    monkeypatch.setattr(system.shutil, "which", lambda name: name != "sudo")
    monkeypatch.setattr(system, "_loads", lambda library: "cursor" not in library)
    return system


def test_the_command_is_named_where_it_may_not_be_run(ordinary_user, monkeypatch):
    monkeypatch.setenv("DISPLAY", ":0")
    with pytest.raises(SystemExit, match=r"sudo apt-get install .* libxcb-cursor0"):
        ordinary_user.provide(xvfb=False)


def test_a_machine_without_a_display_does_without_x11(ordinary_user, monkeypatch, capsys):
    monkeypatch.delenv("DISPLAY", raising=False)
    ordinary_user.provide(xvfb=False)
    assert "Going on without them" in capsys.readouterr().err


def test_the_plugin_list_of_an_older_build_does_not_outlive_an_install(clone):
    prepare, _ = clone
    (older := prepare.ROOT / "recordscope.egg-info").mkdir()
    prepare.install_project(set())
    assert not older.exists()


def test_the_window_advises_the_packages_that_the_set_up_installs(script):
    system = script("system_packages")
    assert system._QT | system._X11 == DEBIAN_PACKAGES
