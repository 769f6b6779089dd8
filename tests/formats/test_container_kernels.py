"""The compiled kernels against their own source, interpreted."""

import random

import pytest

from tests import support
from tests.support.damage import damaged, distinct_payloads
from tests.support.kernels import Twins, interpreted
from tests.support.scanning import scan, windows_of
from viewer.formats.recordio import container as recordio
from viewer.formats.tfrecord import container as tfrecord


@pytest.mark.parametrize(
    ("module", "container", "write"),
    [
        (tfrecord, tfrecord.TFRecord(), support.tfrecord),
        (recordio, recordio.RecordIO(), support.recordio),
    ],
    ids=["tfrecord", "recordio"],
)
def test_both_forms_return_and_write_the_same(monkeypatch, module, container, write):
    if not module.kernel.COMPILED:
        pytest.skip("the kernels were not compiled")
    monkeypatch.setattr(module, "kernel", twins := Twins(module.kernel, interpreted(module.kernel)))
    chance = random.Random(0)
    for round in range(60):
        data = write(
            [*distinct_payloads(chance, 8), b"", support.MAGIC * 2, write([b"in", b"side"])]
        )
        data = damaged(chance, data) if round % 6 else data
        with windows_of(chance.choice([64, 300, 8192])):
            scan(container, data, verify=bool(round % 4))
    assert twins.calls > 500
