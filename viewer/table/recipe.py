"""Which columns a pass makes, and from what."""

from collections.abc import Iterable
from functools import cached_property, lru_cache

from viewer.core.limits import MAX_FEATURES
from viewer.dataset.dataset import ShardSet
from viewer.table.provider import Provider, providers_for
from viewer.table.sql_columns import family

family_of = lru_cache(2 * MAX_FEATURES)(family)
WORKER_SECONDS = 2  # less is done before they have started


class Recipe:
    """The columns of some `families`, or with None of all stored features and the `added` ones.

    `met` are the stored features seen so far, wanted or not. They put added columns of the same
    family among the `shadowed`.
    """

    def __init__(
        self,
        dataset: ShardSet,
        families: frozenset[str] | None,
        added: Iterable[str] = (),
        stored_only: bool = False,
    ) -> None:
        self.dataset, self.families = dataset, families
        self.named = frozenset(added).union(families or ())
        self.met: dict[str, None] = {}
        self.shadowed: set[str] = set()
        self._providers = [] if stored_only else providers_for(dataset, self.named)
        self._offered = {name for one in self._providers for name in one.names}

    def meet(self, features: Iterable[str]) -> None:
        for name in features:
            if name not in self.met:
                if len(self.met) < MAX_FEATURES:
                    self.met[name] = None
                if self._offered and family_of(name) in self._offered:
                    self.shadowed.add(family_of(name))

    def shows(self, feature: str) -> bool:
        return self.families is None or family_of(feature) in self.named

    def shows_added(self, name: str) -> bool:
        return family_of(name) in self.named and family_of(name) not in self.shadowed

    @property
    def providers(self) -> list[Provider]:
        """Those that still serve a named column, in the order in which they must run."""
        needed, serving = set(self.named), list[Provider]()
        for provider in reversed(self._providers):
            if provider.names & needed - self.shadowed:
                needed |= provider.needs
                serving.insert(0, provider)
        return serving

    @cached_property
    def _expected_rows(self) -> float:
        return self.dataset.rows / max(self.dataset.progress, 1e-9)

    def _from_file_alone(self, running: list[Provider]) -> list[Provider]:
        added = self._offered - self.shadowed
        return [one for one in running if one.row_seconds and not one.needs & added]

    def portable(self, running: list[Provider]) -> list[Provider]:
        """Those that can run on another machine."""
        return [one for one in self._from_file_alone(running) if not one.needs_client]

    def for_workers(self, running: list[Provider]) -> list[Provider]:
        """Those that work from the file alone, if they have enough to do."""
        costly = self._from_file_alone(running)
        seconds = sum(one.row_seconds for one in costly)
        return costly if seconds and seconds * self._expected_rows > WORKER_SECONDS else []

    def version_of(self, provider: Provider) -> str | None:
        """Its own and those of the providers that it needs. None if it may not be saved."""
        before = self._providers[: self._providers.index(provider)]
        needed = [one for one in before if one.names & provider.needs - self.shadowed]
        versions = [provider.version, *map(self.version_of, needed)]
        return None if None in versions else repr([type(provider).__name__, *versions])
