"""The features that tell most about a record, for a page that shows them together."""

from heapq import nlargest

import numpy as np

from viewer.content.arrays.slicing import is_picture
from viewer.content.detect.default_feature import telling_rank
from viewer.content.detect.nested import holds_media
from viewer.content.model import AUDIO, JSON, MESSAGE, TEXT, Content
from viewer.content.record_content import Reading
from viewer.content.summaries import summarise
from viewer.core.errors import DecodeError, UnsupportedError
from viewer.dataset.discovery.file_names import natural_key
from viewer.dataset.roles import Role, role_of

MOST_CURVES = 16
_MOST = {"picture": 6, "text": 2, "curves": 3}  # in the order of the page
_CONSIDERED, _MOST_FACTS = 200, 6
_SENTENCE, _SHORT = 32, 40  # bytes
_CURVE_FROM, _LOOKED_AT = 8, 1 << 16  # values
_LEFT_OUT = Role.BOOKKEEPING | Role.ON_PICTURE | Role.PER_OBJECT


def telling_features(reading: Reading) -> list[str]:
    """Pictures, then text, then curves. It decodes no pixels."""
    ranks: dict[str, dict[str, float]] = {sort: {} for sort in _MOST}
    for name in _considered(reading):
        content = reading.content(name)
        if sort := "text" if name in reading.token_features else _sort_of(role_of(name), content):
            ranks[sort][name] = telling_rank(name, content)
    pictures, curves = ranks["picture"], ranks["curves"]
    # Masks are drawn over the pictures, and a reward says little beside what an agent does.
    ranks["picture"] = {
        k: v for k, v in pictures.items() if Role.MASK not in role_of(k)
    } or pictures
    ranks["curves"] = {k: v for k, v in curves.items() if Role.MOTION in role_of(k)} or curves
    page = []
    for sort, found in ranks.items():
        page += sorted(nlargest(_MOST[sort], found, key=found.__getitem__), key=natural_key)
    return page


def _considered(reading: Reading) -> list[str]:
    return reading.candidates(_CONSIDERED)


def _sort_of(role: Role, content: Content) -> str | None:
    if content.fault:
        return None
    if is_picture(content):
        return "picture"
    if content.kind == MESSAGE:
        return "picture" if content.strings and holds_media(content.strings[0]) else None
    if content.kind == AUDIO:
        return "curves"
    if role & (_LEFT_OUT | Role.ASIDE):
        return None
    if content.kind in (TEXT, JSON):
        long = max(map(len, content.strings[:8]), default=0) >= _SENTENCE
        return "text" if long or content.stepped or Role.PROSE in role else None
    return "curves" if _makes_curves(role, content) else None


def _makes_curves(role: Role, content: Content) -> bool:
    array = content.array
    if array is None or array.dtype.kind not in "iuf" or array.ndim not in (1, 2):
        return False
    if not array.size or array.size > array.shape[0] * MOST_CURVES:
        return False
    if not content.stepped:
        measured = array.dtype.kind == "f" and Role.LABEL not in role
        measured = measured and array.shape[0] >= _CURVE_FROM
        return measured and (array.size > _LOOKED_AT or bool(array[()].any()))
    if array.shape[0] < 2:
        return False
    # A discount of 1 at every step says nothing.
    return Role.MOTION in role or array.size > _LOOKED_AT or len(np.unique(array[()])) > 1


def facts_of(reading: Reading, shown: frozenset[str]) -> list[tuple[str, str]]:
    """The names and texts of a few short values, labels first."""
    facts = []
    for name in sorted(_considered(reading), key=lambda name: Role.LABEL not in role_of(name)):
        content = reading.content(name)
        if name in shown or role_of(name) & _LEFT_OUT:
            continue
        word = content.kind == TEXT and len(content.strings) == 1
        if (word and 0 < len(content.strings[0]) <= _SHORT) or (
            content.array is not None and content.array.size == 1
        ):
            try:
                facts.append((name, summarise(content, reading.labels(name)).text))
            except (DecodeError, UnsupportedError):
                continue  # its own pane says why
        if len(facts) == _MOST_FACTS:
            break
    return facts
