"""The contract for columns that a file does not store, and the list of those who give them."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from importlib import import_module

from viewer.dataset.columns import Columns
from viewer.dataset.dataset import ShardSet
from viewer.dataset.row_set import Pick
from viewer.dataset.schema import Schema
from viewer.table.chunks import Chunk


class Provider(ABC):
    """Adds columns to the table `records`, which then filter, sort, profile and export as features.

    Names here are families (see `family`). A stored feature of the same family wins.
    """

    names: frozenset[str]
    """The columns that it gives."""
    needs: frozenset[str] = frozenset()
    """The columns that it works from: stored features, or those of other providers."""
    needs_stored = False
    """Whether only stored features can meet its needs."""
    may_be_large = False
    """Whether a column is saved only if it proves small, as a stored feature is."""
    reads_records = False
    """Whether it needs whole records, and so a `pick`."""
    version: str | None = None
    """All that its values depend on, besides the shard. With None they are never saved."""
    typed = True
    """Whether `schema` is final. If not, the values widen it, as they do for a stored feature."""
    one_number_type = False
    """Whether int64 and float64 values together make a DOUBLE, and no column of mixed types."""
    row_seconds = 0.0
    """About what a row costs. With much to do it runs in workers, so it must then pickle."""
    needs_client = False
    """Whether it uses a file beside the dataset's own, which a cluster's worker may lack."""

    def schema(self) -> Schema:
        """What is known of its columns before a record is read."""
        return Schema()

    @abstractmethod
    def columns(self, chunk: Chunk, pick: Pick | None) -> Columns:
        """For some rows of one shard, counted from the chunk's start. A row not listed is NULL."""

    def observe(self, given: Iterable[str]) -> None:  # noqa: B027
        """Told which of its columns some rows have, whether they were made or found saved."""

    def nearby(self) -> Iterable[str]:
        """Other columns that it could give, to suggest for a misspelt name."""
        return ()

    def lacking(self, known: Iterable[str]) -> str | None:
        """A feature that the query is wrong to name, given the SQL names of all that there are."""
        return None

    def notes(self) -> list[str]:
        """What a user should be told of its columns, after a pass."""
        return []


Claim = Callable[[ShardSet, str], object]
_CALL = r"(?s)\w+\(.*\)"

# Which names a module may give. It is imported only for those, and then asked for its
# `providers(dataset, names)`.
_MODULES: dict[str, Claim] = {
    "viewer.table.problems": lambda _, name: name == "_problems",
    "viewer.table.joined.columns": lambda dataset, _: dataset.options.joins,
    "viewer.table.marks.columns": lambda _, name: name in ("_tags", "_note", "_edited"),
    "viewer.table.inner_fields": lambda _, name: "/" in name and not re.fullmatch(_CALL, name),
    "viewer.table.functions.derived": lambda _, name: re.fullmatch(_CALL, name),
}


def providers_for(dataset: ShardSet, names: Iterable[str]) -> list[Provider]:
    """Those of these names and of what they need, each after the ones that it needs."""
    found: list[Provider] = []

    def ask(wanted: set[str]) -> None:
        for module, claims in _MODULES.items():
            if claimed := frozenset(name for name in wanted if claims(dataset, name)):
                for provider in import_module(module).providers(dataset, claimed):
                    given = {name for one in found for name in one.names}
                    if not provider.needs_stored:
                        ask(set(provider.needs) - given - provider.names)
                    if not provider.names <= given:
                        found.append(provider)

    ask(set(names))
    return found
