"""Gives a dataset its tokenizer."""

from dataclasses import replace

from viewer.content.interpreter import Interpreter
from viewer.content.model import Content
from viewer.content.sidecars.reader import add_note
from viewer.content.tokens.features import id_array, token_features
from viewer.content.tokens.files import load_tokenizer
from viewer.content.tokens.source import file_of, lasting_source
from viewer.core.errors import ReadError
from viewer.core.formatting import printable
from viewer.dataset.options import TokenChoice
from viewer.dataset.record import key_of

_SHARDS, _RECORDS, _FEATURES = 4, 8, 200
_NO_LIST = "The first records have no list of whole numbers"


def sampled_lists(interpreter: Interpreter) -> dict[str, Content]:
    """The longest value of each feature of whole numbers, in the first records and files."""
    dataset, found, sizes = interpreter.dataset, dict[str, Content](), dict[str, int]()
    for shard in dataset.shards[: 1 if dataset.remote else _SHARDS]:
        try:
            shard.open()
            if not shard.rows:
                next(dataset.shard_blocks(shard), None)
            rows = range(min(shard.rows, _RECORDS))
            readings = [interpreter.reading(dataset.record(key_of(shard.number, n))) for n in rows]
            # A flat array that has its file to itself is one text. Beside others it is a column.
            if len(shard.table.arrays) == 1 or shard.spec.names:
                readings.append(interpreter.whole_reading(shard))
            for reading in readings:
                for name in list(reading.features)[:_FEATURES]:
                    array = id_array(content := reading.content(name))
                    if array and array.size > sizes.get(name, 1):
                        found[name], sizes[name] = content, array.size
        except ReadError:
            continue  # whoever reads the records says so
    return found


def located(choice: TokenChoice, download: bool = True) -> TokenChoice:
    """With its file, which is known to load. Raises UsageError or UnsupportedError."""
    source = lasting_source(choice.source)
    path = file_of(source, download)
    load_tokenizer(path)
    return replace(choice, source=source, path=path)


def use_tokenizer(interpreter: Interpreter, choice: TokenChoice, download: bool = True) -> None:
    """Put it in the dataset's options, before any pass. Doubts go to the interpreter's notes."""
    choice, dataset = located(choice, download), interpreter.dataset
    lists = sampled_lists(interpreter)
    features = choice.picked or tuple(token_features(lists))
    dataset.options = replace(dataset.options, tokenizer=replace(choice, features=features))
    if not features:
        add_note(interpreter.notes, f"{_NO_LIST}, so no feature is read as tokens.")
    for name in features:
        if name not in lists:
            add_note(interpreter.notes, f"{_NO_LIST} called “{printable(name)}”.")
