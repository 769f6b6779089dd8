"""A Windows of its own in one folder, and the programs that run in it."""

import os
import subprocess
import sys
import threading
from pathlib import Path
from typing import BinaryIO

# Without these, Wine downloads nothing, adds nothing to the desktop's menus, and opens no debugger
# after a crash. Its mountmgr.sys makes each look at a file slow, but DuckDB reads none without it.
_LEFT_OUT = "mscoree,mshtml,winemenubuilder.exe,winedbg.exe="
# Microsoft's C library, which comes with this Python. Wine's own lacks functions that HDF5 calls.
_NATIVE = "ucrtbase=native,builtin"


class Wine:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.prefix = folder / "prefix"
        self.drive = self.prefix / "drive_c"
        self.fonts = self.drive / "fonts"
        # Nothing else is inherited: no display, no credentials, no paths of this system's Python.
        self._environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "LC_ALL": "C.UTF-8",  # Windows then has code page 1252, and names keep their letters
            "WINEPREFIX": str(self.prefix),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": f"{_LEFT_OUT};{_NATIVE}",
            "WINEPATH": r"C:\python;C:\python\Scripts;C:\python\Library\bin",
            # Wine passes on a QT_ variable only under this prefix. Qt's own platform for Windows
            # aborts under it, and the offscreen one knows no fonts.
            "WINEQT_QPA_PLATFORM": "offscreen",
            "WINEQT_QPA_FONTDIR": self.path(self.fonts),
        }

    def path(self, path: Path) -> str:
        """As Windows spells it."""
        if path.is_relative_to(self.drive):
            return f"C:/{path.relative_to(self.drive)}"
        return f"Z:{path}"

    def run(self, *command: object, cwd: Path | None = None) -> int:
        """Returns the program's status. It writes to a pipe, since it cannot use every file."""
        process = subprocess.Popen(
            ["wine", *map(str, command)],
            cwd=cwd or self.folder,
            env=self._environment,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        process.stdin.close()
        # Wine's own services inherit the pipe, so it may stay open long after the program.
        relay = threading.Thread(target=_relay, args=(process.stdout,), daemon=True)
        relay.start()
        status = process.wait()
        relay.join(1)
        return status

    def stop(self, patiently: bool = False) -> None:
        """End every program of this Windows, and of no other."""
        if self.prefix.exists():
            for flag in ["--wait"] if patiently else ["--kill", "--wait"]:
                subprocess.run(["wineserver", flag], env=self._environment)


def _relay(pipe: BinaryIO) -> None:
    with pipe:
        while text := pipe.read(1 << 16):
            sys.stdout.buffer.write(text)
            sys.stdout.buffer.flush()
