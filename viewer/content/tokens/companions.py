"""The features that say of each token: is it padding, in which segment, and trained on?"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from viewer.content.record_content import Reading
from viewer.content.tokens.tokenizer import IGNORED, Flags, Tokenizer
from viewer.core.values import NumpyArray
from viewer.dataset.roles import Role, role_of

_ATTENTION = r"(attention|input|attn)_masks?$"
_SEGMENTS = r"(segment(ation|_ids|s)?|token_type_ids|(seq(uence)?|doc(ument)?)_ids)$"
_POSITIONS = r"position(s|_ids)?$"
_LOSS = r"((loss|completion|assistant|label|target)s?_(masks?|weights?)|weights)$"
_AGREEING = 0.8  # masked language models put a random token in one place of ten


@dataclass(slots=True)
class Companions:
    """Each has a value for each token, or is None. `sources` names the feature behind each."""

    padding: Flags | None = None
    segments: NumpyArray | None = None
    trained: Flags | None = None
    sources: dict[str, str] = field(default_factory=dict)


def companions_of(
    reading: Reading, name: str, row: tuple[int, ...], ids: NumpyArray, tokenizer: Tokenizer
) -> Companions:
    """`ids` are one `row` of the feature, or with an empty index all of it."""
    found, own = Companions(), reading.content(name).array
    target = Role.LABEL in role_of(name) or name.lower().startswith(("decoder", "target"))

    def beside(pattern: str, shared: bool = not target) -> Iterator[tuple[str, NumpyArray]]:
        """What is named for this feature goes first, and what is named for another not at all."""
        for other in sorted(reading.features, key=len, reverse=True):
            if other != name and (match := re.search(pattern, other, re.IGNORECASE)):
                owner = other[: match.start()].rstrip("_")
                if name.startswith(owner) if owner else shared:
                    array = reading.content(other).array
                    if array and own and array.shape == own.shape and array.dtype.kind in "biuf":
                        yield other, array[row].reshape(-1)

    def take_segments(source: str, numbers: NumpyArray) -> None:
        padding = tokenizer.padding(ids) if found.padding is None else found.padding
        if found.segments is None and len(np.unique(numbers[~padding])) > 1:
            found.segments, found.sources["segments"] = numbers, source

    attention = next(beside(_ATTENTION), None)
    if attention:
        found.padding, found.sources["padding"] = attention[1] == 0, attention[0]
        take_segments(*attention)  # a packer may number the texts in it
    for source, numbers in beside(_SEGMENTS):
        take_segments(source, numbers)
    for source, positions in beside(_POSITIONS):
        take_segments(source, np.cumsum(np.append(True, positions[1:] <= positions[:-1])))
    if loss := next(beside(_LOSS, shared=True), None):
        found.trained, found.sources["loss"] = loss[1] != 0, loss[0]
    elif labels := next(beside(r"(labels|targets)$"), None):
        found.trained = _trained_by(labels[1], ids, tokenizer)
        if found.trained is not None:
            found.sources["loss"] = labels[0]
    return found


def _trained_by(labels: NumpyArray, ids: NumpyArray, tokenizer: Tokenizer) -> Flags | None:
    """Labels tell only if they are these very tokens, in place or one ahead."""
    special = np.isin(ids, list(tokenizer.special - {tokenizer.pad}))
    for aligned in (labels, np.append(IGNORED, labels[:-1])) if (labels == IGNORED).any() else ():
        kept: Flags = aligned != IGNORED
        if not kept.any() or ((aligned == ids) | special)[kept].mean() >= _AGREEING:
            return kept
    return None
