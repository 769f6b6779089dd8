"""Turns ids into text, whichever library knows the vocabulary."""

import re
from collections.abc import Callable, Iterator
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from viewer.core.values import NumpyArray

IGNORED = -100  # a label that the loss skips
NO_ID = -1
Flags = NDArray[np.bool_]
_PAD = re.compile(r"(?i)[\W_]pad(ding)?[\W_]")
_END = re.compile(r"(?i)eos|eot|eod|end|</s>|\[SEP\]")
_LONGEST_SPLIT = 16  # tokens in a row that may each end within a character


class Tokenizer:
    """`pieces` are the vocabulary's own spellings, and `digest` is that of its file.

    `decode` is given only ids that are among the pieces.
    """

    def __init__(
        self,
        pieces: dict[int, str],
        special: set[int],
        pad: int | None,
        decode: Callable[[list[int]], str],
        digest: str,
    ) -> None:
        if not pieces:
            raise ValueError("its vocabulary is empty")
        self.pieces, self.special, self.digest, self._decode = pieces, special, digest, decode
        self.size = max(pieces) + 1
        self.ends = {one for one in special if _END.search(pieces[one])}
        named = (one for one in sorted(special) if _PAD.search(pieces[one]))
        # A tokenizer that pads with its end token also ends its texts with it.
        self.pad = next(named, None) if pad is None or pad in self.ends else pad
        self._plain = frozenset(pieces.keys() - special)
        self._anchor = self._plain_word()

    def _plain_word(self) -> list[int]:
        """A token to decode others beside, since a text's first and last lose their spaces."""
        words = (one for one in sorted(self._plain) if self.pieces[one].isascii())
        word = next((one for one in words if self.pieces[one].isalpha()), None)
        return [] if word is None else [word]

    def padding(self, ids: NumpyArray) -> Flags:
        """The padding token anywhere, and a run at either end of what is used in its place."""
        found: Flags = np.zeros(len(ids), bool) if self.pad is None else ids == self.pad
        for step in (1, -1) if len(ids) else ():
            edge = int(ids[::step][0])
            run = int(np.argmax(ids[::step] != edge)) or len(ids)
            filler = edge not in self.pieces or (edge == 0 and self.pad is None)
            if edge in self.ends:  # the one beside the text ends it
                found[::step][: run - 1] = True
            elif edge == NO_ID or (filler and run > 1 and edge != IGNORED):
                found[::step][:run] = True
        return found

    def text(self, ids: NumpyArray, most: int | None = None) -> str:
        """Without padding and ignored labels. Other special tokens are spelled out."""
        kept = ids[~self.padding(ids) & (ids != IGNORED)]
        # A run of end tokens pads a row that lies among others.
        doubled = np.flatnonzero(kept[1:] == kept[:-1]).tolist()
        if padding := [at for at in doubled if int(kept[at]) in self.ends]:
            kept = np.delete(kept, padding)
        cut = most is not None and len(kept) > most
        listed = kept[:most].tolist()
        if self._plain.issuperset(listed):
            text = self._decode(listed)
        else:
            text = "".join(self._parts(listed))
        return f"{text.rstrip(chr(0xFFFD))}…" if cut else text

    def _parts(self, ids: list[int]) -> Iterator[str]:
        odd, start = [at for at, one in enumerate(ids) if one not in self._plain], 0
        for stop in chain(odd, [len(ids)]):
            if stop > start:
                yield self.within(ids[start:stop]) if start else self._decode(ids[:stop])
            if stop < len(ids):
                yield self.name(ids[stop])
            start = stop + 1

    def name(self, number: int) -> str:
        return self.pieces.get(number, f"<id {number}>")

    def within(self, ids: list[int]) -> str:
        """The text that plain tokens have in the middle of a sentence."""
        anchor = self._anchor
        before = self._decode(anchor)
        after = self._decode(anchor * 2).removeprefix(before)
        return self._decode(anchor + ids + anchor).removeprefix(before).removesuffix(after)

    def groups(self, ids: list[int]) -> Iterator[tuple[int, str]]:
        """For plain tokens: how many make the next whole characters, and those characters."""
        start = 0
        for stop in range(1, len(ids) + 1):
            text = self.within(ids[start:stop])
            if not text.endswith("\ufffd") or stop == len(ids) or stop - start == _LONGEST_SPLIT:
                yield stop - start, text
                start = stop
