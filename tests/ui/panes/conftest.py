import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QApplication

from tests.support import example, write_tfrecord
from tests.support.window import pixels, settle


class Driver:
    """The preview of a real window. Every action waits until its result is drawn."""

    def __init__(self, window):
        self.window, self.preview = window, window.preview

    @property
    def view(self):
        return self.preview.view

    @property
    def pane(self):
        return self.preview.header.names[self.preview.header.tabs.currentIndex()]

    @property
    def notes(self):
        return self.preview.host.notes.text() if self.preview.host.notes.isVisible() else ""

    def wait(self):
        settle(self.window, scan=False)

    def do(self, action):
        assert self.preview.menu.actions[action].isEnabled()
        self.preview.menu.actions[action].trigger()
        self.wait()

    def choose(self, feature, whole=False):
        self.window.session.choose_feature(feature, whole)
        self.wait()

    def tab(self, name):
        self.preview.header.tabs.setCurrentIndex(self.preview.header.names.index(name))
        self.wait()

    def pick(self, box, text):
        assert box.isVisible()
        at = box.findText(text, Qt.MatchFlag.MatchContains)
        assert at >= 0, f"no choice says {text!r}"
        box.setCurrentIndex(at)
        box.activated.emit(at)
        self.wait()

    def _surface(self, x, y):
        view = self.view
        if hasattr(view, "chart") and view.chart.isVisible():
            point = view.chart.mapFromScene(view.chart.box.mapViewToScene(QPointF(x, y)))
            return view.chart.viewport(), point
        return view.canvas, view.canvas.to_widget().map(QPointF(x, y)).toPoint()

    def patch(self, x, y, reach=2):
        """The drawn pixels around a place in the picture's or the plot's own coordinates."""
        widget, at = self._surface(x, y)
        assert widget.rect().contains(at), "that place is out of sight"
        rows, columns = (slice(max(n - reach, 0), n + reach + 1) for n in (at.y(), at.x()))
        return pixels(widget)[rows, columns]

    def colour(self, x, y):
        return self.patch(x, y, 0)[0, 0].tolist()

    def mouse(self, kind, x, y, button=Qt.MouseButton.NoButton):
        widget, at = self._surface(x, y)
        held = button if kind == QEvent.Type.MouseButtonPress else Qt.MouseButton.NoButton
        place = QPointF(at)
        event = QMouseEvent(
            kind, place, widget.mapToGlobal(place), button, held, Qt.KeyboardModifier.NoModifier
        )
        QApplication.sendEvent(widget, event)

    def point_at(self, x, y):
        self.mouse(QEvent.Type.MouseMove, x, y)
        return self.view.readout.reading

    def click(self, x, y):
        for kind in (QEvent.Type.MouseButtonPress, QEvent.Type.MouseButtonRelease):
            self.mouse(kind, x, y, Qt.MouseButton.LeftButton)
        self.wait()

    def cell(self, row, column=0):
        return self.view.model.index(row, column).data()


@pytest.fixture
def show(tmp_path, open_window):
    """`show(*records)` takes features or payloads; or one array; or a path."""

    def open_one(*records, **how):
        path = tmp_path / "data.tfrecord"
        if isinstance(records[0], np.ndarray):
            np.save(path := tmp_path / "data.npy", records[0])
        elif isinstance(records[0], dict | bytes):
            write_tfrecord(path, [example(r) if isinstance(r, dict) else r for r in records], **how)
        else:
            path = records[0]
        return Driver(open_window(path))

    return open_one
