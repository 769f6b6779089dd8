import random

import duckdb
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support import flipped
from tests.support.damage import damaged
from tests.support.kernels import Twins, interpreted
from viewer.core.plugins import table_contract
from viewer.dataset.dataset import ShardSet
from viewer.formats.arrow import large_pages, parquet, snappy_kernel, unpacking
from viewer.storage.local import FileSource


def blob(number, size=20_000):
    random_ = random.Random(number)
    return random_.randbytes(random_.randrange(size)) + b"%d, " % number * random_.randrange(900)


BLOBS = [None if n % 9 == 4 else b"" if n == 7 else blob(n if n != 50 else 2) for n in range(96)]
IMAGES = [None if n == 30 else {"bytes": one, "path": str(n)} for n, one in enumerate(BLOBS)]
TABLE = pa.table({"image": IMAGES, "n": range(96)})
EXPECTED = [one and one["bytes"] for one in IMAGES]


def pyarrows(**options):
    return lambda table, path: pq.write_table(table, path, write_page_checksum=True, **options)


WRITERS = {
    "default": pyarrows(),
    "plain": pyarrows(compression="none", use_dictionary=False),
    "zstd": pyarrows(compression="zstd"),
    "gzip": pyarrows(compression="gzip", use_dictionary=False),
    "version 2": pyarrows(data_page_version="2.0", use_dictionary=False),
    "dictionary overflows": pyarrows(write_batch_size=24, dictionary_pagesize_limit=1000),
    "duckdb": lambda table, path: duckdb.from_arrow(table).write_parquet(str(path)),
    "polars": lambda table, path: polars.from_arrow(table).write_parquet(path),
}


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(large_pages, "_LARGE_PAGE_BYTES", 1 << 16)
    monkeypatch.setattr(unpacking, "_PIECE_BYTES", 1 << 16)
    monkeypatch.setattr(table_contract, "_STRETCH_BYTES", 1 << 16)


def opened(path):
    dataset = ShardSet([path])
    dataset.shards[0].open()
    return dataset


def image(dataset, row):
    return dataset.record(row).get("image", [None])[0]


@pytest.mark.parametrize("writer", WRITERS)
def test_values_are_read_in_any_order_and_pyarrow_sees_no_large_page(tmp_path, writer, monkeypatch):
    WRITERS[writer](TABLE, path := tmp_path / "a.parquet")
    asked, arrays = set(), parquet.ParquetFile._arrays
    monkeypatch.setattr(parquet.ParquetFile, "_arrays", lambda *a: asked.update(a[4]) or arrays(*a))
    dataset, order = opened(path), random.Random(0).sample(range(96), 96)
    assert [image(dataset, row) for row in order] == [EXPECTED[row] for row in order]
    dataset.shards[0].table.index()
    assert (dataset.intact, asked) == (96, {1, 2})


def test_the_first_value_needs_only_the_start_of_its_page(tmp_path, monkeypatch):
    pq.write_table(TABLE, path := tmp_path / "a.parquet")
    dataset, counts, read = opened(path), [], FileSource.readinto
    monkeypatch.setattr(FileSource, "readinto", lambda *a: counts.append(read(*a)) or counts[-1])
    assert image(dataset, 0) == BLOBS[0]
    assert sum(counts) < path.stat().st_size / 3


@pytest.mark.parametrize(
    "options",
    [
        {"compression": "lz4"},
        {"use_dictionary": False, "column_encoding": {"image.bytes": "DELTA_LENGTH_BYTE_ARRAY"}},
    ],
)
def test_an_unusual_page_is_left_to_pyarrow(tmp_path, options):
    pq.write_table(TABLE, path := tmp_path / "a.parquet", **options)
    dataset = opened(path)
    assert [image(dataset, row) for row in range(96)] == EXPECTED


def test_a_changed_value_fails_the_checksum_and_is_not_shown(tmp_path):
    WRITERS["plain"](TABLE, path := tmp_path / "a.parquet")
    data = path.read_bytes()
    path.write_bytes(flipped(data, data.index(BLOBS[60]) + 9))
    dataset = opened(path)
    assert "image" not in dataset.record(60).readable()[0]
    assert [one.kind for one in dataset.shards[0].table.findings] == ["checksum"]


@pytest.mark.parametrize("compression", ["none", "snappy", "zstd"])
def test_seeded_damage_gives_the_stored_values_or_a_finding(tmp_path, compression):
    table = pa.table({"image": EXPECTED[:16]})
    pq.write_table(table, path := tmp_path / "a.parquet", compression=compression)
    data, found = path.read_bytes(), 0
    end = pq.read_metadata(path).row_group(0).column(0).data_page_offset
    for seed in range(60):
        random_, path = random.Random(seed), tmp_path / f"{seed}.parquet"
        place = random_.choice([4, end]) + random_.randrange(40)  # among headers and levels
        path.write_bytes(flipped(data, place) if seed % 3 else damaged(random_, data, 1))
        dataset = ShardSet([path])
        intact = [
            record.get("image", [None])[0] for _, record in dataset.records() if record.intact
        ]
        assert not dataset.errors, seed
        assert intact or any(dataset.findings()), seed
        assert intact in ([], EXPECTED[:16]) or intact == pq.read_table(path)[0].to_pylist(), seed
        found += not intact
    assert found > 10


def test_both_forms_of_the_kernel_find_the_same_cut():
    kernel = Twins(snappy_kernel, interpreted(snappy_kernel))
    data = pa.compress(blob(1, 300) * 40 + blob(2), "snappy", asbytes=True)
    size = len(blob(1, 300)) * 40 + len(blob(2))
    data = data[(size.bit_length() + 6) // 7 :]
    assert kernel.packed_length(memoryview(data), size) == len(data)
    assert kernel.packed_length(memoryview(data[:-1]), size) == -1
    for seed in range(200):
        noise = random.Random(seed).randbytes(1 + seed % 40)
        assert kernel.packed_length(memoryview(noise), seed) <= len(noise)
