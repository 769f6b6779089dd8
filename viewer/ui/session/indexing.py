"""Keeps a dataset's background indexing going, and tells the window how it stands."""

from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from viewer.core.errors import explain
from viewer.core.limits import MIB
from viewer.dataset.dataset import ShardSet
from viewer.dataset.index import cache
from viewer.dataset.index.indexer import Indexer
from viewer.dataset.shard import Shard
from viewer.ui.jobs.lane import Lane, courier
from viewer.workers.events import ignore

UNASKED_REMOTE_BYTES = 64 * MIB
_POLL_MS = 100


class Scan(QObject):
    """`withheld` says that the dataset is remote and large, so that scanning is left to the user.

    The indexer signals nothing, since each signal would take the GIL from the UI thread.
    """

    progressed = Signal()
    finished = Signal()
    surveyed = Signal()

    def __init__(self, parent: QObject, dataset: ShardSet, use_cache: bool) -> None:
        super().__init__(parent)
        self._dataset, self._use_cache = dataset, use_cache
        for shard in () if use_cache else dataset.shards:
            shard.checks_afresh = True
        self.withheld = dataset.remote and dataset.size > UNASKED_REMOTE_BYTES
        self.scheduler: str | None = None  # of the cluster that is to read the files
        self._spreader = Lane(self, background=True)
        self._indexer: Indexer | None = None
        self._preferred: list[int] = []
        self._survey, self._reader, self._seeker = (Lane(self, background=True) for _ in range(3))
        self._timer = QTimer(self, interval=_POLL_MS)
        self._timer.timeout.connect(self._poll)

    @property
    def running(self) -> bool:
        return self._timer.isActive()

    @property
    def surveying(self) -> bool:
        return self._survey.busy

    def begin(self) -> None:
        if self.withheld:
            self._reader.submit(self._restore_saved, lambda _: self._poll())
        else:
            self.start()

    def start(self) -> None:
        """Start, resume, or try again the shards that could not be read."""
        self.cancel()
        self.withheld = False
        self._dataset.retry()
        if self.scheduler:
            work = partial(self._spread, self.scheduler)
            self._spreader.submit(work, lambda _: self._index(), self._give_up)
        else:
            self._index()
        self._timer.start()
        self.progressed.emit()

    def _spread(self, address: str) -> None:
        from viewer.tasks.on_cluster import scan_on_cluster

        scan_on_cluster(address, self._dataset, ignore)

    def _give_up(self, error: Exception) -> None:
        self.cancel()
        courier().cluster_said.emit(explain(error), True)

    def _index(self) -> None:
        self._indexer = Indexer(self._dataset, read_cache=self._use_cache, write_cache=True)
        self._indexer.prefer(self._preferred)
        QTimer.singleShot(_POLL_MS // 10, self, self._poll)  # a small file is done by then

    def cancel(self) -> None:
        self._survey.cancel()
        self._spreader.cancel()
        if self.running:
            if self._indexer:
                self._indexer.cancel()
            self._indexer = None
            self._timer.stop()
            self.progressed.emit()

    def prefer(self, shards: list[int]) -> None:
        self._preferred = shards
        if self._indexer:
            self._indexer.prefer(shards)
        else:
            self._prepare_seeking()

    def _prepare_seeking(self) -> None:
        """A compressed shard whose index came from the cache has no checkpoints to seek by."""
        dataset, shards = self._dataset, self._preferred or range(len(self._dataset.shards))
        if not dataset.remote:
            self._seeker.submit(lambda: dataset.rebuild_checkpoints(shards))

    def read_on(self, shard: Shard) -> None:
        """Index one more batch, for a view that has no rows yet or has reached their end."""

        def read() -> None:
            if not (self._use_cache and shard.open() and cache.restore(shard)):
                known = shard.rows
                for block in self._dataset.shard_blocks(shard, known):
                    if block.first_row + block.count > known:
                        break

        def note(error: Exception) -> None:
            shard.fail(str(error))
            self.progressed.emit()

        if not self._reader.busy:
            self._reader.submit(read, lambda _: self.progressed.emit(), note)

    def _restore_saved(self) -> None:
        """Opening a remote shard costs a request, so the first that is not saved ends this."""
        for shard in self._dataset.shards if self._use_cache else ():
            if not (shard.from_cache or (shard.open() and cache.restore(shard))):
                return

    def _poll(self) -> None:
        ended = self._indexer is not None and not self._indexer.running
        if self.withheld and self._dataset.done:
            self.withheld, ended = False, True
        if ended:
            self._indexer = None
            self._timer.stop()
            self._survey.submit(self._settle, lambda _: self.surveyed.emit())
            self._prepare_seeking()
        self.progressed.emit()
        if ended:
            self.finished.emit()

    def _settle(self) -> None:
        from viewer.tasks.schema_pass import settle_schema

        # A second download is too dear for a list of features; a filter settles them if asked.
        if not (self._dataset.remote and self._dataset.size > UNASKED_REMOTE_BYTES):
            settle_schema(self._dataset, processes=True)
        cache.prune()
