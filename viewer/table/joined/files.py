"""Reads a table to join. Its format is told by its content."""

import glob
import json
import os
from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from viewer.core.cancel import check_cancelled
from viewer.core.errors import UsageError
from viewer.core.formatting import byte_size
from viewer.core.limits import MAX_FEATURES, MAX_JOINED_BYTES
from viewer.dataset.dataset import ShardSet
from viewer.table.joined.cells import JoinedFile, column_of_cells, single_values
from viewer.table.joined.csv_file import read_csv


def read_table(path: str, keys: Collection[str]) -> JoinedFile:
    """`keys` are as for `read_csv`. A UsageError's message is written to follow the file's name."""
    with open(path, "rb") as file:
        start = file.read(8)
    if start.startswith((b"\x93NUMPY", b"PK\3\4")):
        return _arrays(path)
    if os.path.getsize(path) > MAX_JOINED_BYTES:
        raise UsageError(f"a table to join may have {byte_size(MAX_JOINED_BYTES)} at most.")
    if start.startswith(b"PAR1"):
        return _parquet(path)
    try:
        with open(path, encoding="utf-8-sig") as text:
            head = []
            for line in text:
                head.append(line)
                if line.strip():
                    break
            lines = chain(head, text)
            opening = "".join(head).lstrip()[:1]
            return _json_lines(lines) if opening == "{" else read_csv(lines, keys)
    except UnicodeDecodeError:
        raise UsageError(
            "it is not UTF-8 text, Parquet or NPY. In a spreadsheet, save it as CSV UTF-8."
        ) from None


def _arrays(path: str) -> JoinedFile:
    """They stay in their file, and are read as rows are wanted."""
    dataset = ShardSet([path])
    dataset.index()
    arrays = dataset.shards[0].table.arrays
    if not arrays and not path.lower().endswith((".npy", ".npz")):
        raise UsageError("it is an archive without arrays. Save a spreadsheet as CSV UTF-8.")
    faults = [one.message for _, _, one in dataset.findings() if one.severity == "error"]
    for fault in [*dataset.errors, *faults]:
        raise UsageError(fault)
    lengths = {one.shape[:1] for one in arrays.values()}
    if len(lengths) != 1 or lengths == {()} or any(one.dtype.hasobject for one in arrays.values()):
        raise UsageError("it must hold numbers or text, with one row for each record.")
    named = {Path(path).stem if name == "array" else name: one for name, one in arrays.items()}
    return JoinedFile(lengths.pop()[0], {**named}, positional=True)


def _parquet(path: str) -> JoinedFile:
    import duckdb

    settings: Any = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    query = "SELECT * FROM read_parquet(?, hive_partitioning = false)"
    try:
        with duckdb.connect(config=settings) as connection:
            read = connection.execute(query, [glob.escape(os.path.abspath(path))]).fetchnumpy()
    except duckdb.Error as error:
        raise UsageError(str(error).partition("\n")[0]) from None
    table = JoinedFile(0, {})
    for name, values in read.items():
        rows = np.flatnonzero(~np.ma.getmaskarray(values))
        cells, table.rows = np.ma.getdata(values)[rows], len(values)
        plain = not cells.dtype.hasobject
        table.columns[name] = (
            single_values(rows, cells) if plain else column_of_cells(rows, cells.tolist())
        )
    return table


def _json_lines(lines: Iterable[str]) -> JoinedFile:
    held: dict[str, tuple[list[int], list[Any]]] = defaultdict(lambda: ([], []))
    count = 0
    for number, line in enumerate(lines, 1):
        if line.isspace():
            continue
        check_cancelled()
        try:
            fields = json.loads(line).items()
        except (ValueError, AttributeError, RecursionError):
            raise UsageError(
                f"line {number:,} is no JSON object. JSON Lines has a whole one on each line."
            ) from None
        for name, value in fields:
            if value is not None:
                held[name][0].append(count)
                held[name][1].append(value)
        if len(held) > MAX_FEATURES:
            raise UsageError(f"it has more than {MAX_FEATURES:,} columns.")
        count += 1
    return JoinedFile(
        count, {n: column_of_cells(np.array(rows), cells) for n, (rows, cells) in held.items()}
    )
