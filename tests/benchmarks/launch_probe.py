"""Run as a script: prints the clock when a window has drawn each thing, then the peak memory."""

import os
import sys
import time


def note(what):
    print(what, time.time(), flush=True)


def leave():
    from tests.benchmarks.harness import peak_memory

    print("peak", peak_memory(), flush=True)
    os._exit(0)


def empty_window():
    from PySide6.QtWidgets import QApplication, QMainWindow

    class Empty(QMainWindow):
        def paintEvent(self, event):
            note("rows")
            leave()

    application, window = QApplication([]), Empty()
    window.resize(1280, 720)
    window.show()
    application.exec()


def bare_table():
    """The least that a viewer on these libraries can be: NumPy, and a table of its numbers."""
    import numpy as np
    from PySide6.QtCore import QAbstractTableModel, Qt
    from PySide6.QtWidgets import QApplication, QTableView

    numbers = np.arange(1000).reshape(-1, 2)

    class Model(QAbstractTableModel):
        def rowCount(self, parent):
            return numbers.shape[0]

        def columnCount(self, parent):
            return numbers.shape[1]

        def data(self, at, role):
            if role == Qt.ItemDataRole.DisplayRole:
                return str(numbers[at.row(), at.column()])

    class Table(QTableView):
        def paintEvent(self, event):
            super().paintEvent(event)
            note("rows")
            leave()

    application, table, model = QApplication([]), Table(), Model()
    table.setModel(model)
    table.resize(1280, 720)
    table.show()
    application.exec()


def product():
    """The real entry point, observed from the first turn of its event loop."""
    from viewer.__main__ import main

    def observed_loop(application):
        from viewer.ui.jobs.pending import pending_jobs

        window = next(one for one in application.topLevelWidgets() if hasattr(one, "opener"))
        seen = set()

        def drawn(what):
            if what not in seen:
                seen.add(what)
                note(what)
            if len(seen) == 2:
                leave()

        def painted():
            if not pending_jobs(window.browser.table.cells):
                drawn("rows")

        def observe_canvas():
            if canvas := getattr(window.preview.view, "canvas", None):
                paint = canvas.paintEvent
                canvas.paintEvent = lambda event: (paint(event), pictured())

        def pictured():
            if not window.session.scan.running and "picture" not in seen:
                sys.exit("The scan was not running.")
            drawn("picture")

        window.session_changed.connect(lambda: window.browser.table.painted.connect(painted))
        window.preview.shown.connect(observe_canvas)
        return application.exec()

    import viewer.ui.app.launch

    viewer.ui.app.launch.run_until_closed = observed_loop
    main()


if __name__ == "__main__":  # a worker process imports this module again
    {"empty": empty_window, "table": bare_table}.get(sys.argv[1], product)()
