"""An embedded DuckDB that can reach nothing but the tables it is handed."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb
from duckdb.func import FunctionNullHandling

from viewer.core.app_dirs import cache_folder
from viewer.core.cancel import check_cancelled, current_token
from viewer.core.errors import UnsupportedError
from viewer.core.formatting import byte_size
from viewer.core.limits import QUERY_MEMORY_BYTES
from viewer.table.arrow import ArrowTable, OneBatch
from viewer.table.functions.derived import MEASURES
from viewer.tasks.query.errors import EngineError

_STALE_SECONDS = 24 * 3600
POLYGON = "in_polygon"
# A point is inside if a ray from it crosses an odd number of edges.
_POLYGON_MACRO = f"""CREATE OR REPLACE TEMP MACRO {POLYGON}(px, py, corners) AS CASE
WHEN NOT (px BETWEEN list_min([c[1] FOR c IN corners]) AND list_max([c[1] FOR c IN corners])
    AND py BETWEEN list_min([c[2] FOR c IN corners]) AND list_max([c[2] FOR c IN corners]))
THEN false
WHEN px IS NOT NULL AND py IS NOT NULL THEN len(list_filter(
    list_zip(corners::DOUBLE[][], (corners[2:] || corners[:1])::DOUBLE[][]),
    lambda e: (e[1][2] > py) != (e[2][2] > py)
        AND px < e[1][1] + (py - e[1][2]) * (e[2][1] - e[1][1]) / (e[2][2] - e[1][2])
)) % 2 = 1 END"""


class Engine:
    """Use it as a context. Only an engine that never sees a user's SQL may be `writing` files.

    It runs on the calling thread alone: that thread's token then cancels the scans that DuckDB
    asks for, and rows keep their order.
    """

    def __init__(self, writing: bool = False, spare_bytes: int = 0) -> None:
        self.folder = _spill_folder()  # a private one, since SQL can always reach it
        self._writing = writing
        self._tables: dict[str, ArrowTable | OneBatch] = {}
        self._defined: set[str] = set()
        self._connection = duckdb.connect(
            config={
                "threads": 1,
                "memory_limit": f"{QUERY_MEMORY_BYTES + spare_bytes}B",
                "temp_directory": str(self.folder / "spill"),
                "preserve_insertion_order": not writing,  # or Parquet cannot cut groups by size
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "python_enable_replacements": False,
            }
        )
        # Afterwards, since `config` is applied in no fixed order and these forbid the others.
        if not writing:
            self._connection.execute("SET enable_external_access = false")
        self._connection.execute("SET lock_configuration = true")

    def __enter__(self) -> "Engine":
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()
        shutil.rmtree(self.folder, ignore_errors=True)

    def define(self, function: str) -> None:
        """Make one of MEASURES known, for the calls that no column stands for."""
        known = MEASURES[function]

        def measure(data: bytes | None) -> object:
            return None if data is None else known.of_value(data)

        if function not in self._defined:
            self._defined.add(function)
            self._connection.create_function(
                function,
                measure,
                [duckdb.sqltype("BLOB")],
                duckdb.sqltype({"float64": "DOUBLE"}.get(known.kind, known.kind)),
                null_handling=FunctionNullHandling.SPECIAL,
            )

    def define_polygons(self) -> None:
        self._connection.execute(_POLYGON_MACRO)

    def offer(self, name: str, table: ArrowTable | OneBatch) -> None:
        with self.running() as connection:
            connection.abort()
            connection.register(name, table)
        self._tables[name] = table

    @contextmanager
    def running(self) -> Iterator[duckdb.DuckDBPyConnection]:
        """Work with the connection. Raises what a table's pass raised, or else EngineError."""
        try:
            with current_token().on_cancel(self._connection.interrupt):
                yield self._connection
        except (duckdb.Error, RuntimeError) as error:
            for table in self._tables.values():
                if isinstance(table, ArrowTable) and table.failure:
                    raise table.failure from None
            check_cancelled()
            if not isinstance(error, duckdb.Error) and "interrupted" in str(error):
                raise KeyboardInterrupt from None
            if isinstance(error, duckdb.OutOfMemoryException):
                raise UnsupportedError(
                    f"The query needs more than its {byte_size(QUERY_MEMORY_BYTES)} of memory, or "
                    f"more room in {self.folder.parent}. Ask for fewer or smaller features."
                ) from None
            if isinstance(error, duckdb.IOException) and not self._writing:
                raise UnsupportedError(
                    f"The query needs room in {self.folder.parent}, which is full or cannot be "
                    "written. Free some space there, or ask for fewer or smaller features."
                ) from None
            raise EngineError(str(error)) from None


def _spill_folder() -> Path:
    parent = cache_folder() / "spill"
    try:
        parent.mkdir(parents=True, exist_ok=True)
        folder = tempfile.mkdtemp(dir=parent)
    except OSError:  # a read-only home, or a full disk
        with suppress(OSError):
            return Path(tempfile.mkdtemp(prefix="recordscope-"))
        return parent / os.urandom(8).hex()  # most queries never need it
    for left in parent.iterdir():  # by a process that was killed
        with suppress(OSError):
            if left.stat().st_mtime < time.time() - _STALE_SECONDS:
                shutil.rmtree(left)
    return Path(folder)
