import platform
import sys

import pytest

from viewer.core import qt_advice

NO_EGL = "libEGL.so.1: cannot open shared object file: No such file or directory"
MANAGERS = ("apt-get", "dnf", "zypper")


@pytest.fixture
def linux(monkeypatch):
    """`linux(**release)` is a system that lacks libxcb-cursor too."""

    def become(**release):
        monkeypatch.setattr(sys, "platform", "linux")
        monkeypatch.setattr(platform, "freedesktop_os_release", lambda: release)
        monkeypatch.setattr(qt_advice, "_fault", lambda name: "absent" * ("cursor" in name))

    return become


@pytest.mark.parametrize(
    ("release", "advice"),
    [
        ({"ID": "debian"}, "sudo apt-get install libegl1 libxcb-cursor0"),
        ({"ID": "pop", "ID_LIKE": "ubuntu debian"}, "sudo apt-get install libegl1 libxcb-cursor0"),
        (
            {"ID": "rocky", "ID_LIKE": "rhel centos"},
            "sudo dnf install 'libEGL.so.1()(64bit)' 'libx",
        ),
        ({"ID": "opensuse-leap", "ID_LIKE": "suse opensuse"}, "sudo zypper install 'libEGL.so.1("),
        ({"ID": "arch"}, "packages that provide libEGL.so.1, libxcb-cursor.so.0."),
    ],
)
def test_a_linux_is_told_its_own_command_for_all_that_it_lacks(linux, release, advice):
    linux(**release)
    said = qt_advice.not_loaded(NO_EGL)
    assert NO_EGL in said and advice in said


@pytest.mark.parametrize(
    ("system", "cause", "advice"),
    [
        ("win32", "DLL load failed while importing QtCore", "Visual C++"),
        ("darwin", "dlopen(QtCore.abi3.so): Symbol not found", "newer macOS"),
        ("linux", "libQt6Core.so.6: version `Qt_6.8' not found", "LD_LIBRARY_PATH"),
        ("linux", "libc.so.6: version `GLIBC_2.34' not found", "newer Linux"),
        ("linux", "libQt6Gui.so.6: cannot open shared object file", "--force-reinstall"),
    ],
)
def test_no_package_manager_is_named_where_it_would_not_help(monkeypatch, system, cause, advice):
    monkeypatch.setattr(sys, "platform", system)
    said = qt_advice.not_loaded(cause)
    assert cause in said and advice in said
    assert not [one for one in MANAGERS if one in said]


def test_a_qt_that_is_not_installed_is_not_blamed_on_the_system():
    said = qt_advice.not_loaded("No module named 'PySide6'", installed=False)
    assert said.endswith("pip install --force-reinstall PySide6-Essentials")


def test_a_display_that_does_not_answer_is_not_blamed_on_a_library(linux, monkeypatch):
    linux(ID="debian")
    monkeypatch.setenv("DISPLAY", ":77")
    said = qt_advice.no_window(lambda name: "plugin.so")
    assert "DISPLAY=:77" in said and "apt-get" not in said
