"""One file of a dataset, opened when it is first needed."""

import hashlib
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from viewer._version import __version__
from viewer.core.batch import Restorer
from viewer.core.causes import RETURNS_ADDED
from viewer.core.errors import ReadError
from viewer.core.findings import Finding
from viewer.core.formatting import counted
from viewer.core.plugins import registry
from viewer.core.plugins.contracts import ArrayFormat, Container, FileFormat
from viewer.core.plugins.table_contract import TableFormat
from viewer.core.source import ByteSource, MemorySource
from viewer.core.values import Integers
from viewer.dataset.discovery.described import as_described
from viewer.dataset.discovery.folder_listing import Folders
from viewer.dataset.discovery.identify import Identity, identify
from viewer.dataset.discovery.tfds_info import INFO_NAME
from viewer.dataset.finding_log import FindingLog
from viewer.dataset.index.sidecar_check import find_index
from viewer.dataset.options import Listing, Options, ShardSpec
from viewer.dataset.schema import Schema
from viewer.dataset.tables.base import Table
from viewer.dataset.tables.isolated import with_isolation
from viewer.dataset.tables.record_table import EVERY_CHECKSUM_FAILS, RecordTable
from viewer.storage.backends import open_entry
from viewer.storage.inflated_source import InflatedSource
from viewer.storage.paths import Entry, LocalStorage, fingerprinted, is_url, name_of, public_path

_UNOPENED = Table([])


class Shard:
    """Its attributes never read a file, so the UI thread may use them; `open` does.

    `content_findings` are those of a deep check. `schema` is set once it is settled.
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
        self.name = spec.split if spec.listing else self.name
        self.size = sum(entry.size for entry in spec.entries)
        self.table = _UNOPENED
        self.identities: list[Identity] = []
        self.content_findings = FindingLog()
        self.schema: Schema | None = None
        self._error: str | None = None
        self.from_cache = False
        self.unfinished: Entry | None = None  # its whole file, if `spec` ends before a last record
        self.checks_afresh = False  # no saved scan may stand in for reading it
        self._folders = folders or Folders()
        self._open_file: Callable[[Entry], ByteSource] = open_entry
        self._lock = threading.Lock()

    def read_through(self, open_file: Callable[[Entry], ByteSource]) -> "Shard":
        """This shard anew and unopened, with another way to its files' bytes."""
        fresh = self.anew(self.spec)
        fresh._open_file = open_file
        return fresh

    @property
    def on_disk(self) -> Entry:
        """Its first file, as it was last seen."""
        return self.unfinished or self.spec.entries[0]

    @property
    def being_written(self) -> bool:
        return self.unfinished is not None

    def anew(self, spec: ShardSpec) -> "Shard":
        """Unopened, in this shard's place."""
        return Shard(self.number, spec, self.options, self._folders, self.declared_rows)

    def resized(self, spec: ShardSpec, settled: int) -> "Shard":
        """This shard anew and opened, over more or less of its file.

        It keeps the index of the batches that end before the position `settled`.
        """
        fresh, table, entry = self.anew(spec), self.table, spec.entries[0]
        if isinstance(table, RecordTable) and table.rows:
            old, source = self.identities[0], open_entry(entry)
            if isinstance(old.source, InflatedSource):
                source = old.source.continued(source)
                source.stop = spec.inflated_stop
            # A sidecar lags behind its file, so it is not held against it.
            fresh.identities = [replace(old, source=source)]
            fresh.table = table.resized(entry, fresh.identities[0], settled, spec.open_ended)
        fresh.open()
        return fresh

    def become(self, fresh: "Shard") -> None:
        """Take over what `resized` gave, since others hold on to this object."""
        self.spec, self.size, self.unfinished = fresh.spec, fresh.size, fresh.unfinished
        self.identities, self.table, self.schema = fresh.identities, fresh.table, fresh.schema

    @property
    def error(self) -> str | None:
        """Why reading stopped, which is no verdict on the data."""
        return self._error

    def fail(self, reason: str) -> None:
        """Stop reading this shard. The first reason is the cause, and is kept."""
        self._error = self._error or reason

    def retry(self) -> None:
        self._error = None

    @contextmanager
    def reading(self) -> Iterator[None]:
        """A ReadError ends the block and becomes the shard's `error`, so that others go on."""
        try:
            yield
        except ReadError as error:
            self.fail(str(error))

    def entry(self, part: int) -> Entry:
        """The file that a finding is about."""
        return self.table.file(part) or self.spec.entries[part]

    @property
    def file_count(self) -> int:
        return len(self.spec.listing.sizes) // 8 if self.spec.listing else len(self.spec.entries)

    @property
    def mixes_splits(self) -> bool:
        return self.spec.listing is not None and self.spec.listing.mixes_splits

    def file_at(self, part: int) -> "Shard":
        """One array file of an opened listing, as a shard of its own. Raises ReadError."""
        spec = ShardSpec((self.entry(part),), self.spec.split, whole=True)
        shard = Shard(self.number, spec, self.options, self._folders)
        shard.open()
        return shard

    def _files(self) -> list[Entry]:
        return [*self.spec.entries, *filter(None, [self.table.sidecar, self.spec.companion])]

    def stamp(self) -> str | None:
        """Names all that an opened shard's rows depend on, for whatever is saved about them.

        None if nothing may be saved, since the storage cannot tell when a file changes.
        """
        if self.format is None or not all(entry.version for entry in self._files()):
            return None
        files = [
            (
                public_path(one.path) if is_url(one.path) else os.path.abspath(one.path),
                one.size,
                one.version,
            )
            for one in self._files()
        ]
        payload, options = self.table.payload, self.options
        reading = (
            self.format.name,
            payload and payload.name,
            [registry.edition(type(one)) for one in (self.format, payload) if one],
            options.payload_settings,
            options.raw,
        )
        shape = (options.verify, self.declared_rows, self.spec.whole, self.spec.names)
        end = (self.spec.open_ended, self.spec.inflated_stop)
        facts = ascii((__version__, sys.byteorder, files, reading, shape, end, self.spec.partition))
        return hashlib.sha256(facts.encode()).hexdigest()[:40]

    def unchanged(self) -> bool:
        """Whether its local files still are those of the stamp. A remote read checks for itself."""
        if self.spec.listing:  # each file is held against the listing as it is read
            return not any(one[0] == "unreadable-file" for one in self.table.findings.wordings)
        local = (entry for entry in self._files() if not is_url(entry.path))
        try:
            return all(LocalStorage().stat(entry.path) == entry for entry in local)
        except ReadError:
            return False

    @property
    def opened(self) -> bool:
        return self.table is not _UNOPENED

    @property
    def rows(self) -> int:
        return self.table.rows

    @property
    def counted(self) -> bool:
        """Whether `rows` will grow no more. An array's rows are known before it is verified."""
        return self.table.counted or self.error is not None

    @property
    def format(self) -> FileFormat | None:
        return self.identities[0].format if self.identities else None

    @property
    def compression(self) -> str | None:
        return self.identities[0].compression if self.identities else None

    @property
    def takes_layout(self) -> bool:
        """Whether it may be an array without a header, or is being read as one."""
        return any(one.may_be_raw or (self.options.raw and not one.sure) for one in self.identities)

    @property
    def every_checksum_fails(self) -> bool:
        return not self.table.intact and any(
            wording[2] == EVERY_CHECKSUM_FAILS for wording in self.table.findings.wordings
        )

    def findings(self) -> Iterator[tuple[str, Finding]]:
        """Every finding, with the path of the file that it is about."""
        for part, log in self.table.findings_by_part():
            path = public_path(self.entry(part).path)
            yield from ((path, finding) for finding in log)
        for finding in self.content_findings:
            own = None if finding.row is None else self.table.entry(finding.row)
            yield public_path(own.path) if own else self.path, finding

    def content_by_file(self) -> Iterator[tuple[int | None, FindingLog]]:
        """The `content_findings` of a listing, by row."""
        found: dict[int | None, list[Finding]] = {}
        for finding in self.content_findings:
            found.setdefault(finding.row, []).append(finding)
        return ((row, FindingLog(some)) for row, some in found.items())

    def logs(self) -> list[FindingLog]:
        """What is reported of it."""
        return [*(log for _, log in self.table.findings_by_part()), self.content_findings]

    def problem_runs(self) -> tuple[Integers, Integers]:
        """The starts and stops of runs of rows with any finding, in no order; they may overlap."""
        starts, stops = self.table.problem_runs()
        if self.every_checksum_fails:
            return np.zeros(1, np.int64), np.array([self.rows], np.int64)
        deep = self.content_findings.table()[:, 0]
        deep = deep[deep >= 0]
        return np.concatenate([starts, deep]), np.concatenate([stops, deep + 1])

    def take_fingerprints(self, just_listed: bool = False) -> None:
        """They go in the `spec`, so that a worker process reads the same version or refuses."""
        entries = tuple(fingerprinted(entry, just_listed) for entry in self.spec.entries)
        self.spec = replace(self.spec, entries=entries)

    def open(self) -> Table:
        """Tell the format and the payload, without indexing. Raises ReadError."""
        if not self.opened:
            self.take_fingerprints()
            if self.spec.listing:
                table, plugin = self._table_of_files(self.spec.listing)
                identities = [Identity(MemorySource(b""), plugin)]
            else:
                identities = list(map(self._identify, self.spec.entries))
                table = self._table_of(identities)
            with self._lock:
                if not self.opened:
                    self.identities, self.table = identities, table
        return self.table

    def _identify(self, entry: Entry) -> Identity:
        stored = self._open_file(entry)
        if not (self.options.raw or self.spec.companion):
            return with_isolation(entry, identify(entry, stored=stored))
        found = with_isolation(entry, identify(entry, False, stored))
        return as_described(found, stored, self.spec, self.options.raw)

    def _table_of_files(self, listing: Listing) -> tuple[Table, FileFormat]:
        if listing.format:
            from viewer.dataset.tables.sample_files import SampleTable

            samples = SampleTable(self.number, self.spec, self._open_file, self.options.verify)
            return samples, samples.format
        from viewer.dataset.tables.media_files import LOOSE_FILES, MediaTable

        media = MediaTable(self.number, self.spec, self._open_file)
        self.schema = media.schema()
        return media, LOOSE_FILES

    def _table_of(self, identities: list[Identity]) -> Table:
        spec, plugin = self.spec, identities[0].format
        if isinstance(plugin, ArrayFormat) or spec.names:
            from viewer.dataset.tables.arrays.array_table import ArrayTable
            from viewer.dataset.tables.arrays.listed_table import ListedTable

            arrays = ArrayTable(
                self.number, identities, spec.names, spec.whole, self.size, self.options.verify
            )
            part = arrays.parts[0]
            if records := part.file.records:
                listed = ListedTable(self.number, part, records, self.size, self.options.verify)
                self.schema = listed.schema()
                return listed
            self.schema = arrays.schema()
            return arrays
        if identities[0].text_mode and not isinstance(plugin, Restorer):
            return Table([RETURNS_ADDED])  # without checksums, a shifted record would pass
        if isinstance(plugin, TableFormat):
            from viewer.dataset.tables.group_table import GroupTable

            groups = GroupTable(self.number, spec, identities[0], self.options.verify)
            return groups.open_ended() if spec.open_ended else groups
        if not isinstance(plugin, Container):
            findings = identities[0].findings
            empty = all(one.kind == "empty" for one in findings)  # else its rows are unknown
            return Table(findings + self._against_declared(0, 0) if empty else findings)
        entry, options = spec.entries[0], self.options
        if isinstance(source := identities[0].source, InflatedSource):
            source.stop = spec.inflated_stop
        sidecar = find_index(plugin, entry.path, self._folders)
        table = RecordTable(self.number, entry, identities[0], plugin, options.verify, sidecar)
        table.open_ended = spec.open_ended
        table.expected = self._against_declared
        table.payload = options.payload_plugin() or table.detect_payload()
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
