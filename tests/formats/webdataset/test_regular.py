"""The quick way to a batch, held against the walk."""

import io
import random
import tarfile

import pytest

from viewer.core.batch import Batch
from viewer.core.source import MemorySource
from viewer.dataset.columns import type_name
from viewer.dataset.tables.record_block import RecordBlock
from viewer.formats.webdataset.container import WebDataset
from viewer.formats.webdataset.regular import regular_batch
from viewer.formats.webdataset.samples import samples

ODD_NAMES = [
    "40.JSON",
    "noending",
    ".hidden",
    "__a__/b.txt",
    "7.__key__",
    "x" * 120 + ".a",
    "é.txt",
]


def archive(prefix="", mtime=0, odd=None):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as tar:
        for number in range(150):
            members = {"json": b"{}", "left.PNG": bytes(12_000 + number), "cls": b"%d\n" % number}
            members |= {"cls": b"cat", "txt": b""} if number % 7 == 3 else {}
            named = {f"{prefix}{number}.{ending}": data for ending, data in members.items()}
            for name, data in (named | ({odd: b"1"} if odd and number == 40 else {})).items():
                member = tarfile.TarInfo(name)
                member.size, member.mtime = len(data), mtime
                tar.addfile(member, io.BytesIO(data))
    return out.getvalue()


def contents(batches):
    found = []
    for batch in batches:
        block = RecordBlock(0, 0, batch, None)
        frames = map(block.frame, range(len(batch)))
        rows = [
            (f.offset, f.size, f.payload, repr(f.fields.get("cls")), [*f.fields]) for f in frames
        ]
        columns = {
            name: [
                (type_name(c), c.rows.tolist(), c.values.tobytes(), repr(c.byte_bounds))
                for c in parts
            ]
            for name, parts in block.columns().items()
        }
        found.append((batch.end, list(batch.findings), rows, list(columns.items())))
    return found


def agree(data):
    source = MemorySource(data)
    walked = contents(Batch.gather(samples(source.read, 0)))
    return contents(WebDataset().scan(source, 0, True)) == walked


@pytest.mark.parametrize(("prefix", "mtime"), [("", 0), ("./a.b/", 0), ("", 1.5)])
def test_plain_samples_take_the_quick_way(prefix, mtime):
    data = archive(prefix, mtime)
    assert len(regular_batch(MemorySource(data).read, 0)) > 50
    assert agree(data)


@pytest.mark.parametrize("odd", ODD_NAMES)
def test_odd_members_read_as_the_walk_has_them(odd):
    assert agree(archive(odd=odd))


def test_a_changed_header_reads_as_the_walk_has_it():
    chance, data = random.Random(0), archive(mtime=1.5)
    headers = [at for at in range(0, 1_100_000, 512) if data.startswith(b"ustar", at + 257)]
    for place in (0, 124, 134, 135, 150, 155, 156, 345, 500):
        spoiled = bytearray(data)
        spoiled[chance.choice(headers) + place] ^= 1 << chance.randrange(8)
        assert agree(bytes(spoiled))
