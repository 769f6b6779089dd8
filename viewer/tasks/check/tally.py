"""Counts the traits of a split's records, from which the rules tell what is odd."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from viewer.core.limits import MAX_FEATURES
from viewer.tasks.check.block_rows import Declared
from viewer.tasks.check.notes import Fault, Notes, Trait

RARE = 0.05
_MAX_TRAITS = 4 * MAX_FEATURES
Odd = Iterator[tuple[Trait, Fault]]


class Tally:
    """`numbers` gives each counted trait a small number, by which units are remembered."""

    def __init__(self, declared: Declared) -> None:
        self.declared = declared
        self.holders: Counter[str | None] = Counter()
        self.numbers: dict[Trait, int] = {}
        self._counts: dict[str, dict[str, Counter[str]]] = defaultdict(dict)

    def add(self, notes: Notes) -> None:
        for name, count in notes.holders.items():
            if name in self.holders or len(self.holders) <= MAX_FEATURES:
                self.holders[name] += count
        for trait, count in notes.traits.items():
            if trait in self.numbers or len(self.numbers) < _MAX_TRAITS:
                self.numbers.setdefault(trait, len(self.numbers))
                self.of(trait.aspect).setdefault(trait.feature, Counter())[trait.value] += count

    def of(self, aspect: str) -> dict[str, Counter[str]]:
        """For each feature, how often the aspect had each value."""
        return self._counts[aspect]

    def total(self, aspect: str, feature: str) -> int:
        return sum(self.of(aspect).get(feature, {}).values())
