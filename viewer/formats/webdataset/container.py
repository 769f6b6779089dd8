"""WebDataset: a tar archive in which neighbouring files of one base name form a sample."""

from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import BinaryIO

from viewer import Batch, ByteSource, Container, Frame, Span, UnsupportedError, Value
from viewer.formats.webdataset.editing import edited_sample
from viewer.formats.webdataset.regular import regular_batch
from viewer.formats.webdataset.samples import Fields, key_of, samples, split_name
from viewer.formats.webdataset.tar import BLOCK, MAGIC, MAGIC_AT, buffered, members, parse_header

_MANY_SAMPLES = 32
_RECORD_BYTES = 20 * BLOCK  # tar pads an archive to a multiple of this
_HEADER_PARTS = (
    (0, 100, "key", "name"),
    (100, 124, "value", "mode and owner"),
    (124, 136, "length", "size, in octal"),
    (136, 148, "value", "time"),
    (156, MAGIC_AT, "value", "type and link"),
    (MAGIC_AT, MAGIC_AT + 8, "magic", "magic"),
    (MAGIC_AT + 8, BLOCK, "value", "owner's name and folder"),
)


class WebDataset(Container):
    name = "webdataset"
    title = "WebDataset"
    extensions = (".tar", ".tgz")
    guarantee = (
        "WebDataset: every tar header and the archive's end were verified. Tar has no checksum of "
        "a member's content, so only a deep check, or gzip's checksum, can find changed bytes."
    )

    def score(self, head: bytes) -> float:
        if MAGIC not in head and not parse_header(head[:BLOCK]):
            return 0
        found = list(members(lambda offset, length: head[offset : offset + length], 0))
        if not found:
            return 0
        whole = [member for member in found if not member.finding]
        sampled = any(key_of(member) for member in whole)
        if found[0].finding:
            # Other formats may hold a tar archive as a value, though hardly on its block grid.
            on_grid = sampled and whole[0].start % BLOCK == 0
            return on_grid * (0.6 if head.startswith(MAGIC, MAGIC_AT) else 0.3)
        goes_on = found[-1].finding is not None
        return 1 if sampled else 0.6 * goes_on

    def scan(self, source: ByteSource, position: int, verify: bool) -> Iterator[Batch]:
        read = buffered(source.read)
        for last_try in (False, True):  # an archive may start with the entry of a folder
            while batch := regular_batch(read, position):
                yield batch
                position = batch.end
            for batch in Batch.gather(samples(read, position)):
                yield batch
                position = batch.end
                if not last_try and len(batch) >= _MANY_SAMPLES and not batch.findings:
                    break
            else:
                return

    def write(self, frames: Iterable[Frame], out: BinaryIO) -> None:
        written, last_key = 2 * BLOCK, None
        for frame in frames:
            key = frame.fields.key if isinstance(frame.fields, Fields) else None
            if key and key == last_key:
                raise UnsupportedError(
                    f"Two samples in a row have the key {key!r}, and would read back as one. "
                    "Write them to separate files."
                )
            out.write(frame.payload)
            written, last_key = written + len(frame.payload), key
        out.write(bytes(2 * BLOCK + -written % _RECORD_BYTES))

    def edited_frame(self, frame: Frame, feature: str, value: Value) -> Frame:
        return edited_sample(frame, feature, value)

    def spans(self, source: ByteSource, offset: int, size: int) -> list[Span]:
        end, spans = offset + size, []
        for member in takewhile(lambda one: one.start < end, members(source.read, offset)):
            if member.finding:
                spans.append(Span(member.start, member.end, "damage", "no valid tar header"))
                continue
            header, data_end = member.data_start - BLOCK, member.data_start + member.size
            field = (split_name(member.name) or (None, None))[1]
            spans += [
                Span(member.start, header, "value", "extended header"),
                *(Span(header + a, header + b, *about) for a, b, *about in _HEADER_PARTS),
                Span(header + 148, header + 156, "checksum", f"checksum of {member.name}'s header"),
                Span(member.data_start, data_end, "payload", member.name, field),
                Span(data_end, member.end, "padding", "padding"),
            ]
        return [
            Span(span.start, min(span.end, end), span.role, span.label, span.feature)
            for span in sorted(spans, key=lambda span: span.start)
            if span.start < min(span.end, end)
        ]
