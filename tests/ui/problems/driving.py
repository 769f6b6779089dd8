"""Works the Problems panel as a user would."""

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QFileDialog, QLineEdit, QListView

from tests.support.window import settle
from viewer.ui.problems.panel import ProblemsPanel


def panel_of(window):
    return window.findChild(ProblemsPanel)


def listed(window):
    model = panel_of(window).list.problems
    return [model.texts(row)[0] for row in range(min(model.rowCount(), 100))]


def click_row(window, row):
    view = panel_of(window).list
    index = view.problems.index(row)
    view.scrollTo(index)
    QTest.mouseClick(
        view.viewport(), Qt.MouseButton.LeftButton, pos=view.visualRect(index).center()
    )
    settle(window)


def click(window, text, wait=True):
    (button,) = (
        one
        for one in window.findChildren(QAbstractButton)
        if one.text() == text and one.isVisible()
    )
    assert button.isEnabled()
    button.click()
    if wait:
        settle(window)


def answer_dialog(window, path=None, wait=True):
    """Accept the open file dialog, with its own suggestion if no path is given."""
    (dialog,) = (one for one in window.findChildren(QFileDialog) if one.isVisible())
    if path is not None:
        dialog.findChild(QListView, "listView").clearSelection()  # it would go before the name
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
    dialog.accept()
    if wait:
        settle(window)
