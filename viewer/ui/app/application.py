"""Sets up Qt and the interpreter for a window that shares its process with worker threads."""

import ctypes
import gc
import os
import sys
from collections.abc import Callable

from PySide6.QtCore import (
    QEvent,
    QMessageLogContext,
    QPluginLoader,
    QTimer,
    QtMsgType,
    qInstallMessageHandler,
)
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication

# A worker that runs Python holds the GIL this long each time the UI thread wants it back.
_SWITCH_SECONDS = 0.0005
_OFFSCREEN_CHATTER = "This plugin does not support"
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_COLLECT_MS = 500
_FULL_COLLECTION_EVERY = 20
_GATHER_MS = 150


class Application(QApplication):
    """Takes the files that the system asks it to open: on a Mac, from Finder or the Dock."""

    def __init__(self) -> None:
        self._asked: set[str] = set()
        self._open: Callable[[list[str]], object] | None = None
        self._gathering: QTimer | None = None
        super().__init__(["recordscope", *_echoed_arguments()])
        self._gathering = QTimer(self, singleShot=True, interval=_GATHER_MS)
        self._gathering.timeout.connect(self._hand_over)

    def open_files_with(self, call: Callable[[list[str]], object]) -> None:
        """It also gets those that were asked for before."""
        self._open = call
        self._hand_over_soon()

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent):
            self._asked.add(event.file() or event.url().toString())
            self._hand_over_soon()
            return True
        return super().event(event)

    def _hand_over_soon(self) -> None:
        """Files that are opened together come one by one, and form one dataset."""
        if self._asked and self._gathering:
            self._gathering.start()

    def _hand_over(self) -> None:
        if self.activeModalWidget():  # the dialog belongs to the dataset that is open
            self._hand_over_soon()
        elif self._open:
            paths, self._asked = sorted(self._asked), set()
            self._open(paths)


def _echoed_arguments() -> list[str]:
    """macOS sends the command line again as files to open. Qt drops those that it was given."""
    if sys.platform != "darwin":
        return []
    words = [one for one in (*sys.orig_argv, *sys.argv) if not one.startswith("-")]
    return [*words, *map(os.path.abspath, words)]


def platform_file(name: str) -> str:
    """The plugin through which Qt reaches this kind of display, or nothing if there is none."""
    return QPluginLoader(f"platforms/q{name}").fileName()


def start_application(on_fatal: Callable[[], None]) -> Application:
    """Qt aborts if it finds no platform; `on_fatal` gets to end the process more kindly."""

    def report(kind: QtMsgType, context: QMessageLogContext, message: str) -> None:
        if kind == QtMsgType.QtFatalMsg:
            on_fatal()
        if not message.startswith(_OFFSCREEN_CHATTER):
            print(message, file=sys.stderr)

    gc.disable()
    sys.setswitchinterval(_SWITCH_SECONDS)
    _return_freed_memory()
    qInstallMessageHandler(report)
    application = Application()
    if application.platformName() != "offscreen":
        qInstallMessageHandler(None)
    application.setApplicationName("Recordscope")
    application.setDesktopFileName("recordscope")
    _collect_on_ui_thread(application)
    return application


def _return_freed_memory() -> None:
    """Left alone, glibc comes to keep blocks of up to 32 MiB for each thread that freed one."""
    if sys.platform == "linux" and (tune := getattr(ctypes.CDLL(None), "mallopt", None)):
        tune(_M_MMAP_THRESHOLD, 4 << 20)
        tune(_M_TRIM_THRESHOLD, 16 << 20)


def _collect_on_ui_thread(application: QApplication) -> None:
    """Automatic collection may run on a worker, and destroy Qt objects there."""

    def collect() -> None:
        young, _, passes = gc.get_count()
        if young > gc.get_threshold()[0]:
            gc.collect(2 if passes >= _FULL_COLLECTION_EVERY else 1)

    timer = QTimer(application, interval=_COLLECT_MS)
    timer.timeout.connect(collect)
    timer.start()
