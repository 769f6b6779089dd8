"""Which features hold token ids, and how their ids are got at."""

import re
from collections.abc import Mapping

import numpy as np

from viewer.content.detect.recognise import Context, recognise
from viewer.content.model import ARRAY, Content
from viewer.core.errors import DecodeError, UnsupportedError
from viewer.core.values import Array, Column, NumpyArray
from viewer.dataset.columns import bounds_of, values_by_row, without_nulls
from viewer.dataset.roles import Role, role_of

_SAMPLED = 4096
_HINTED_FROM, _JUDGED_FROM = 8, 128  # ids
_LARGEST_VOCABULARY = 1 << 20
_BYTE_TOKENS = 256
_OTHER = Role.BESIDE_TOKENS | Role.PER_OBJECT | Role.ON_PICTURE | Role.SOUND | Role.MAIN_PICTURE
_TEXT = re.compile(
    r"(?i)(^|[/_.])(inputs?|targets?|labels?|text|prompt|completion|response|chosen|rejected"
    r"|question|answer|query|source|src|tgt|caption)(_ids)?$|^(ids|x|y)$"
)


def id_array(content: Content) -> Array | None:
    """The value, if it is a list of whole numbers or rows of them."""
    array = content.array
    if content.kind != ARRAY or array is None or array.dtype.kind not in "iu":
        return None
    return array if array.ndim <= 2 and array.size else None


def first_ids(array: Array) -> NumpyArray:
    """The start of the first row."""
    return array[(0, slice(_SAMPLED))[2 - array.ndim :]].reshape(-1)


def looks_like_tokens(name: str, content: Content) -> bool:
    """By its name, or else by its values: as in any language, a few are common and most rare."""
    array, role = id_array(content), role_of(name)
    if array is None or array.size < _HINTED_FROM or role & _OTHER:
        return False
    if Role.TOKENS in role:
        return True
    ids = first_ids(array).astype(np.int64)
    ids = ids[ids > 0]
    if len(ids) < _JUDGED_FROM or not 1000 < ids.max() < _LARGEST_VOCABULARY:
        return False
    counts = np.unique(ids, return_counts=True)[1]
    jumpy = np.abs(np.diff(ids)).mean() > 0.5 * ids.std()
    return bool(jumpy and len(counts) > len(ids) / 10 and counts.max() > max(len(ids) / 50, 4))


def token_features(contents: Mapping[str, Content]) -> list[str]:
    """Given that some hold tokens: those named or looking so, or else any list that may."""
    largest = {
        name: int(first_ids(array).max())
        for name, content in contents.items()
        if (array := id_array(content)) and array.size > 1 and not role_of(name) & _OTHER
    }
    # Labels that stay far below the ids beside them are classes.
    least = min(max(largest.values(), default=0) // 2, _BYTE_TOKENS)

    def likely(name: str) -> bool:
        if Role.LABEL in role_of(name) and 0 <= largest[name] < least:
            return False
        named = Role.TOKENS in role_of(name) or _TEXT.search(name)
        return bool(named) or looks_like_tokens(name, contents[name])

    return sorted(filter(likely, largest)) or sorted(largest)


def id_column(name: str, column: Column) -> Column | None:
    """With the ids that bytes hold as an NPY file or a tensor. None for other kinds of number."""
    column = without_nulls(column)
    if column.byte_bounds is None:
        return column if column.values.dtype.kind in "iu" else None
    found = {}
    for row, strings in values_by_row(column):
        try:
            if array := id_array(recognise(strings, Context(name, {}))):
                found[row] = array[()].reshape(-1).astype(np.int64)
        except (DecodeError, UnsupportedError):
            continue  # as for any value that holds no ids
    values = np.concatenate([np.empty(0, np.int64), *found.values()])
    return Column(np.fromiter(found, np.int64), bounds_of(map(len, found.values())), values)
