"""Parquet: the first picture against a TFRecord's, and a filter against DuckDB on the file."""

import os
import shutil
import statistics
import subprocess
import sys

from tests.benchmarks.bench_query import command, empty_cache
from tests.benchmarks.bench_window import _launch, photographs
from tests.benchmarks.harness import Row, at_most, best_of_each, duration, generated

_LAUNCHES = 3
COUNT = "SELECT count(*) FROM {} WHERE label = 3"


def photographs_table(size):
    """640×480 JPEG files, in row groups of 100 as Hugging Face writes them."""

    def write(path):
        import pyarrow as pa
        import pyarrow.parquet as pq

        from tests.support import jpeg, picture

        images = [{"bytes": jpeg(picture(640, 480, n)), "path": f"{n}.jpg"} for n in range(100)]
        group = pa.table({"image": images, "label": [n % 10 for n in range(100)]})
        with pq.ParquetWriter(path, group.schema, compression="none") as writer:
            for _ in range(size // group.nbytes):
                writer.write_table(group)

    return generated(f"photographs-{size}.parquet", write)


def filter_rows(path):
    """pyarrow runs in a child process, which the window has already and a command must start."""
    import duckdb

    from viewer.workers.isolation import isolating

    ours, theirs = ("sql", COUNT.format("records"), str(path)), COUNT.format(f"'{path}'")

    def filtered():
        shutil.rmtree(os.environ["XDG_CACHE_HOME"], ignore_errors=True)
        with isolating():
            command(*ours)

    def directly():
        with duckdb.connect() as connection:
            connection.execute(theirs).fetchall()

    def whole(*arguments):
        with empty_cache():
            subprocess.run([sys.executable, *arguments], check=True, capture_output=True)

    work = "filter on a column of a 2 GB Parquet file"
    with empty_cache():  # one for all turns, since a child serves only its own surroundings
        yield at_most(work, 2, "DuckDB on the file", *best_of_each(filtered, directly))
        os.makedirs(os.environ["XDG_CACHE_HOME"], exist_ok=True)
    script = f"import duckdb; duckdb.sql({theirs!r}).fetchall()"
    times = best_of_each(lambda: whole("-m", "viewer", *ours), lambda: whole("-c", script))
    measured = f"{times[0] / times[1]:.2f}× ({duration(times[0])} against {duration(times[1])})"
    yield Row("the same as a command, launch included", "against a DuckDB script", measured)


def run(size=2 * 10**9):
    path = photographs_table(size)
    turns = [(_launch(path), _launch(photographs())) for _ in range(_LAUNCHES)]
    times = (statistics.median(one["picture"] for one in runs) for runs in zip(*turns, strict=True))
    yield at_most("launch on 2 GB of Parquet, to the first picture", 2, "a TFRecord's", *times)
    yield from filter_rows(path)
