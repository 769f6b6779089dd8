"""Gives a dataset its tokenizer."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice

from viewer.content.fields.record_fields import WithFields
from viewer.content.interpreter import Interpreter
from viewer.content.model import JSON, Content
from viewer.content.record_content import Reading
from viewer.content.sidecars.reader import add_note
from viewer.content.tokens.features import id_array, token_features
from viewer.content.tokens.files import load_tokenizer
from viewer.content.tokens.source import file_of, lasting_source
from viewer.core.errors import DecodeError, ReadError, UnsupportedError
from viewer.core.formatting import printable
from viewer.core.limits import MIB
from viewer.dataset.options import TokenChoice
from viewer.dataset.record import key_of
from viewer.dataset.shard import Shard

_SHARDS, _RECORDS, _FEATURES = 4, 8, 200
_NO_LIST = "The first records have no list of whole numbers"


def sampled_lists(
    interpreter: Interpreter, named: Sequence[str] = (), files: int = _SHARDS
) -> dict[str, Content]:
    """The longest value of each feature of whole numbers, in the first records and files.

    Fields of JSON are among them, and any other field that is `named`.
    """
    dataset, found, sizes = interpreter.dataset, dict[str, Content](), dict[str, int]()
    for shard in dataset.shards[: 1 if dataset.remote else files]:
        with suppress(ReadError):  # whoever reads the records says so
            for reading in _readings(interpreter, shard):
                for name in chain(named, islice(_names(reading), _FEATURES)):
                    array = id_array(content := reading.content(name))
                    if array and array.size > sizes.get(name, 1):
                        found[name], sizes[name] = content, array.size
    return found


def _readings(interpreter: Interpreter, shard: Shard) -> Iterator[Reading]:
    dataset, read = interpreter.dataset, 0
    shard.open()
    if not shard.rows:
        next(dataset.shard_blocks(shard), None)
    for row in range(min(shard.rows, _RECORDS)):
        if read < MIB:
            record = dataset.record(key_of(shard.number, row))
            read += record.size
            yield interpreter.reading(record)
    # A flat array that has its file to itself is one text. Beside others it is a column.
    if len(shard.table.arrays) == 1 or shard.spec.names:
        yield interpreter.whole_reading(shard)


def _names(reading: Reading) -> Iterator[str]:
    features = reading.features
    yield from features
    for name in features if isinstance(features, WithFields) else ():
        content = reading.content(name)
        if content.kind == JSON and sum(map(len, content.strings)) < MIB:
            assert isinstance(features, WithFields)
            with suppress(DecodeError, UnsupportedError):
                yield from features.fields_of(name)


def located(choice: TokenChoice, download: bool = True) -> TokenChoice:
    """With its file, which is known to load. Raises UsageError or UnsupportedError."""
    source = lasting_source(choice.source)
    path = file_of(source, download)
    load_tokenizer(path)
    return replace(choice, source=source, path=path)


def use_tokenizer(interpreter: Interpreter, choice: TokenChoice, download: bool = True) -> None:
    """Put it in the dataset's options, before any pass. Doubts go to the interpreter's notes."""
    choice, dataset = located(choice, download), interpreter.dataset
    lists = sampled_lists(interpreter, choice.picked)
    features = choice.picked or tuple(token_features(lists))
    dataset.options = replace(dataset.options, tokenizer=replace(choice, features=features))
    if not features:
        add_note(interpreter.notes, f"{_NO_LIST}, so no feature is read as tokens.")
    for name in features:
        if name not in lists:
            add_note(interpreter.notes, f"{_NO_LIST} called “{printable(name)}”.")
