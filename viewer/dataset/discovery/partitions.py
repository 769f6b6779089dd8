"""Hive's layout, in which folders such as `year=2024/` hold the values of some columns."""

import re
from itertools import takewhile
from urllib.parse import unquote

from viewer.core.plugins.table_contract import Partition, PartitionKey

FOLDER = re.compile(r"\w+=.*", re.S)
_NULL = "__HIVE_DEFAULT_PARTITION__"
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")  # so 007 stays text


def partition_folders(path: str) -> list[str]:
    """The names of those that lie directly above a file, outermost first."""
    return list(takewhile(FOLDER.fullmatch, re.split(r"[/\\]", path)[-2::-1]))[::-1]


def values_in(folders: list[str]) -> dict[str, str | None]:
    pairs = (folder.partition("=")[::2] for folder in folders)
    return {
        name: None if text == _NULL else unquote(text, errors="backslashreplace")
        for name, text in pairs
    }


def partitions_of(folders: list[list[str]]) -> list[Partition]:
    """The keys of each file, from its folders. A key is a number if it is one for every file."""
    values = list(map(values_in, folders))
    texts = {
        name
        for own in values
        for name, text in own.items()
        if text is not None and not _WHOLE_NUMBER.fullmatch(text)
    }
    return [
        tuple(PartitionKey(name, text, name not in texts) for name, text in own.items())
        for own in values
    ]
