"""What saved columns spare: bytes read by a second query, and passes of an export."""

import os
import tempfile

from tests.benchmarks.bench_query import COUNT, command, empty_cache
from tests.benchmarks.files import small_records
from tests.benchmarks.harness import Row, best_of, duration, in_child, resident

RECORDS = 1_000_000
SORT = "SELECT _record FROM records ORDER BY score LIMIT 10"


def bytes_read():
    """By this process from any file, the cache's included."""
    with open("/proc/self/io") as counters:
        return int(counters.readline().split()[1])


def share_read(path, *arguments):
    before = bytes_read()
    seconds = best_of(lambda: command(*arguments, path), repeat=1)
    return (bytes_read() - before) / os.path.getsize(path), seconds


def later_commands(path):
    with empty_cache(), tempfile.TemporaryDirectory() as folder:
        command("sql", COUNT, path)
        found = [share_read(path, "sql", query) for query in (COUNT, SORT, SORT)]
        export = ("export", "--where", "label = 3", "-o")
        command(*export, f"{folder}/imports.csv", small_records(1000).as_posix())
        return found + [
            share_read(path, *export, f"{folder}/a.{end}") for end in ("csv", "parquet")
        ]


def twice(path):
    with empty_cache():
        return [best_of(lambda: command("sql", COUNT, path), repeat=1) for _ in range(2)]


def run():
    path = small_records(RECORDS)
    if os.path.exists("/proc/self/io"):
        found, peak = in_child(later_commands, path)
        limits = {
            "a second filter on a saved column": 0.05,
            "a sort on another column, which saves every small one": None,
            "a second sort": 0.05,
            "`export --where` to CSV, columns saved": 1.1,
            "`export --where` to Parquet, columns saved": 1.1,
        }
        for (work, limit), (share, seconds) in zip(limits.items(), found, strict=True):
            reach = f"reads under {limit:.0%} of the file" if limit else "reported"
            measured = f"{share:.1%} ({duration(seconds)})"
            yield Row(work, reach, measured, limit and share < limit, peak)
    (first, second), peak = in_child(twice, small_records(20 * RECORDS))
    times = f"{duration(first)}, then {duration(second)}"
    yield resident(f"count twice, {20 * RECORDS // 10**6}M records ({times})", 400, peak)
