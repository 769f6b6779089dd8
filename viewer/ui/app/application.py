"""Sets up Qt and the interpreter for a window that shares its process with worker threads."""

import ctypes
import gc
import sys
from collections.abc import Callable

from PySide6.QtCore import QMessageLogContext, QTimer, QtMsgType, qInstallMessageHandler
from PySide6.QtWidgets import QApplication

# A worker that runs Python holds the GIL this long each time the UI thread wants it back.
_SWITCH_SECONDS = 0.0005
_OFFSCREEN_CHATTER = "This plugin does not support"
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_COLLECT_MS = 500
_FULL_COLLECTION_EVERY = 20


def start_application(on_fatal: Callable[[], None]) -> QApplication:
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
    application = QApplication(["recordscope"])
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
