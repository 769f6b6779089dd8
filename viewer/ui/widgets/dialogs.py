"""Asks where to write, without blocking."""

import os
from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QWidget

from viewer.storage.paths import is_url


def beside(path: str, name: str) -> str:
    """A suggestion in the folder of a source, or at home if that is remote."""
    folder = os.path.expanduser("~") if is_url(path) else os.path.dirname(os.path.abspath(path))
    return os.path.join(folder, name)


def ask_for_file(
    parent: QWidget, title: str, suggestion: str, then: Callable[[str], object]
) -> QFileDialog:
    """The dialog asks before it names a file that exists."""
    dialog = _dialog(parent, title, os.path.dirname(suggestion), then)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.selectFile(os.path.basename(suggestion))
    dialog.open()
    return dialog


def ask_to_open(
    parent: QWidget, title: str, near: str, then: Callable[[str], object], kinds: str = ""
) -> None:
    """For a file that exists, starting in the folder that holds the path `near`."""
    dialog = _dialog(parent, title, beside(near, ""), then)
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    dialog.setNameFilters([*filter(None, [kinds]), "All files (*)"])
    dialog.open()


def ask_for_folder(parent: QWidget, title: str, start: str, then: Callable[[str], object]) -> None:
    dialog = _dialog(parent, title, start, then)
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    dialog.setOption(QFileDialog.Option.ShowDirsOnly)
    dialog.open()


def _dialog(parent: QWidget, title: str, folder: str, then: Callable[[str], object]) -> QFileDialog:
    dialog = QFileDialog(parent, title, folder)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.fileSelected.connect(lambda path: then(path))
    return dialog
