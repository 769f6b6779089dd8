"""One row of a dataset."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeVar

from viewer.core.errors import DecodeError, RecordscopeError
from viewer.core.findings import Finding
from viewer.core.limits import ROW_BITS
from viewer.core.plugins import registry
from viewer.core.plugins.contracts import Payload
from viewer.core.values import Value

T = TypeVar("T")
_ROW_MASK = (1 << ROW_BITS) - 1


def key_of(shard: int, row: int) -> int:
    """(shard, row) as one integer. Keys sort in file order and fit an int64."""
    return shard << ROW_BITS | row


def split_key(key: int) -> tuple[int, int]:
    return key >> ROW_BITS, key & _ROW_MASK


class StoredRecord(Mapping[str, Value]):
    """Features by name, decoded when asked for; one that does not decode raises DecodeError.

    `findings` are those of its frame. If the payload does not decode at all, `error` says why
    and the only feature is `payload`, unless the frame is damaged and some features are whole.
    Rows of arrays have no payload and no offset.
    """

    keeps_nesting = False  # its steps are mere lists of lists, and no sequences beside its features
    named_by: Sequence[str] = ()  # features that say where it lies, which a copy does not share

    def __init__(
        self,
        key: int,
        offset: int | None,
        size: int,
        findings: Sequence[Finding],
        payload: bytes | None = None,
        decoder: Payload | None = None,
        features: Mapping[str, Value] | None = None,
    ) -> None:
        self.key, self.offset, self.size = key, offset, size
        self.findings, self.payload, self.decoder = findings, payload, decoder
        self._features = features
        self._error: str | None = None

    @property
    def shard(self) -> int:
        return split_key(self.key)[0]

    @property
    def row(self) -> int:
        return split_key(self.key)[1]

    @property
    def intact(self) -> bool:
        return not self.findings

    @property
    def status(self) -> str:
        return "ok" if self.intact else "damaged"

    @property
    def error(self) -> str | None:
        self._decoded()
        return self._error

    def _decoded(self) -> Mapping[str, Value]:
        if self._features is None:
            payload, decoder = self.payload or b"", self.decoder
            if not payload and not self.intact:
                self._features = {}
            elif decoder is None:
                self._features = {"payload": [payload]}
            else:
                try:
                    self._features = self._guarded(lambda: decoder.decode(payload))
                except DecodeError as error:
                    salvaged = None if self.intact else error.salvaged
                    self._error, self._features = str(error), salvaged or {"payload": [payload]}
        return self._features

    def _guarded(self, decode: Callable[[], T]) -> T:
        try:
            return decode()
        except RecordscopeError:
            raise
        except Exception as error:
            if self.decoder is None:
                raise
            raise DecodeError(registry.note_failure(self.decoder, error)) from error

    def __getitem__(self, name: str) -> Value:
        features = self._decoded()
        if name not in features:
            raise KeyError(name)
        return self._guarded(lambda: features[name])

    def __contains__(self, name: object) -> bool:
        return name in self._decoded()

    def __iter__(self) -> Iterator[str]:
        return iter(self._decoded())

    def __len__(self) -> int:
        return len(self._decoded())

    def __bool__(self) -> bool:
        return True  # a record without features is still a record

    def readable(
        self, names: Sequence[str] | None = None
    ) -> tuple[dict[str, Value], dict[str, str]]:
        """The features that decode, of all or of those named, and the reasons of the others."""
        values, reasons = {}, {}
        for name in self if names is None else names:
            try:
                if name in self:
                    values[name] = self[name]
            except DecodeError as error:
                reasons[name] = str(error)
        return values, reasons
