"""Notices that the files of a dataset have changed on disk."""

from PySide6.QtCore import QObject, QTimer, Signal

from viewer.core.cancel import check_cancelled
from viewer.core.errors import ReadError
from viewer.dataset.dataset import ShardSet
from viewer.storage.paths import LocalStorage, is_url, name_of
from viewer.ui.jobs.lane import Lane

POLL_MS = 1500


class Watch(QObject):
    """It polls: system watches run out at a few thousand files, and miss network file systems."""

    changed = Signal(str)

    def __init__(self, parent: QObject, dataset: ShardSet) -> None:
        super().__init__(parent)
        self._dataset, self._lane = dataset, Lane(self, background=True)
        self._told: int | None = None  # the dataset's generation at the time
        self._timer = QTimer(self, interval=POLL_MS)
        self._timer.timeout.connect(self._look)
        self._timer.start()

    def _look(self) -> None:
        dataset = self._dataset
        if not (self._lane.busy or dataset.followed or self._told == dataset.generation):
            self._lane.submit(lambda: _first_change(self._dataset), self._tell)

    def _tell(self, change: str | None) -> None:
        if change and not self._dataset.followed:
            self._told = self._dataset.generation
            self.changed.emit(change)


def _first_change(dataset: ShardSet) -> str | None:
    entries = (
        entry for shard in dataset.shards for entry in (shard.on_disk, *shard.spec.entries[1:])
    )
    for then in entries:
        check_cancelled()
        if is_url(then.path) or then.is_folder or not then.version:
            continue
        try:
            now = LocalStorage().stat(then.path)
        except ReadError as error:
            return str(error)
        if now is None:
            return f"{name_of(then.path)} is no longer on disk."
        if now.version != then.version:
            how = (
                "grown" if now.size > then.size else "shrunk" if now.size < then.size else "changed"
            )
            return f"{name_of(then.path)} has {how} on disk since it was opened."
    return None
