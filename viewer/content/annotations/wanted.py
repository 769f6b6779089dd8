"""The classes that the user is looking for. Boxes of other classes are dimmed."""

import re
from dataclasses import dataclass

_TEXT = r"'((?:[^']|'')*)'"
_HOLDS = re.compile(
    rf"""list_contains\(\s*(?:"((?:[^"]|"")+)"|([a-z]\w*))\s*,\s*(?:{_TEXT}|(-?[\d]+(?:\.\d+)?))\s*\)""",
    re.IGNORECASE,
)
_NEGATION = re.compile(r"\b(not|false)\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class WantedClasses:
    """`name` is a class as it is written on a box. `values` are stored ones, by feature."""

    name: str | None = None
    values: tuple[tuple[str, float | bytes], ...] = ()

    def of_feature(self, feature: str) -> set[float | bytes]:
        return {value for name, value in self.values if name == feature.lower()}


def wanted_by(condition: str, name: str | None) -> WantedClasses:
    """A condition asks for a class with `list_contains`, as a bar of the profile does."""
    if _NEGATION.search(_HOLDS.sub("", condition)):
        return WantedClasses(name)
    values = (
        (
            (quoted.replace('""', '"') or bare).lower(),
            float(number) if number else text.replace("''", "'").encode(errors="replace"),
        )
        for quoted, bare, text, number in _HOLDS.findall(condition)
    )
    return WantedClasses(name, tuple(values))
