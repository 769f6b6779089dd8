"""A random record, and a random sample of the rows in view."""

import random
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject

from viewer.dataset.rows import ListedRows, Rows
from viewer.ui.session.query import Searcher

if TYPE_CHECKING:
    from viewer.ui.app.window import Window

SAMPLE_ROWS = 100
_TOPIC = "sample"


class Sampler(QObject):
    def __init__(self, window: "Window", searcher: Searcher) -> None:
        super().__init__(window)
        self._window, self._searcher = window, searcher
        self._sample: Rows | None = None
        self._whole: Rows | None = None

    def random_record(self) -> None:
        session = self._window.session
        if session and (count := len(session.rows)) > 1:
            step = random.randrange(1, count)  # never the record that is already shown
            session.move_to(((session.position or 0) + step) % count)

    def sample(self) -> None:
        """Asking again draws another from the same rows."""
        session = self._window.session
        if session is None or not len(session.rows):
            return
        whole = self._whole if self._whole and session.rows is self._sample else session.rows
        count = min(SAMPLE_ROWS, max(len(whole) // 2, 1))
        positions = sorted(random.sample(range(len(whole)), count))
        self._whole, self._sample = whole, ListedRows([whole.key(one) for one in positions])
        self._sample.description = "in a random sample"
        self._searcher.show_part(self._sample)
        session.move_to(0)
        among = f"the first {len(whole):,}" if whole.growing else f"{len(whole):,}"
        buttons = [("Another", self.sample), ("Show All", lambda: self._searcher.show_part(whole))]
        text = f"A random sample of {count:,} of {among} records."
        self._window.notice(text, buttons, topic=_TOPIC)

    def note_rows(self) -> None:
        if self._window.session and self._window.session.rows is not self._sample:
            self._window.notices.remove(_TOPIC)
            self._sample = self._whole = None
