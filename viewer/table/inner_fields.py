"""Columns such as "json/score": the fields inside a feature's bytes."""

import hashlib
from collections.abc import Iterable

from viewer.content.fields.inner import inner_columns
from viewer.content.fields.selection import Named, holders_of
from viewer.core.formatting import printable
from viewer.core.values import Column
from viewer.dataset.columns import Columns
from viewer.dataset.dataset import ShardSet
from viewer.dataset.options import Options
from viewer.dataset.row_set import Pick
from viewer.table.chunks import Chunk
from viewer.table.provider import Provider
from viewer.table.saved.columns import marked
from viewer.table.sql_columns import family, quoted

_VERSION = 1
_UNPARSED = "unparsed({})"


def version_for(options: Options) -> str:
    return hashlib.sha256(ascii((_VERSION, options.feature_settings)).encode()).hexdigest()[:32]


class InnerFields(Provider):
    typed = False
    one_number_type = needs_stored = may_be_large = True

    def __init__(self, options: Options, names: frozenset[str]) -> None:
        self.version = version_for(options)
        self.needs = frozenset(holder for name in names for holder in holders_of(name))
        # Columns that mark the rows which do not parse are saved with the fields.
        self.names = names | {_UNPARSED.format(holder) for holder in self.needs}
        self._options, self._wanted = options, Named(names, family)
        self._fields, self._unparsed = names, set[str]()

    def columns(self, chunk: Chunk, pick: Pick | None) -> Columns:
        found: dict[str, list[Column]] = {}
        decoders = self._options.feature_payloads()
        for name in sorted(chunk.features, key=len, reverse=True):
            if family(name) in self.needs:
                found |= inner_columns(name, chunk.features[name], self._wanted, decoders)
        unparsed, self._wanted.unparsed = self._wanted.unparsed, {}
        return found | {_UNPARSED.format(name): [marked(unparsed[name])] for name in unparsed}

    def observe(self, given: Iterable[str]) -> None:
        before, after = _UNPARSED.split("{}")
        marks = (name for name in given if family(name) not in self._fields)
        self._unparsed.update(name.removeprefix(before).removesuffix(after) for name in marks)

    def notes(self) -> list[str]:
        return [
            f"Some values of {quoted(printable(name))} are not whole JSON or msgpack, so their "
            "fields are NULL."
            for name in sorted(self._unparsed)
        ]

    def nearby(self) -> Iterable[str]:
        return self._wanted.met


def providers(dataset: ShardSet, names: frozenset[str]) -> list[Provider]:
    return [InnerFields(dataset.options, names)]
