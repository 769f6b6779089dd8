"""Writers of test data. They share no code with the product, so that each checks the other."""

from tests.support.command import recordscope
from tests.support.containers import (
    MAGIC,
    flipped,
    masked_crc,
    recordio,
    recordio_frame,
    tfrecord,
    tfrecord_frame,
    write_recordio,
    write_tfrecord,
)
from tests.support.images import encoded, jpeg, picture, png
from tests.support.payloads import (
    example,
    feature,
    field,
    mxnet_image,
    sequence_example,
    tensor_proto,
    varint,
)

__all__ = [
    "MAGIC",
    "encoded",
    "example",
    "feature",
    "field",
    "flipped",
    "jpeg",
    "masked_crc",
    "mxnet_image",
    "picture",
    "png",
    "recordio",
    "recordio_frame",
    "recordscope",
    "sequence_example",
    "tensor_proto",
    "tfrecord",
    "tfrecord_frame",
    "varint",
    "write_recordio",
    "write_tfrecord",
]
