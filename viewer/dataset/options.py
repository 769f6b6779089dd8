"""How a dataset is opened, as plain data that can be sent to another process."""

from dataclasses import dataclass, field

from viewer.core.plugins import registry
from viewer.core.plugins.contracts import Payload
from viewer.core.plugins.headerless import RawLayout
from viewer.core.plugins.table_contract import Partition
from viewer.storage.paths import Entry

Settings = tuple[tuple[str, str | bytes], ...]
PROTOBUF = "protobuf"  # the plugin that takes a schema


@dataclass(frozen=True, slots=True)
class Join:
    """A local table whose columns the records gain. `on` is its key, or COLUMN=FEATURE."""

    path: str
    on: str | None = None


@dataclass(frozen=True, slots=True)
class TokenChoice:
    """A tokenizer's file or hub name, and the features `picked` for it, if any were.

    Its local `path`, and the `features` that are read with it, are found on opening.
    """

    source: str
    picked: tuple[str, ...] = ()
    path: str = ""
    features: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Options:
    verify: bool = True
    payload: str | None = None  # overrides detection
    stack: bool = False  # the rows of several array files follow each other
    payload_settings: Settings = ()  # for the plugin named `payload`
    per_file: bool = False  # each array file is one record
    feature_settings: tuple[tuple[str, Settings], ...] = ()  # for PROTOBUF, by feature
    joins: tuple[Join, ...] = ()
    marks: str | None = None  # the file that keeps them, in place of the user's data folder
    tokenizer: TokenChoice | None = None

    @property
    def token_features(self) -> tuple[str, ...]:
        return self.tokenizer.features if self.tokenizer else ()

    raw: RawLayout | None = None  # how to read files without a header

    def same_rows_as(self, other: "Options") -> bool:
        return (self.stack, self.per_file, self.raw) == (other.stack, other.per_file, other.raw)

    def feature_payloads(self) -> dict[str, Payload]:
        """What reads the bytes of a feature, where the user gave a schema."""
        given = self.feature_settings
        return {name: registry.configured_payload(PROTOBUF, settings) for name, settings in given}

    def payload_plugin(self) -> Payload | None:
        if not self.payload:
            return None
        return registry.configured_payload(self.payload, self.payload_settings)


@dataclass(frozen=True, slots=True)
class Listing:
    """Files below one folder, in order. Packed, since it goes to workers with each work unit."""

    names: str  # parted by NUL, as `versions` are
    sizes: bytes  # int64
    versions: str
    machine: str  # empty for remote files
    shown_as: str  # the folder, from the one that was opened
    format: str  # the plugin of array files; empty for pictures, sounds and videos
    mixes_splits: bool = False  # its names share little, so each gives its file a split


@dataclass(frozen=True, slots=True)
class ShardSpec:
    """One file, or a few single-array files that stand side by side under `names`.

    Or the folder of a `listing`, whose entry has the size of all its files and a version of them.
    """

    entries: tuple[Entry, ...]
    split: str
    names: tuple[str, ...] = ()
    whole: bool = False  # an array file is one record
    companion: Entry | None = None  # describes a file that has no header
    open_ended: bool = False  # it stops before what is being written, so its end is no damage
    inflated_stop: int | None = None  # where, if the entry is compressed and so cannot say
    partition: Partition = ()
    listing: Listing | None = field(default=None, compare=False, repr=False)
