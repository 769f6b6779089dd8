"""Numbers that are sound: those with a sample rate."""

from collections.abc import Mapping
from dataclasses import replace

from viewer.content.arrays.memory import numbers_of
from viewer.content.model import ARRAY, AUDIO, Content
from viewer.core.errors import DecodeError, UnsupportedError
from viewer.core.values import Value
from viewer.dataset.roles import Role, role_of

MOST_CHANNELS, HIGHEST_RATE = 8, 10**9
_FEWEST_SAMPLES = 101


def may_be_waveform(content: Content) -> bool:
    """Real numbers along one long axis, with the channels before or after it."""
    array = content.array
    if content.kind not in (ARRAY, AUDIO) or array is None or array.dtype.kind not in "iuf":
        return False
    length = max(array.shape, default=0)
    fits = array.ndim <= 2 and _FEWEST_SAMPLES <= length <= array.size <= length * MOST_CHANNELS
    return fits and content.item().lengths is None


def with_rate(
    content: Content, name: str, siblings: Mapping[str, Value], chosen: float | None
) -> Content:
    """The user's choice goes before features.json, and that before a feature beside it."""
    named = content.kind == ARRAY and not content.stepped and Role.SOUND in role_of(name)
    if not (chosen or named) or not may_be_waveform(content):
        return content
    if not (rate := chosen or _sibling_rate(name, siblings)):
        return content
    item = replace(content.item(), rate=rate)
    return replace(content, kind=AUDIO, loader=lambda *_: item, _last=None)


def _sibling_rate(name: str, siblings: Mapping[str, Value]) -> float | None:
    """Of several, the one that is named after the waveform, or else lies in its group."""
    rates = [one for one in siblings if Role.SAMPLE_RATE in role_of(one)]
    if not rates:
        return None
    group = name.rpartition("/")[0]
    own = max(rates, key=lambda one: (one.startswith(name), one.rpartition("/")[0] == group))
    try:
        rate = numbers_of(siblings[own])
    except (DecodeError, UnsupportedError):
        return None
    if rate is None or rate.size != 1 or not 1 <= rate.item() < HIGHEST_RATE:
        return None
    return float(rate.item())
