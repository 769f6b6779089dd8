"""How a dataset is opened, as plain data that can be sent to another process."""

from dataclasses import dataclass

from viewer.storage.paths import Entry


@dataclass(frozen=True, slots=True)
class Options:
    verify: bool = True
    payload: str | None = None  # overrides detection
    stack: bool = False  # the rows of many NPY files follow each other


@dataclass(frozen=True, slots=True)
class ShardSpec:
    """One file, or a few single-array files that stand side by side under `names`."""

    entries: tuple[Entry, ...]
    split: str
    names: tuple[str, ...] = ()
    whole: bool = False  # a single-array file is one record
