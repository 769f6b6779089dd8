"""Gives one member of a sample other content."""

import gzip
import io
import json
from dataclasses import replace

import numpy as np

from viewer import Frame, UnsupportedError, Value
from viewer.formats.webdataset.samples import samples, split_name
from viewer.formats.webdataset.tar import BLOCK, Member, Read, members

_SIZE, _CHECKSUM = slice(124, 136), slice(148, 156)


def edited_sample(frame: Frame, feature: str, value: Value) -> Frame:
    payload = frame.payload
    for member in members(_archive(payload), 0):
        if (parts := split_name(member.name)) and parts[1] == feature:
            break
    else:
        raise UnsupportedError(f"a sample has no member {feature!r}, and none can be added")
    data = _content(feature, value, payload[member.data_start : member.data_start + member.size])
    stored = _headers(payload, member, len(data)) + data + bytes(-len(data) % BLOCK)
    payload = payload[: member.start] + stored + payload[member.end :]
    return replace(next(samples(_archive(payload), 0)), offset=frame.offset, size=frame.size)


def _archive(payload: bytes) -> Read:
    ended = payload + bytes(2 * BLOCK)
    return lambda offset, length: ended[offset : offset + length]


def _content(field: str, value: Value, old: bytes) -> bytes:
    items = value if isinstance(value, list) else np.asarray(value).tolist()
    if len(items) != 1:
        raise UnsupportedError("a member holds one value, not a list")
    if field.endswith(".gz"):
        return gzip.compress(_content(field[:-3], value, b""), mtime=0)
    if not isinstance(items[0], bytes):
        return str(items[0]).encode() + old[len(old.rstrip()) :]
    if field.rpartition(".")[2] == "json":
        try:
            json.loads(items[0])
        except ValueError:
            raise UnsupportedError(f"the text of the member {field!r} must be JSON") from None
    return items[0]


def _headers(payload: bytes, member: Member, size: int) -> bytes:
    """As stored, but for the size. A pax header that states it too has to be written anew."""
    stored = bytearray(payload[member.start : member.data_start])
    if size == member.size:
        return bytes(stored)
    if b" size=" in stored[:-BLOCK]:
        import tarfile  # not at every launch

        with tarfile.open(fileobj=io.BytesIO(payload[member.start :])) as archive:
            info = next(iter(archive))
        info.size, info.pax_headers = size, {**info.pax_headers, "size": str(size)}
        return info.tobuf(tarfile.PAX_FORMAT, "utf-8")
    header = stored[-BLOCK:]
    header[_SIZE], header[_CHECKSUM] = b"%011o\0" % size, b" " * 8
    header[_CHECKSUM] = b"%06o\0 " % sum(header)
    return bytes(stored[:-BLOCK] + header)
