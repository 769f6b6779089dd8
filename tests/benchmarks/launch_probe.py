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


def product():
    """The real entry point, observed from the first turn of its event loop."""
    from viewer.__main__ import main

    def observed_loop(application):
        from PySide6.QtCore import QTimer

        window = next(one for one in application.topLevelWidgets() if hasattr(one, "opener"))
        seen = []

        def painted():
            if not seen and not window.browser.table.cells.busy:
                seen.append(note("rows"))

        def pictured():
            note("picture")
            leave()

        def look():
            if window.preview:
                timer.stop()
                window.preview.still.painted.connect(pictured)

        window.session_changed.connect(lambda: window.browser.table.painted.connect(painted))
        timer = QTimer(interval=1)
        timer.timeout.connect(look)
        timer.start()
        return application.exec()

    import viewer.ui.launch

    viewer.ui.launch.run_until_closed = observed_loop
    main()


product() if sys.argv[1:] else empty_window()
