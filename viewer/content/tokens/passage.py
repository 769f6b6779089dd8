"""A window of a token array, as the stretches of text that a pane draws."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from viewer.content.record_content import Reading
from viewer.content.tokens.companions import Companions, companions_of
from viewer.content.tokens.tokenizer import IGNORED, Tokenizer
from viewer.core.cancel import check_cancelled
from viewer.core.values import Array, NumpyArray

PLAIN, SPECIAL, UNKNOWN, PADDING, SKIPPED, SEGMENT = range(6)
_READ_WHOLE = 1 << 20  # a longer row is a corpus, without padding or masks
_SEARCHED, _OVERLAP = 4096, 256  # tokens at a time, and the longest phrase


@dataclass(frozen=True, slots=True)
class TokenRun:
    """One token, the few that share a character, a folded run, or the title of a segment."""

    kind: int
    start: int
    ids: list[int]
    text: str
    trained: bool = True


@dataclass(frozen=True, slots=True)
class Passage:
    """`padding` counts over the whole row. `sources` are those of `Companions`."""

    stretches: list[TokenRun]
    padding: int
    sources: dict[str, str]


def read_passage(
    tokenizer: Tokenizer,
    reading: Reading,
    name: str,
    row: tuple[int, ...],
    window: range,
    folded: bool,
) -> Passage:
    """`row` indexes the leading axis of a feature that has rows of ids."""
    content = reading.content(name)
    array, lengths = content.array, content.item().lengths
    assert array is not None
    part = slice(window.start, window.stop)
    if array.ndim and array.shape[-1] > _READ_WHOLE:
        ids, beside, part = array[(*row, part)], Companions(), slice(None)
        padding = np.isin(ids, [] if tokenizer.pad is None else [tokenizer.pad])
    else:
        ids = array[row].reshape(-1)
        beside = companions_of(reading, name, row, ids, tokenizer)
        padding = tokenizer.padding(ids) if beside.padding is None else beside.padding
        if lengths is not None and row:
            ids, padding = ids[: lengths[row]], padding[: lengths[row]]
    shown = ids[part]
    kinds = np.array([_kind_of(tokenizer, one) for one in shown.tolist()], int)
    kinds[padding[part]] = PADDING
    trained = np.ones(len(shown), bool) if beside.trained is None else beside.trained[part]
    segments = None if beside.segments is None else beside.segments[part]
    stretches = _stretches(tokenizer, shown, window.start, kinds, trained, segments, folded)
    return Passage(list(stretches), int(padding.sum()), beside.sources)


def _kind_of(tokenizer: Tokenizer, number: int) -> int:
    if number not in tokenizer.pieces:
        return SKIPPED if number == IGNORED else UNKNOWN
    return SPECIAL if number in tokenizer.special else PLAIN


def _stretches(
    tokenizer: Tokenizer,
    ids: NumpyArray,
    first: int,
    kinds: NumpyArray,
    trained: NumpyArray,
    segments: NumpyArray | None,
    folded: bool,
) -> Iterator[TokenRun]:
    changes, segment = kinds[1:] != kinds[:-1], None
    if segments is not None:
        changes |= (segments[1:] != segments[:-1])[: len(changes)] & (kinds[1:] != PADDING)
    borders = [0, *(np.flatnonzero(changes) + 1).tolist(), len(ids)] if len(ids) else []
    for at, stop in pairwise(borders):
        kind, run = int(kinds[at]), ids[at:stop].tolist()
        if segments is not None and kind != PADDING and segments[at] != segment:
            segment = segments[at]
            yield TokenRun(SEGMENT, first + at, [], f"Segment {segment}")
        if kind == PLAIN:
            for count, text in tokenizer.groups(run):
                group = ids[at : at + count].tolist()
                yield TokenRun(kind, first + at, group, text, bool(trained[at : at + count].any()))
                at += count
        elif kind == SKIPPED or (kind == PADDING and folded):
            word = "padding" if kind == PADDING else "ignored"
            yield TokenRun(kind, first + at, run, f"{word} × {len(run):,}")
        else:
            for place, one in enumerate(run, at):
                yield TokenRun(
                    kind, first + place, [one], tokenizer.name(one), bool(trained[place])
                )


def find_phrase(
    tokenizer: Tokenizer, array: Array, row: tuple[int, ...], phrase: str, start: int
) -> int | None:
    """The position of the next token at which a phrase starts, in any letter case."""
    phrase = phrase.lower()
    for first in range(start, array.shape[-1], _SEARCHED):
        check_cancelled()
        ids = array[(*row, slice(first, first + _SEARCHED + _OVERLAP))]
        if count := tokenizer.text(ids).lower().count(phrase):
            # The last place from which on the text still holds them all.
            low, high = 0, len(ids)
            while high - low > 1:
                middle = (low + high) // 2
                whole = tokenizer.text(ids[middle:]).lower().count(phrase) >= count
                low, high = (middle, high) if whole else (low, middle)
            return first + low
    return None
