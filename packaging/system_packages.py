"""What Linux must provide beyond Python: Qt's libraries, a C compiler, and what tests need."""

import ctypes
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

# Library -> Debian package. Qt needs the first set even offscreen.
_QT = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libxkbcommon.so.0": "libxkbcommon0",
}
_X11 = {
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


class Need(NamedTuple):
    """Something missing, by its names for apt and dnf. Work can go on without an optional one."""

    what: str
    apt: str
    dnf: str
    optional: bool = False


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def missing(xvfb: bool, ssh: bool) -> list[Need]:
    windowed = xvfb or bool(os.environ.get("DISPLAY"))
    needs = [
        Need(library, package, f"{library}()(64bit)", library in _X11 and not windowed)
        for library, package in (_QT | _X11).items()
        if not _loads(library)
    ]
    python = f"python{sysconfig.get_python_version()}"
    if not find_spec("ensurepip"):
        needs.append(Need("Python's venv", f"{python}-venv", "python3-pip"))
    if not (shutil.which("cc") or shutil.which("gcc")):
        needs.append(Need("a C compiler", "build-essential", "gcc", optional=True))
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        needs.append(Need("Python's headers", f"{python}-dev", f"{python}-devel", optional=True))
    if xvfb and not shutil.which("xvfb-run"):
        needs.append(Need("xvfb-run", "xvfb", "xorg-x11-server-Xvfb"))
    if xvfb and not shutil.which("xauth"):
        needs.append(Need("xauth", "xauth", "xorg-x11-xauth"))
    if ssh and not (shutil.which("sshd") or shutil.which("/usr/sbin/sshd")):
        needs.append(Need("OpenSSH's server", "openssh-server", "openssh-server", optional=True))
    if ssh and not shutil.which("ssh-agent"):
        needs.append(Need("OpenSSH's client", "openssh-client", "openssh-clients", optional=True))
    return needs


def install_commands(needs: list[Need]) -> list[list[str]]:
    if shutil.which("apt-get"):
        install = ["apt-get", "install", "-y", "-qq", "--no-install-recommends"]
        return [["apt-get", "update", "-qq"], install + [need.apt for need in needs]]
    if shutil.which("dnf"):
        return [["dnf", "install", "-y", *(need.dnf for need in needs)]]
    return []


def _may_sudo() -> bool:
    asked = ["sudo", "-n", "true"]
    return bool(shutil.which("sudo")) and not subprocess.run(asked, capture_output=True).returncode


def provide(xvfb: bool, ssh: bool = False) -> None:
    install(lambda: missing(xvfb, ssh))


def install(find_missing: Callable[[], list[Need]]) -> None:
    """Install what is missing if that takes no password, or else name the command."""
    if sys.platform != "linux" or not (needs := find_missing()):
        return
    root = os.geteuid() == 0
    if root or _may_sudo():
        for command in install_commands(needs):
            print("+", shlex.join(command), flush=True)
            prefix = [] if root else ["sudo", "-n"]
            subprocess.run([*prefix, "env", "DEBIAN_FRONTEND=noninteractive", *command])
        if not (needs := find_missing()):
            return
    commands = " && ".join(f"sudo {shlex.join(one)}" for one in install_commands(needs))
    advice = f"Install them with:\n\n    {commands}\n" if commands else "Install them first."
    message = f"This system lacks: {', '.join(need.what for need in needs)}. {advice}"
    if not all(need.optional for need in needs):
        sys.exit(message)
    print(f"{message}\nGoing on without them.", file=sys.stderr)
