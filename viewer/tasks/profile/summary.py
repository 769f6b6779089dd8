"""The profile of a dataset, as plain data that can cross between processes."""

from dataclasses import dataclass, field
from typing import Any

from viewer.core.wording import byte_size, counted
from viewer.tasks.profile.distributions import Distribution


@dataclass(slots=True)
class FeatureProfile:
    """`figures` are the fields of `stats --json`. The first distribution is the most telling."""

    figures: dict[str, Any]
    distributions: list[Distribution] = field(default_factory=list)

    @property
    def lengths(self) -> str:
        return _span(self.figures["min_count"], self.figures["max_count"])

    @property
    def images(self) -> str:
        """Such as "JPEG, PNG 32–640×32–480", or nothing."""
        images = self.figures.get("images")
        if not images:
            return ""
        width, height = (_span(images[f"min_{n}"], images[f"max_{n}"]) for n in ("width", "height"))
        return f"{', '.join(images['formats'])} {width}×{height}"

    @property
    def sizes(self) -> str:
        if "min_bytes" not in self.figures:
            return ""
        ends = (byte_size(self.figures[end]) for end in ("min_bytes", "max_bytes"))
        return " to ".join(dict.fromkeys(ends))


def _span(low: int, high: int) -> str:
    return f"{low:,}" if low == high else f"{low:,}–{high:,}"


@dataclass(slots=True)
class Profile:
    """Unless it is `complete`, it covers only the first `records`."""

    records: int
    damaged: int
    undecoded: int
    complete: bool
    overflowed: bool
    features: dict[str, FeatureProfile]

    @property
    def coverage(self) -> str:
        records = counted(self.records, "record")
        text = f"All {records}" if self.complete else f"Only the first {records}"
        left_out = [f"{self.damaged:,} damaged"] * bool(self.damaged)
        left_out += [f"{self.undecoded:,} not decodable"] * bool(self.undecoded)
        return f"{text} ({', '.join(left_out)})" if left_out else text
