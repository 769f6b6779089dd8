"""Which of the fields inside a value are wanted. A path joins names with slashes."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

from viewer.core.limits import MAX_INNER_FIELDS, MAX_OBJECT_KEYS
from viewer.core.values import Integers

_FEW_KEYS = 32
_RARE = 0.1  # the share of the objects that have a key, on average
_INNER_DOCUMENTS = 2  # JSON in an Example in a feature


def holders_of(name: str) -> Iterator[str]:
    """The names of the features that a field may lie in, shortest first."""
    return (name[:place] for place, letter in enumerate(name) if letter == "/" and place)


class Named:
    """Some fields, whose names are compared after `fold`. `met` has the paths seen beside them."""

    def __init__(self, names: Iterable[str], fold: Callable[[str], str] = str) -> None:
        self._names, self._fold = frozenset(names), fold
        self._holders = {holder for name in self._names for holder in holders_of(name)}
        self.met: dict[str, None] = {}
        self.unparsed: dict[str, Integers] = {}  # the latest rows whose value is no document

    def gives(self, path: str) -> bool:
        if len(self.met) < MAX_INNER_FIELDS:
            self.met[path] = None
        return self._fold(path) in self._names

    def enters(self, path: str) -> bool:
        return self._fold(path) in self._holders

    def opens(self, path: str, depth: int) -> bool:
        """Whether to decode the bytes of a field that lies in so many documents."""
        return self.enters(path)

    def keys(self, path: str, objects: list[dict[Any, Any]]) -> Iterable[Any]:
        """Those to look at, of the objects at a path."""
        return dict.fromkeys(chain.from_iterable(objects)) if self.enters(path) else ()

    def spells_out(self, path: str) -> bool:
        """Whether the objects at a path are wanted as JSON text."""
        return self._fold(path) in self._names


class Every(Named):
    """All fields, within limits. An object whose keys are ids stays `whole`, as one field."""

    def __init__(self) -> None:
        super().__init__(())
        self.whole: set[str] = set()
        self._keys: dict[str, Counter[Any]] = defaultdict(Counter)
        self._objects: Counter[str] = Counter()

    def gives(self, path: str) -> bool:
        super().gives(path)
        return path in self.met

    def enters(self, path: str) -> bool:
        return path in self.met

    def opens(self, path: str, depth: int) -> bool:
        return depth < _INNER_DOCUMENTS and path not in self.whole

    def keys(self, path: str, objects: list[dict[Any, Any]]) -> Iterable[Any]:
        if path in self.whole:
            return ()
        here, seen = Counter(chain.from_iterable(objects)), self._keys[path]
        seen.update(here)
        self._objects[path] += len(objects)
        rare = seen.total() < _RARE * len(seen) * self._objects[path]
        if len(seen) > MAX_OBJECT_KEYS or (len(seen) > _FEW_KEYS and rare):
            self.whole.add(path)
            del self._keys[path]
            return ()
        return here

    def spells_out(self, path: str) -> bool:
        return path in self.whole
