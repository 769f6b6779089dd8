"""Parquet and Arrow files, as their own libraries write them."""

import json

import duckdb
import polars
import pyarrow as pa
import pyarrow.parquet as pq

from tests.support.images import picture, png

CLASSES = ["moth", "wasp", "bee"]


def hub_table(rows=30):
    """As Hugging Face lays out pictures with classes and objects."""
    features = {
        "image": {"_type": "Image"},
        "label": {"_type": "ClassLabel", "names": CLASSES},
        "objects": [{"kind": {"_type": "ClassLabel", "names": ["leg", "wing"]}}],
    }
    columns = {
        "image": [{"bytes": png(picture(12 + n, 16)), "path": f"{n}.png"} for n in range(rows)],
        "label": [n % 3 for n in range(rows)],
        "caption": [None if n % 4 == 0 else f"caption {n}" for n in range(rows)],
        "objects": [[{"kind": k % 2} for k in range(n % 3)] for n in range(rows)],
    }
    return pa.table(columns, metadata={"huggingface": json.dumps({"info": {"features": features}})})


def saved_table(sounds):
    """The types and metadata that `datasets` 5.2 writes for Audio, Array2D, Sequence and List."""
    names = {"names": ["O", "PER"], "_type": "ClassLabel"}
    features = {
        "audio": {"decode": False, "_type": "Audio"},
        "grid": {"shape": [2, 3], "dtype": "float32", "_type": "Array2D"},
        "tags": {"feature": names, "_type": "List"},
        "older": {"feature": {"kind": names}, "_type": "Sequence"},
    }
    extension = {
        "ARROW:extension:name": "datasets.features.features.Array2DExtensionType",
        "ARROW:extension:metadata": '[[2, 3], "float32"]',
    }
    fields = [
        ("audio", pa.struct([("bytes", pa.binary()), ("path", pa.string())])),
        pa.field("grid", pa.list_(pa.list_(pa.float32())), metadata=extension),
        ("tags", pa.list_(pa.int64())),
        ("older", pa.struct([("kind", pa.list_(pa.int64()))])),
    ]
    rows = [
        {"audio": {"bytes": one}, "grid": [[n] * 3] * 2, "tags": [0, 1], "older": {"kind": [1]}}
        for n, one in enumerate(sounds)
    ]
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    return pa.Table.from_pylist(rows, pa.schema(fields, metadata))


def _ipc(new, **options):
    def write(table, path, rows=10):
        with new(str(path), table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
            writer.write_table(table, rows)

    return write


def _parquet(**options):
    return lambda table, path, rows=10: pq.write_table(table, path, rows, **options)


def _duckdb(table, path, rows=10):
    duckdb.from_arrow(table).write_parquet(str(path))


WRITERS = {
    "plain.parquet": _parquet(),
    "checked.parquet": _parquet(write_page_checksum=True, compression="none", use_dictionary=False),
    "v2.parquet": _parquet(data_page_version="2.0", compression="zstd", write_page_index=True),
    "duckdb.parquet": _duckdb,
    "polars.parquet": lambda table, path, rows=10: polars.from_arrow(table).write_parquet(path),
    "stream.arrow": _ipc(pa.ipc.new_stream),
    "file.arrow": _ipc(pa.ipc.new_file),
    "lz4.feather": _ipc(pa.ipc.new_file, compression="lz4"),
    "zstd.arrow": _ipc(pa.ipc.new_stream, compression="zstd"),
    "polars.arrow": lambda table, path, rows=10: polars.from_arrow(table).write_ipc(path),
    "polars.arrows": lambda table, path, rows=10: polars.from_arrow(table).write_ipc_stream(path),
}


def write_table(folder, name, table, rows=10):
    WRITERS[name](table, folder / name, rows)
    return folder / name


def read_table(path):
    data = path.read_bytes()
    if data.startswith(b"PAR1"):
        return pq.read_table(path, page_checksum_verification=True)
    return (pa.ipc.open_file if data.startswith(b"ARROW1") else pa.ipc.open_stream)(data).read_all()
