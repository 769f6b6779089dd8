"""Reads the three kinds of tokenizer file, which are told apart by their content."""

import hashlib
import os
import re
from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path
from threading import Lock

from viewer.content.tokens.tokenizer import Tokenizer
from viewer.core.errors import UnsupportedError, UsageError, explain
from viewer.core.extras import TOKENS
from viewer.core.formatting import byte_size
from viewer.core.limits import MAX_TOKENIZER_BYTES

_BRACKETED = re.compile(r"\[(PAD|UNK|CLS|SEP|MASK|unused\d+)\]|</?s>|<(pad|unk|mask)>")
_GLUED = re.compile(r" ##| (?=[.?!,])")
_loading = Lock()  # the table and the preview ask at the same time


def load_tokenizer(path: str) -> Tokenizer:
    """It is read once in a process, and again if the file changes."""
    try:
        status = os.stat(path)
        if status.st_size > MAX_TOKENIZER_BYTES:
            limit = byte_size(MAX_TOKENIZER_BYTES)
            raise UsageError(f"{path} is over {limit}, which is the limit for a tokenizer.")
        if not os.path.isfile(path):
            raise UsageError(f"The tokenizer {path} is no regular file.")
        with _loading:
            return _load(path, status.st_size, status.st_mtime_ns)
    except OSError as error:
        raise UsageError(f"The tokenizer {path} cannot be read ({explain(error)}).") from None


@lru_cache(maxsize=2)
def _load(path: str, *stamp: int) -> Tokenizer:
    data = Path(path).read_bytes()
    digest = hashlib.sha256(data).hexdigest()
    try:
        if b"\0" in data:  # the scores of its pieces
            return _sentencepiece(data, digest)
        text = data.decode("utf-8-sig")
        return (_json if text.lstrip().startswith("{") else _word_list)(text, digest)
    except ImportError:
        raise UnsupportedError(TOKENS.needed_for("A tokenizer")) from None
    except (ValueError, RuntimeError, OSError) as error:
        raise UsageError(
            f"{path} is no tokenizer.json, SentencePiece model or vocab.txt "
            f"({explain(error)[:200]})."
        ) from None


def _json(text: str, digest: str) -> Tokenizer:
    import tokenizers

    described = tokenizers.Tokenizer.from_str(text)
    compiled = described.compile()
    return Tokenizer(
        {number: piece for piece, number in compiled.get_vocab().items()},
        {number for number, token in compiled.added_tokens.items() if token.special},
        described.padding.pad_id if described.padding else None,
        partial(compiled.decode, skip_special_tokens=False),
        digest,
    )


def _sentencepiece(data: bytes, digest: str) -> Tokenizer:
    import sentencepiece

    model = sentencepiece.SentencePieceProcessor(model_proto=data)
    numbers = range(model.get_piece_size())
    return Tokenizer(
        {number: model.id_to_piece(number) for number in numbers},
        {number for number in numbers if model.is_control(number) or model.is_unknown(number)},
        model.pad_id() if model.pad_id() >= 0 else None,
        model.decode,
        digest,
    )


def _word_list(text: str, digest: str) -> Tokenizer:
    """A line's number is its id. A library would lose the ids of lines that repeat."""
    lines = [line.strip(" \t") for line in re.split(r"\r\n?|\n", text.rstrip("\r\n"))]
    if 2 * sum(not line or " " in line or "\t" in line for line in lines) > len(lines):
        raise ValueError("it does not have one token a line")

    def decode(ids: Sequence[int]) -> str:
        return _GLUED.sub("", " ".join([lines[one] for one in ids]))

    special = {number for number, line in enumerate(lines) if _BRACKETED.fullmatch(line)}
    return Tokenizer(dict(enumerate(lines)), special, None, decode, digest)
