"""Counts the traits of a split's records, to tell which are odd."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from viewer.core.limits import MAX_FEATURES
from viewer.tasks.check.inspect import Inspection
from viewer.tasks.check.notes import (
    CONTENT,
    FRACTIONS,
    IMAGE,
    MISSING,
    OTHER,
    PIXELS,
    PRESENCE,
    SCALE,
    TYPE,
    Notes,
    Trait,
    Wording,
)

_RARE = 0.05
_MAX_TRAITS = 4 * MAX_FEATURES
_FAILS_PARSERS = "A parser that expects it fails there: write the record again, or allow for it."


class Tally:
    def __init__(self) -> None:
        self._records = 0
        self._counts: Counter[Trait] = Counter()
        self._numbers: dict[Trait, int] = {}
        # For each unit, the traits that some of its records have, and those that all have.
        self._units: list[tuple[Inspection, NDArray[Any], NDArray[Any] | None]] = []

    def add(self, task: Inspection, notes: Notes) -> None:
        self._records += notes.records
        for trait, count in notes.traits.items():
            if trait in self._numbers or len(self._numbers) < _MAX_TRAITS:
                self._numbers.setdefault(trait, len(self._numbers))
                self._counts[trait] += count
        in_all = (trait for trait, count in notes.traits.items() if count == notes.records)
        some = self._numbered(notes.traits)
        self._units.append((task, some, self._numbered(in_all) if notes.records else None))

    def _numbered(self, traits: Iterable[Trait]) -> NDArray[Any]:
        return np.array([self._numbers[one] for one in traits if one in self._numbers], np.int32)

    def mostly_images(self, feature: str) -> bool:
        return self._commoner(feature, CONTENT, IMAGE, OTHER)

    def _commoner(self, feature: str, aspect: str, one: str, other: str) -> bool:
        return (
            self._counts[Trait(feature, aspect, one)] > self._counts[Trait(feature, aspect, other)]
        )

    def odd(self) -> Iterator[tuple[Inspection, dict[Trait, Wording]]]:
        """Each unit with odd rows, and what to say of them."""
        unusual, expected = dict(self._unusual()), dict(self._nearly_everywhere())
        for task, some, in_all in self._units if unusual or expected else ():
            had = set(some.tolist())
            odd = {trait: said for trait, said in unusual.items() if self._numbers[trait] in had}
            if in_all is not None:
                everywhere = set(in_all.tolist())
                for trait, said in expected.items():
                    if self._numbers[trait] not in everywhere:
                        odd[trait._replace(value=MISSING)] = said
            if odd:
                yield task, odd

    def _nearly_everywhere(self) -> Iterator[tuple[Trait, Wording]]:
        for trait, count in self._counts.items():
            if trait.aspect == PRESENCE and 0 < self._records - count < _RARE * self._records:
                message = (
                    f"{trait.feature} is missing, though {count:,} of {self._records:,} records "
                    f"have it: its writer left it out. {_FAILS_PARSERS}"
                )
                yield trait, ("schema", "warning", message, trait.feature)

    def _unusual(self) -> Iterator[tuple[Trait, Wording]]:
        types: dict[str, Counter[str]] = defaultdict(Counter)
        for trait, count in self._counts.items():
            name = trait.feature
            if trait.aspect == TYPE:
                types[name][trait.value] = count
            elif trait.value == OTHER and self.mostly_images(name):
                yield trait, ("image", "error", f"{name} mostly holds images, but here it is", name)
            elif trait.value == PIXELS and self._commoner(name, SCALE, FRACTIONS, PIXELS):
                message = (
                    f"{name} and its box are in pixels, but most records give fractions of the "
                    "image, so it lies far outside. Divide by the image's size."
                )
                yield trait, ("annotation", "error", message, name)
        for name, counts in types.items():
            usual, total = counts.most_common(1)[0][0], counts.total()
            for kind, count in counts.items():
                if kind != usual and count < _RARE * total:
                    message = (
                        f"{name} is {kind} here, but {usual} in {counts[usual]:,} of {total:,} "
                        f"records: its writer went by the value's own type. {_FAILS_PARSERS}"
                    )
                    yield Trait(name, TYPE, kind), ("schema", "warning", message, name)
