"""What is fuzzed. A first byte often chooses settings, so that the fuzzer varies those too."""

import io
import json
import math
import tempfile
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np

from tests.support import example, recordio_frame, tfrecord_frame
from tests.support.scanning import scan, windows_of
from viewer.content.annotations.labels import parse_labels
from viewer.content.interpreter import Interpreter
from viewer.content.sidecars.tfds_features import parse_features
from viewer.core.errors import DecodeError, UnsupportedError
from viewer.core.plugins import registry
from viewer.core.source import MemorySource
from viewer.dataset.dataset import ShardSet
from viewer.dataset.options import Options
from viewer.formats.recordio.container import RecordIO
from viewer.formats.tfrecord.container import TFRecord
from viewer.tasks.export.json_lines import RowPrinter, plain_value

SEPARATOR = b"\xfe\xfe"
_REFUSALS = (DecodeError, UnsupportedError)
_PRINTED_ELEMENTS = 10_000  # a few bytes may declare far more, which is slow and no fault


def containers(data):
    """TFRecord, RecordIO and their indexes. Pieces are framed, as no checksum is guessed."""
    settings, *pieces = data.split(SEPARATOR)
    choice = sum(settings[:1])
    container, frame = (RecordIO(), recordio_frame) if choice & 1 else (TFRecord(), tfrecord_frame)
    stream = b"".join(_framed(frame, piece) for piece in pieces if piece)
    container.score(stream)
    with suppress(DecodeError):
        container.parse_index(settings[1:])
    with windows_of(64 << (choice >> 2 & 3)):
        rows = scan(container, stream, verify=not choice & 2)
    for row in rows:
        container.spans(MemorySource(stream), row.offset, row.size)
        if row.kind is None and not choice & 3:
            assert stream[row.offset : row.offset + row.size] == frame(row.payload)


def _framed(frame, piece):
    """The first byte says whether to leave the rest bare, frame it, or also cut or alter it."""
    how, place = piece[0] & 3, piece[0] >> 2
    record = bytearray(frame(piece[1:]) if how else piece[1:])
    if how == 2:
        del record[place:]
    elif how == 3:
        record[place % len(record)] ^= 1 << len(record) % 8
    return bytes(record)


def arrays(data):
    """NPY and NPZ."""
    _read_folder({"data.npz": data})


def objects(data):
    """The pickle of an array of Python objects. The first byte is the array's length."""
    header = {"descr": "|O", "fortran_order": False, "shape": tuple(filter(None, data[:1]))}
    np.lib.format.write_array_header_1_0(out := io.BytesIO(), header)
    _read_folder({"data.npy": out.getvalue() + data[1:]})


def files(data):
    """Detection, compression, impostors, tar, and the sidecars that describe shards."""
    shard, *sidecars = data.split(SEPARATOR)
    names = ("set-train.tfrecord-00000-of-00001.idx", "dataset_info.json")
    _read_folder(
        {"set-train.tfrecord-00000-of-00001": shard, **dict(zip(names, sidecars, strict=False))}
    )


def _read_folder(contents):
    with tempfile.TemporaryDirectory() as folder:
        for name, content in contents.items():
            Path(folder, name).write_bytes(content)
        dataset = ShardSet([folder])
        dataset.index()
        assert not dataset.errors and not registry.failures(), (dataset.errors, registry.failures())
        assert 0 <= dataset.intact <= dataset.rows
        assert all(finding.message for _, _, finding in dataset.findings())
        for number in {0, dataset.rows // 2, dataset.rows - 1} if dataset.rows else ():
            record = dataset.record_number(number)
            if all(_is_small(value) for value in record.readable()[0].values()):
                json.loads(RowPrinter().line(number, record))
        dataset.close()


def _is_small(value):
    sizes = [max(size, 1) for size in getattr(value, "shape", ())]
    return (
        math.prod(sizes) * getattr(getattr(value, "dtype", None), "itemsize", 1) < _PRINTED_ELEMENTS
    )


def payloads(data):
    """Every payload, and the Example column kernel against decoding record by record."""
    from tests.formats.protobuf.test_example_kernel import agrees

    records = data.split(SEPARATOR)[:4]
    agrees(records)
    for plugin in registry.payloads():
        assert 0 <= plugin.score(records) <= 1
        assert all(
            0 <= span.start <= span.end <= len(records[0]) for span in plugin.spans(records[0])
        )
        with suppress(*_REFUSALS):
            features = plugin.decode(records[0])
            for name in features:
                with suppress(*_REFUSALS):
                    if _is_small(features[name]):
                        plain_value(features[name])


def content(data):
    """What is recognised inside bytes, and the sidecars that say what values mean."""
    for parse in (
        parse_features,
        lambda text: parse_labels(text, "label_map.pbtxt"),
        lambda text: parse_labels(text, "labels.txt"),
    ):
        with suppress(*_REFUSALS):
            parse(data)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data.tfrecord")
        path.write_bytes(tfrecord_frame(example({"value": data})) + tfrecord_frame(data))
        dataset = ShardSet([path], Options(payload="example"))
        interpreter = Interpreter(dataset)
        for _, record in dataset.records():
            interpreter.most_telling(record)
            for name in islice(record, 8):
                interpreter.summary(record, name)
                interpreter.thumbnail(record, name, 16)
        assert not registry.failures(), registry.failures()
        dataset.close()


TARGETS = {
    target.__name__: target for target in (containers, arrays, objects, files, payloads, content)
}
