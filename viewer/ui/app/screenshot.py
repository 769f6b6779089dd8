"""Saves the window once what was asked for is drawn."""

import os
import time

from PySide6.QtCore import QBuffer, QEventLoop, QTimer

from viewer.core.errors import RecordscopeError, UsageError, explain
from viewer.ui.app.window import Window

_PNG = b"\x89PNG\r\n\x1a\n"
_POLL_MS, _CALM_POLLS = 20, 4
_SCAN_SECONDS = 3  # a short scan is waited for, so that the picture has the verdict


def save_when_drawn(window: Window, target: str, record: int | None) -> str | None:
    """Closes the window. Returns why there is no picture, or why it lacks what was asked for."""
    try:
        _refuse_other_files(target)
        _wait_until_drawn(window)
        session = window.session
        if window.opener.failure or not window.isVisible():
            return window.opener.failure or "The window was closed before it was drawn."
        _save(window, target)
        if session and record is not None and record >= session.dataset.rows:
            return f"There is no record {record:,}: the dataset has {session.dataset.rows:,}."
        return None
    except (RecordscopeError, OSError) as error:
        return explain(error)
    finally:
        window.close()


def _wait_until_drawn(window: Window) -> None:
    """Answers call for paints, which ask for more; so the window must stay idle for a while."""
    loop, calm, patience = QEventLoop(), 0, time.monotonic() + _SCAN_SECONDS
    while calm < _CALM_POLLS and window.isVisible():
        QTimer.singleShot(_POLL_MS, loop.quit)
        loop.exec()
        scan = window.session and window.session.scan
        scanning = scan and (scan.running or scan.surveying) and time.monotonic() < patience
        calm = 0 if window.busy or scanning else calm + 1


def _save(window: Window, target: str) -> None:
    from viewer.tasks.output import output_file

    buffer = QBuffer()
    window.grab().save(buffer, "PNG")
    with output_file(target, window.session.dataset if window.session else None, True) as file:
        file.write(buffer.data().data())
        _refuse_other_files(target)


def _refuse_other_files(target: str) -> None:
    """In `--screenshot data/*`, the shell makes the first shard the picture's name."""
    if os.path.isfile(target):
        with open(target, "rb") as file:
            if file.read(len(_PNG)) not in (_PNG, b""):
                raise UsageError(
                    f"{target} is no PNG, so it is never changed. Put the picture's name right "
                    "after --screenshot."
                )
