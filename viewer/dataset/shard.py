"""One file of a dataset, opened when it is first needed."""

import threading
from collections.abc import Iterator

import numpy as np

from viewer.core import registry
from viewer.core.contracts import ArrayFormat, Container, FileFormat
from viewer.core.findings import Finding
from viewer.core.formatting import counted
from viewer.core.values import Integers
from viewer.dataset.discovery.folder_listing import Folders
from viewer.dataset.discovery.identify import Identity, identify
from viewer.dataset.discovery.tfds_info import INFO_NAME
from viewer.dataset.finding_log import FindingLog
from viewer.dataset.index.sidecar_check import find_index
from viewer.dataset.options import Options, ShardSpec
from viewer.dataset.schema import Schema
from viewer.dataset.tables.array_table import ArrayTable
from viewer.dataset.tables.base import Table
from viewer.dataset.tables.record_table import EVERY_CHECKSUM_FAILS, RecordTable
from viewer.storage.paths import name_of, public_path

_UNOPENED = Table([])


class Shard:
    """Its attributes never read a file, so the UI thread may use them; `open` does.

    `error` says why reading stopped, which is no verdict on the data. `content_findings` are
    those of a deep check. `schema` is set once it is settled.
    """

    def __init__(
        self,
        number: int,
        spec: ShardSpec,
        options: Options,
        folders: Folders | None = None,
        declared_rows: int | None = None,
    ) -> None:
        self.number, self.spec, self.options = number, spec, options
        self.declared_rows = declared_rows
        self.path = public_path(spec.entries[0].path)
        self.name = ", ".join(name_of(entry.path) for entry in spec.entries)
        self.size = sum(entry.size for entry in spec.entries)
        self.table = _UNOPENED
        self.identities: list[Identity] = []
        self.content_findings = FindingLog()
        self.schema: Schema | None = None
        self.error: str | None = None
        self.from_cache = False
        self._folders = folders or Folders()
        self._lock = threading.Lock()

    @property
    def opened(self) -> bool:
        return self.table is not _UNOPENED

    @property
    def rows(self) -> int:
        return self.table.rows

    @property
    def counted(self) -> bool:
        """Whether `rows` will grow no more. An array's rows are known before it is verified."""
        return self.table.done or self.error is not None or isinstance(self.table, ArrayTable)

    @property
    def format(self) -> FileFormat | None:
        return self.identities[0].format if self.identities else None

    @property
    def compression(self) -> str | None:
        return self.identities[0].compression if self.identities else None

    @property
    def every_checksum_fails(self) -> bool:
        return not self.table.intact and any(
            wording[2] == EVERY_CHECKSUM_FAILS for wording in self.table.findings.wordings
        )

    def findings(self) -> Iterator[tuple[str, Finding]]:
        """Every finding, with the path of the file that it is about."""
        table = self.table
        for place, finding in enumerate(table.findings):
            part = table.part_of_finding[place] if isinstance(table, ArrayTable) else 0
            yield public_path(self.spec.entries[part].path) if part else self.path, finding
        for finding in self.content_findings:
            yield self.path, finding

    def problem_runs(self) -> tuple[Integers, Integers]:
        """The starts and stops of runs of rows with any finding, in no order; they may overlap."""
        starts, stops = self.table.problem_runs()
        if self.every_checksum_fails:
            return np.zeros(1, np.int64), np.array([self.rows], np.int64)
        deep = self.content_findings.table()[:, 0]
        deep = deep[deep >= 0]
        return np.concatenate([starts, deep]), np.concatenate([stops, deep + 1])

    def open(self) -> Table:
        """Tell the format and the payload, without indexing. Raises ReadError."""
        if not self.opened:
            identities = [identify(entry) for entry in self.spec.entries]
            table = self._table_of(identities)
            with self._lock:
                if not self.opened:
                    self.identities, self.table = identities, table
        return self.table

    def _table_of(self, identities: list[Identity]) -> Table:
        spec, plugin = self.spec, identities[0].format
        if isinstance(plugin, ArrayFormat) or spec.names:
            arrays = ArrayTable(
                self.number, identities, spec.names, spec.whole, self.size, self.options.verify
            )
            self.schema = arrays.schema()
            return arrays
        if not isinstance(plugin, Container):
            findings = identities[0].findings
            empty = all(one.kind == "empty" for one in findings)  # else its rows are unknown
            return Table(findings + self._against_declared(0, 0) if empty else findings)
        entry, options = spec.entries[0], self.options
        sidecar = find_index(plugin, entry.path, self._folders)
        table = RecordTable(self.number, entry, identities[0], plugin, options.verify, sidecar)
        table.expected = self._against_declared
        if options.payload:
            table.payload = registry.named(registry.payloads(), options.payload)
        else:
            table.payload = table.detect_payload()
        return table

    def _against_declared(self, rows: int, intact: int) -> list[Finding]:
        # A damaged row may be a record or a stretch that is none.
        if self.declared_rows is None or intact <= self.declared_rows <= rows:
            return []
        message = (
            f"{INFO_NAME} gives this shard {counted(self.declared_rows, 'record')}, but it has "
            f"{intact:,} whole: records were lost, or it comes from another build. Fetch or "
            "generate it again."
        )
        return [Finding("index", message)]
