"""What to tell someone on whose system Qt does not start. It needs no Qt itself."""

import ctypes
import os
import platform
import re
import sys
from collections.abc import Callable

# Library -> Debian package, for all that Qt's wheels expect of the system.
DEBIAN_PACKAGES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libxkbcommon.so.0": "libxkbcommon0",
    "libX11-xcb.so.1": "libx11-xcb1",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-image.so.0": "libxcb-image0",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-render-util.so.0": "libxcb-render-util0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-shm.so.0": "libxcb-shm0",
    "libxcb-sync.so.1": "libxcb-sync1",
    "libxcb-util.so.1": "libxcb-util1",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
    "libxcb-xkb.so.1": "libxcb-xkb1",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
}
_MISSING = re.compile(r"(lib[\w.+-]+\.so[\d.]*): cannot open shared object file")
_QT_OWN = ("libQt6", "libicu", "libpyside6", "libshiboken6")
_USUAL_PLATFORMS = {"win32": "windows", "darwin": "cocoa"}
_QT_VARIABLES = ("QT_QPA_PLATFORM", "QT_QPA_PLATFORM_PLUGIN_PATH", "QT_PLUGIN_PATH")


def not_loaded(cause: str, installed: bool = True) -> str:
    """`cause` is what the system's loader said."""
    remedy = _remedy(cause) if installed else _reinstall()
    return f"Qt does not load: {cause.rstrip('. ')}. {remedy}"


def no_window(plugin_file: Callable[[str], str]) -> str:
    """Qt does not tell why a platform plugin failed to load, so this loads it again."""
    usual = _USUAL_PLATFORMS.get(sys.platform, "xcb")
    name = re.split("[;:]", os.environ.get("QT_QPA_PLATFORM") or usual)[0]
    if (plugin := plugin_file(name)) and (cause := _fault(plugin)):
        return not_loaded(cause)
    screens = () if sys.platform in _USUAL_PLATFORMS else ("DISPLAY", "WAYLAND_DISPLAY")
    given = [
        f"{one}={os.environ[one]}" for one in (*screens, *_QT_VARIABLES) if os.environ.get(one)
    ]
    return "Qt cannot open a window." + (
        f" Check the environment: {', '.join(given)}" if given else ""
    )


def _reinstall() -> str:
    if getattr(sys, "frozen", False):
        return "Unpack the application again, and keep all of its files together."
    return "To install Qt again, run: pip install --force-reinstall PySide6-Essentials"


def _remedy(cause: str) -> str:
    if sys.platform == "win32":
        return (
            "Qt needs Windows 10 (version 1809) or newer, and Microsoft's Visual C++ "
            "Redistributable. Another Qt on PATH, such as conda's, can also be in the way."
        )
    if sys.platform == "darwin":
        return (
            "This Qt may be built for a newer macOS, or for another processor. Another Qt in "
            f"DYLD_LIBRARY_PATH or DYLD_FRAMEWORK_PATH can also be in the way. {_reinstall()}"
        )
    if missing := _MISSING.search(cause):
        return _reinstall() if missing[1].startswith(_QT_OWN) else _install(missing[1])
    if "GLIBC_" in cause:
        return "This Qt is built for a newer Linux than this one."
    return (
        "A library of another version, such as conda's or one in LD_LIBRARY_PATH, may be in the "
        f"way. {_reinstall()}"
    )


def _install(library: str) -> str:
    """The loader stops at the first missing library, so this looks for the others too."""
    lacking = [library, *(one for one in DEBIAN_PACKAGES if one != library and _fault(one))]
    try:
        release = platform.freedesktop_os_release()
    except OSError:
        release = {}
    family = f"{release.get('ID', '')} {release.get('ID_LIKE', '')}".split()
    provided = " ".join(f"'{one}()(64bit)'" for one in lacking)
    if {"debian", "ubuntu"} & set(family) and library in DEBIAN_PACKAGES:
        return f"Run: sudo apt-get install {' '.join(DEBIAN_PACKAGES[one] for one in lacking)}"
    if {"fedora", "rhel"} & set(family):
        return f"Run: sudo dnf install {provided}"
    if "suse" in family:
        return f"Run: sudo zypper install {provided}"
    return f"Install the system's packages that provide {', '.join(lacking)}."


def _fault(library: str) -> str:
    try:
        ctypes.CDLL(library)
    except OSError as error:
        return str(error)
    return ""
