"""Parquet: the first picture against a TFRecord's, and a filter against DuckDB on the file."""

import statistics

from tests.benchmarks.bench_query import command, empty_cache
from tests.benchmarks.bench_window import _launch, photographs
from tests.benchmarks.harness import at_most, best_of_each, generated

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


def filter_row(path):
    import duckdb

    def ours():
        with empty_cache():
            command("sql", COUNT.format("records"), str(path))

    def theirs():
        with duckdb.connect() as connection:
            connection.execute(COUNT.format("read_parquet(?)"), [str(path)]).fetchall()

    work = "filter on a column of a 2 GB Parquet file"
    return at_most(work, 2, "DuckDB on the file", *best_of_each(ours, theirs))


def run(size=2 * 10**9):
    path = photographs_table(size)
    turns = [(_launch(path), _launch(photographs())) for _ in range(_LAUNCHES)]
    times = (statistics.median(one["picture"] for one in runs) for runs in zip(*turns, strict=True))
    yield at_most("launch on 2 GB of Parquet, to the first picture", 2, "a TFRecord's", *times)
    yield filter_row(path)
