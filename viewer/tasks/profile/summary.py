"""The profile of a dataset, as plain data that can cross between processes."""

from dataclasses import dataclass, field
from typing import Any

from viewer.core.formatting import byte_size, counted
from viewer.tasks.profile.distributions import Distribution
from viewer.workers.events import Event


@dataclass(slots=True)
class FeatureProfile:
    """`figures` are the fields of `stats --json`. The first distribution is the most telling."""

    figures: dict[str, Any]
    distributions: list[Distribution] = field(default_factory=list)

    @property
    def lengths(self) -> str:
        return "–".join(
            dict.fromkeys(f"{self.figures[end]:,}" for end in ("min_count", "max_count"))
        )

    @property
    def images(self) -> str:
        """Such as "JPEG, PNG 32×32 to 640×480", or nothing."""
        images = self.figures.get("images")
        if not images:
            return ""
        ends = (f"{images[f'{end}_width']}×{images[f'{end}_height']}" for end in ("min", "max"))
        return f"{', '.join(images['formats'])} {' to '.join(dict.fromkeys(ends))}"

    @property
    def sizes(self) -> str:
        if "min_bytes" not in self.figures:
            return ""
        ends = (byte_size(self.figures[end]) for end in ("min_bytes", "max_bytes"))
        return " to ".join(dict.fromkeys(ends))


@dataclass(slots=True)
class Profile(Event):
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
