"""The features that came, went, or changed their type or distribution."""

from dataclasses import dataclass, field, replace

import numpy as np

from viewer.tasks.profile.distributions import Distribution, number_text
from viewer.tasks.profile.summary import FeatureProfile, Profile

_LEAST_SHIFT = 0.05  # the share of values that would have to move to another bar
_DEVIATIONS = 4  # of chi-squared above what chance gives


@dataclass(frozen=True, slots=True)
class FeatureChange:
    """`change` is added, removed, type or distribution. `bars` are labels with both counts."""

    name: str
    change: str
    a: str | None
    b: str | None
    bars: list[tuple[str, int, int]] = field(default_factory=list)

    @property
    def text(self) -> str:
        if self.change in ("added", "removed"):
            return f"{self.change} ({self.a or self.b})"
        return f"{self.change}: {self.a} → {self.b}"


def of_unchanged_type(a: Profile, b: Profile) -> Profile:
    """The part of A in whose bars B can be counted."""
    kept = {n: one for n, one in a.features.items() if _type_of(one) == _type_of(b.features.get(n))}
    return replace(a, features=kept)


def feature_changes(a: Profile, b: Profile, b_like_a: Profile) -> list[FeatureChange]:
    changes = []
    for name in sorted(a.features.keys() | b.features.keys()):
        first, second = a.features.get(name), b.features.get(name)
        kinds = _type_of(first), _type_of(second)
        if first is None or second is None:
            changes.append(FeatureChange(name, "removed" if first else "added", *kinds))
        elif kinds[0] != kinds[1]:
            changes.append(FeatureChange(name, "type", *kinds))
        else:
            shares = [
                (one.figures["present"], whole.records - whole.damaged - one.figures["present"])
                for one, whole in ((first, a), (second, b))
            ]
            presence = list(zip(("present", "missing"), *shares, strict=True))
            recounted = zip(first.distributions, b_like_a.features[name].distributions, strict=True)
            charts = [(one.title, _bars(one, other, first, second)) for one, other in recounted]
            for title, bars in [*charts, ("Presence", presence)]:
                if _shifted(bars):
                    sides = _contrast(title, bars, first, second)
                    changes.append(FeatureChange(name, "distribution", *sides, bars))
                    break
    return changes


def _type_of(feature: FeatureProfile | None) -> str | None:
    if feature is None:
        return None
    return (
        f"list of {feature.figures['type']}"
        if feature.figures["max_count"] > 1
        else feature.figures["type"]
    )


def _bars(
    one: Distribution, other: Distribution, first: FeatureProfile, second: FeatureProfile
) -> list[tuple[str, int, int]]:
    """A's bars, and one for the values that fall in none of them."""
    figures = first.figures, second.figures
    # Numbers have a histogram too, and of a list's commonest texts the total is not known.
    partial = one.title.startswith("Commonest") and _type_of(first) != "text"
    if partial or not (one.exact and other.exact):
        return []
    bars = [(bar.label, bar.count, n) for bar, n in zip(one.bars(), other.counts, strict=True)]
    own = (sum(d.counts) for d in second.distributions if d.title == one.title)
    totals = [sum(one.counts), next(own, 0)]
    for side, known in enumerate(figures):
        if one.title == "Not finite":
            totals[side] = known["present"] * known["max_count"]
        else:
            left_out = known["nonfinite"] * (one.title == "Values")
            totals[side] = max(totals[side], known["present"] - left_out)
    rest = max(totals[0] - sum(one.counts), 0), max(totals[1] - sum(other.counts), 0)
    return [*bars, ("other", *rest)] if any(rest) else bars


def _shifted(bars: list[tuple[str, int, int]]) -> bool:
    """Whether the shares differ by enough to matter, and by more than chance would make them."""
    counts = np.array([bar[1:] for bar in bars if any(bar[1:])], float).reshape(-1, 2)
    totals, freedom = counts.sum(axis=0), len(counts) - 1
    if freedom < 1 or not totals.all():
        return False
    expected = np.outer(counts.sum(axis=1), totals) / totals.sum()
    chi_squared = ((counts - expected) ** 2 / expected).sum()
    shift = np.abs(np.diff(counts / totals)).sum() / 2
    unlikely = chi_squared > freedom + 4 + _DEVIATIONS * (2 * freedom) ** 0.5
    return bool(shift >= _LEAST_SHIFT and unlikely)


def _contrast(
    title: str, bars: list[tuple[str, int, int]], first: FeatureProfile, second: FeatureProfile
) -> tuple[str, str]:
    """In a few words for each side: the means of measurements, or the bar that moved most."""
    figures = first.figures, second.figures
    if title == "Values" and "float" in figures[0]["type"]:
        a, b = (
            f"mean {number_text(one['mean'], 4)} ({number_text(one['min'], 4)} to "
            f"{number_text(one['max'], 4)})"
            for one in figures
        )
        return a, b
    total_a, total_b = sum(bar[1] for bar in bars), sum(bar[2] for bar in bars)
    label, in_a, in_b = max(bars, key=lambda bar: abs(bar[1] / total_a - bar[2] / total_b))
    subject = "" if title in ("Values", "Presence") else f"{title.lower()} "
    return f"{subject}{label} in {in_a / total_a:.0%}", f"{subject}{label} in {in_b / total_b:.0%}"
