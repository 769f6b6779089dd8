"""Which features to compare and to count, going by a dataset's first records."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from viewer.content.arrays.slicing import is_picture
from viewer.content.detect.default_feature import telling_rank
from viewer.content.interpreter import Interpreter
from viewer.core.errors import UsageError
from viewer.dataset.columns import flatten
from viewer.dataset.dataset import ShardSet
from viewer.dataset.discovery.file_names import MEDIA
from viewer.dataset.record import StoredRecord
from viewer.dataset.roles import Role, label_twin, role_of, split_twins
from viewer.table.functions.derived import call_name
from viewer.table.functions.digests import digest_name
from viewer.table.functions.pictures import sketch_name
from viewer.table.sql_columns import family

_SAMPLED = 8
_MOST_FEATURES = 200


@dataclass(frozen=True, slots=True)
class Compared:
    """`features` are compared, or with none the whole record. `picture` goes by its looks.

    With `apart`, each feature is the array of a split, and its rows are compared with them all.
    """

    features: tuple[str, ...] = ()
    picture: str | None = None
    passed_over: tuple[str, ...] = ()  # other pictures, where nobody said which to compare
    apart: bool = False

    @property
    def sides(self) -> list["Compared"]:
        """What a record brings to the comparison, each by itself."""
        if not self.apart:
            return [self]
        return [Compared((name,), self.picture and name) for name in self.features]

    @property
    def text(self) -> str:
        return " and ".join(self.features) or "the whole record"

    @property
    def digest(self) -> str:
        return digest_name(self.features)

    @property
    def rest(self) -> str | None:
        """The digest of what must be equal beside the picture."""
        others = [name for name in self.features if name != self.picture]
        return digest_name(others) if self.picture and others else None

    @property
    def looks(self) -> tuple[str, ...]:
        """The columns of hashes and of sketches."""
        picture = self.picture
        return (call_name("image_hash", picture), sketch_name(picture)) if picture else ()

    @property
    def columns(self) -> frozenset[str]:
        names = (name for one in self.sides for name in (one.digest, one.rest, *one.looks))
        return frozenset(filter(None, names))


class FirstRecords:
    def __init__(self, dataset: ShardSet) -> None:
        self._interpreter, self._records = Interpreter(dataset), list[StoredRecord]()
        self._arrays = self._loose = False
        for _, block in dataset.blocks():
            rows = block.intact_of(np.arange(block.count))[:_SAMPLED]
            if records := list(map(block.record, rows.tolist())):
                self._records = records
                self._arrays = bool(dataset.shards[block.shard].table.parts)
                spec = dataset.shards[block.shard].spec
                self._loose = bool(spec.listing) and not spec.whole
                break
        self._names = sorted({name for record in self._records for name in record})

    def subject(self, features: Sequence[str], near: bool) -> Compared:
        """By default the main picture if there is one, else the whole record."""
        picture, *others = self._pictures(features or self._names[:_MOST_FEATURES]) or [None]
        compared = tuple(dict.fromkeys(features)) or ((picture,) if picture else ())
        if self._loose and not compared:  # whole records differ in their paths
            compared = tuple(name for name in self._names if name in MEDIA.values())[:1]
        twins = [name for name in self._names if picture and family(name) == family(picture)]
        if near and twins and twins[0] != picture:
            raise UsageError(f"The names {twins[0]!r} and {picture!r} are too alike to tell apart.")
        passed_over = [] if features else [n for n in others if n and Role.MASK not in role_of(n)]
        apart = self.twins(compared[0]) if compared else self._split_inputs()
        if features:
            apart = tuple(name for name in apart if name in features)
        if len(apart) < 2 or not set(compared) <= set(apart):
            return Compared(compared, picture if near else None, tuple(passed_over))
        passed_over = [name for name in passed_over if name not in apart]
        return Compared(apart, apart[0] if near and picture else None, tuple(passed_over), True)

    def twins(self, name: str) -> tuple[str, ...]:
        """Only among arrays: there the rows of one record have nothing to do with each other."""
        return split_twins(name, self._names[:_MOST_FEATURES]) if self._arrays else ()

    def _split_inputs(self) -> tuple[str, ...]:
        """Of the arrays that each split has, those with the widest rows. Lone values repeat."""
        names = [name for name in self._names[:_MOST_FEATURES] if self.twins(name)]
        values = self._records[0].readable(names)[0] if names else {}
        widths = {name: len(flatten(value)) for name, value in values.items()}
        wide = [name for name in widths if widths[name] > 1 and Role.LABEL not in role_of(name)]
        return self.twins(max(wide, key=widths.__getitem__)) if wide else ()

    def _pictures(self, names: Sequence[str]) -> list[str | None]:
        """The main one first."""
        votes: Counter[str] = Counter()
        for reading in map(self._interpreter.reading, self._records):
            pictures = [name for name in names if is_picture(reading.content(name))]
            ranks = {name: telling_rank(name, reading.content(name)) for name in pictures}
            votes.update(dict.fromkeys(pictures, 0))
            votes.update(sorted(ranks, key=lambda name: -ranks[name])[:1])
        return [name for name, _ in votes.most_common()]

    def label(self, picture: str | None) -> str | None:
        """The feature that holds classes: whole numbers or short text, one a record if possible."""
        twin, names = label_twin(picture or ""), []
        for name in self._names:
            role = role_of(name)
            if name != picture and (name.lower() == twin or role & (Role.LABEL | Role.CLASS_NAME)):
                values = [v for one in self._records for v in one.readable([name])[0].values()]
                if values and all(map(_holds_classes, values)) and not all(map(_is_hot, values)):
                    several = any(len(flatten(value)) > 1 for value in values)
                    names.append((name.lower() != twin, several, Role.CLASS_NAME not in role, name))
        return min(names)[-1] if names else None


def _holds_classes(value: object) -> bool:
    if isinstance(value, list):
        return all(len(one) <= 200 for one in value)
    if not isinstance(value, np.ndarray) or value.ndim > 1:
        return False
    whole = value.dtype.kind == "f" and bool((value == np.floor(value)).all())
    return whole or value.dtype.kind in "biuSU"


def _is_hot(value: object) -> bool:
    """A flag for each class, whose values 0 and 1 are no classes."""
    return isinstance(value, np.ndarray) and value.size > 2 and set(value.tolist()) <= {0, 1}
