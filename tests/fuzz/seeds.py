"""Small valid inputs for each target to start from."""

import bz2
import gzip
import io
import json
import lzma
import pickle
import tarfile
import wave
import zlib

import numpy as np

from tests import support
from tests.fuzz.targets import SEPARATOR
from tests.support import MAGIC, example, field, tensor_proto, tfrecord
from viewer.storage.compression.codecs import CODECS


def _written(write):
    out = io.BytesIO()
    write(out)
    return out.getvalue()


def containers():
    bodies = [
        b"",
        b"abc",
        MAGIC,
        b"four" + MAGIC * 2 + b"x",
        bytes(100),
        tfrecord([b"in", b"side"]),
    ]
    for settings in range(16):
        pieces = [
            bytes([1 + settings * place % 251 * (place % 2)]) + body
            for place, body in enumerate(bodies)
        ]
        yield SEPARATOR.join([bytes([settings]) + b"0\t-1\r\n2 3 x", *pieces])


def arrays():
    samples = [
        np.arange(6, dtype=">i2").reshape(2, 3).T,
        np.array(1.5),
        np.array(["ab", "東京"]),
        np.array([1, 2], "M8[s]"),
        np.zeros(2, [("名", "f4", (2,)), ("b", [("c", "S2"), ("d", "?")])]),
        np.array([{}], object),
    ]
    for sample in samples:
        yield _written(lambda out, sample=sample: np.lib.format.write_array(out, sample, (3, 0)))
    yield _written(lambda out: [np.save(out, sample) for sample in samples[:2]])
    for save in (np.savez, np.savez_compressed):
        archive = _written(lambda out, save=save: save(out, *samples[:2]))
        yield from (archive, archive[:-60])


def objects():
    shared = [1.5] * 9
    ragged = np.empty(4, object)
    ragged[:] = [list(range(250, 260)), shared, [shared, [1]], (np.eye(2).T, "é", b"\xff", None)]
    saved = {"a": {1: np.float32(2)}, "t": np.ones(1, "M8[s]"), "r": np.ones(2, "U2,(2,)i2,O")}
    for protocol in (2, 4):
        yield b"\4" + pickle.dumps(ragged, protocol)
        yield b"\0" + pickle.dumps(np.array(saved), protocol)


def _tar(out):
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name in ("a.cls", "a.txt", "b" * 101 + ".json"):
            member = tarfile.TarInfo(name)
            member.size = 1
            archive.addfile(member, io.BytesIO(b"1"))


def files():
    records = tfrecord([example({"id": number}) for number in range(3)])
    info = {
        "name": "set",
        "splits": [
            {
                "name": "train",
                "shardLengths": ["3"],
                "filepathTemplate": "{DATASET}-{SPLIT}.{FILEFORMAT}-{SHARD_X_OF_Y}",
            }
        ],
    }
    yield SEPARATOR.join([records, b"0 31\n31 31\n62 31\n", json.dumps(info).encode()])
    yield SEPARATOR.join([support.recordio([b"a", b"b"]), b"0\t0\r\n1\t12\r\n"])
    yield from (
        zlib.compress(records),
        gzip.compress(records[:40], 0) + gzip.compress(records[40:]),
    )
    yield from (_written(_tar)[:4096], gzip.compress(_written(_tar)))
    yield b"\0\0\0\x30\x5d\x2c" + records[:12]  # Snappy
    for name in ("zstd", "snappy", "hadoop-snappy"):
        packer = CODECS[name].packer()
        yield (packer.compress(records) + packer.flush()) * 2
    yield from (bz2.compress(records), lzma.compress(records, preset=0))
    yield from (b"<!-- --><html>", b"\x80\x04\x95", example({"a": 1}), b"version https://git-lfs")


def payloads():
    plain = example({"a": [1, -1], "b": ["x", "yz"], "c": [0.5]})
    yield plain + SEPARATOR + support.sequence_example({"a": 2}, {"s": [[1.5], [], [2.5]]})
    yield field(1, plain) + field(1, plain) + field(2, plain)
    yield from (tensor_proto(np.ones((2, 2), "f2")), tensor_proto([b"a", b"bc"]))
    for dtype, values in ((14, 13), (8, 9), (25, 18), (7, 4), (9, 10)):
        yield field(1, dtype) + field(2, field(2, field(1, 3))) + field(values, bytes(8))
    histogram = field(1, 0.0) + field(2, 1.0) + field(6, 1.0) + field(7, 2.0)
    for value in (
        field(8, tensor_proto(np.float32(1))),
        field(5, histogram),
        field(4, field(4, "x")),
    ):
        yield field(1, 1.7e9) + field(2, 3) + field(5, field(1, field(1, "tag") + value))
    tensor = field(2, field(1, bytes(8)) + field(2, b"\1\2") + field(3, b"\5"))
    yield field(1, field(1, "values") + field(2, tensor)) + field(3, "uid")
    yield support.mxnet_image([1, 2], b"\xff\xd8\xff")


def _wav(out):
    with wave.open(out, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16))


def content():
    pixels = support.picture(6, 5)
    yield from (
        support.encoded(pixels, name) for name in ("JPEG", "PNG", "GIF", "BMP", "WEBP", "TIFF")
    )
    yield from (_written(_wav), _written(lambda out: np.save(out, pixels)), b'{"a": [1]}')
    yield from (tensor_proto(pixels), field(3, support.png(pixels)))
    box = {f"image/object/bbox/{side}": [0.5] for side in ("xmin", "xmax", "ymin", "ymax")}
    yield example({"image/encoded": support.png(pixels), "image/object/class/label": 1, **box})
    yield example({"image_raw": pixels.tobytes(), "height": 5, "width": 6, "depth": 3})
    yield from (b"item { id: 1 name: 'cat' }", b"0:cat\n1:dog\n")
    tensor = {"tensor": {"shape": {"dimensions": ["2"]}, "dtype": "uint8", "encoding": "zlib"}}
    node = {"featuresDict": {"features": {"a": {"sequence": {"feature": tensor, "length": "-1"}}}}}
    yield json.dumps(node).encode()
