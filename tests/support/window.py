"""Drives the real window, and reads what it shows."""

import time

import numpy as np
from PySide6.QtCore import QCoreApplication, QEvent, QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QAction, QDropEvent, QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QPushButton

from viewer.ui.shell.palette import menu_actions

_PATIENCE = 60


def wait_until(condition):
    deadline = time.monotonic() + _PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the window never got there"
        time.sleep(0.002)
        QCoreApplication.processEvents()
        QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


def settle(window, scan=True):
    """Wait until everything asked for is drawn and, with `scan`, the dataset is surveyed."""
    calm = 0

    def idle():
        nonlocal calm
        state = window.session and window.session.scan
        scanning = scan and state and (state.running or state.surveying)
        calm = 0 if window.busy or scanning else calm + 1
        return calm >= 5

    wait_until(idle)


def pixels(widget, area=None):
    """H×W×3 RGB of a widget as it is drawn."""
    return _rgb(widget.grab() if area is None else widget.grab(area))


def pixels_on_screen(widget):
    """As `pixels`, but without painting anew: it shows what a missed repaint left behind."""
    window = widget.window()
    corner = widget.mapTo(window, QPoint())
    return _rgb(
        window.screen().grabWindow(window.winId(), *corner.toTuple(), *widget.size().toTuple())
    )


def _rgb(grabbed):
    image = grabbed.toImage().convertToFormat(QImage.Format.Format_RGBX8888)
    lines = np.array(image.constBits()).reshape(image.height(), -1, 4)
    return lines[:, : image.width(), :3].astype(int)


def near(image, colour, tolerance=12):
    """Which pixels have about that colour, given as RGB or as a QColor."""
    rgb = colour.getRgb()[:3] if hasattr(colour, "getRgb") else colour
    return np.abs(image - rgb).max(axis=-1) <= tolerance


def action(window, text):
    """The action of a menu, by its words."""

    def named():
        every = window.findChildren(QAction)
        return [one for one in every if one.text().replace("&", "").rstrip("…") == text]

    found = named()
    if not found:
        list(menu_actions(window.menuBar()))  # which fills the submenus
        found = named()
    assert found, f"no action is called {text!r}"
    return found[0]


def click_cell(window, position, feature, modifier=Qt.KeyboardModifier.NoModifier):
    table = window.browser.table
    area = table.cell_rect(position, feature).intersected(table.viewport().rect())
    QTest.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, modifier, area.center())
    settle(window, scan=False)


def drop(window, path):
    dropped = QMimeData()
    dropped.setUrls([QUrl.fromLocalFile(path)])
    how = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    window.dropEvent(QDropEvent(QPointF(9, 9), Qt.DropAction.CopyAction, dropped, *how))
    settle(window)


def click_notice(window, text):
    next(one for one in window.notices.findChildren(QPushButton) if one.text() == text).click()
    settle(window)


def press(window, key, modifier=Qt.KeyboardModifier.NoModifier):
    """Press a key in the table or the gallery."""
    QTest.keyClick(window.browser.view, key, modifier)
    settle(window, scan=False)


def go_to(window, text):
    field = window.toolbar.go_to
    field.setText(text)
    QTest.keyClick(field, Qt.Key.Key_Return)
    settle(window, scan=False)


def current_number(window):
    return window.session.dataset.number_of(window.session.record.key)


def shown_numbers(window):
    """The record numbers of the rows in sight."""
    view, session = window.browser.view, window.session
    return [session.dataset.number_of(session.rows.key(one)) for one in view.visible_positions()]


def shown_column(window, feature):
    """The text of a column's cells in sight, as the table last painted them."""
    table, rows = window.browser.table, window.session.rows
    cells = (
        table.cells_of(feature).peek(rows.key(one), feature) for one in table.visible_positions()
    )
    return [cell and cell.text for cell in cells]


def type_filter(window, text, wait=True):
    bar = filtering(window).bar
    bar.setText(text)
    QTest.keyClick(bar, Qt.Key.Key_Return)
    if wait:
        settle(window)


def all_numbers(window):
    session = window.session
    return [session.dataset.number_of(key) for key in session.rows.keys(0, 10**6).tolist()]


def click_bar(window, chart, place, modifier=Qt.KeyboardModifier.NoModifier):
    QTest.mouseClick(
        chart, Qt.MouseButton.LeftButton, modifier, chart.slot(place).center().toPoint()
    )
    settle(window)


def filtering(window):
    return window.resolve("filter.controller:Filtering")


def profiling(window):
    return window.resolve("profile.controller:Profiling")
