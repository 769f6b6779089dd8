"""Runs a Python-bound first scan in a child process, where it cannot starve the window."""

from multiprocessing.connection import Connection

from viewer.core.cancel import check_cancelled
from viewer.core.errors import ReadError, explain
from viewer.dataset.shard import Shard
from viewer.dataset.tables.record_table import IndexEntry, RecordTable
from viewer.workers.process import CHILDREN


class ScanProcess:
    """Serves one indexing thread, shard after shard."""

    def __init__(self) -> None:
        self._pipe, theirs = CHILDREN.Pipe()
        self._process = CHILDREN.Process(target=_serve, args=(theirs,), daemon=True)
        self._process.start()
        theirs.close()

    def index(self, shard: Shard, table: RecordTable) -> None:
        try:
            self._pipe.send((shard.number, shard.spec, shard.options, shard.declared_rows))
            while True:
                check_cancelled()
                if not self._pipe.poll(0.05):
                    continue
                message = self._pipe.recv()
                if isinstance(message, IndexEntry):
                    table.adopt(message)
                elif isinstance(message, str):
                    raise ReadError(message)
                else:
                    table.conclude(message)
                    return
        except (EOFError, OSError) as error:
            raise ReadError(f"The process that was scanning {shard.name} died.") from error

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()


def _serve(pipe: Connection) -> None:
    try:
        while True:
            number, spec, options, declared_rows = pipe.recv()
            try:
                table = Shard(number, spec, options, declared_rows=declared_rows).open()
                if not isinstance(table, RecordTable):
                    raise ReadError("The file changed while it was being opened.")
                table.on_entry = pipe.send
                table.index()
                pipe.send(table.closing_findings)
            except Exception as error:
                pipe.send(explain(error))
    except (EOFError, OSError):
        return  # the parent is gone
