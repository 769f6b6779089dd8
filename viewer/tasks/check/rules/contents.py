"""Tells what each byte string is, and finds those that are not what their feature should hold."""

from collections import defaultdict
from contextlib import suppress

from viewer.content.detect import junk
from viewer.content.images.headers import image_format, read_header
from viewer.content.images.verify import ENCODE_AGAIN
from viewer.content.media.signatures import media_format
from viewer.core.errors import DecodeError, UnsupportedError
from viewer.core.plugins import traits
from viewer.dataset.roles import Role, role_of
from viewer.tasks.check.block_rows import BlockRows, Picture
from viewer.tasks.check.notes import Fault, Notes, Trait
from viewer.tasks.check.tally import Odd, Tally

IMAGE, OTHER = "image format", "other content"
UNKNOWN = "bytes of no known image format"
MEDIA = "sound or video"
_ANIMATED = "animated GIF"
_HEAD_BYTES = 32
_USUAL = ("JPEG", "PNG")
_TENSORFLOW_REFUSES = (_ANIMATED, "BMP", "WebP", "TIFF")


def look(rows: BlockRows, notes: Notes) -> None:
    """Fills in `rows.pictures` and `rows.clips`."""
    for name in rows.columns:
        found: dict[tuple[str, str], list[tuple[int, int]]] = defaultdict(list)
        for row, item, data in rows.blobs(name):
            if format_name := image_format(bytes(data[:_HEAD_BYTES])):
                rows.pictures.setdefault(name, []).append(Picture(row, item, data, format_name))
                animated = format_name == "GIF" and _is_animated(bytes(data))
                found[IMAGE, _ANIMATED if animated else format_name].append((row, item))
            elif format_name := media_format(data):
                rows.clips.setdefault(name, []).append(Picture(row, item, data, format_name))
                found[OTHER, MEDIA].append((row, item))
            elif len(data) or traits.SCHEMA not in rows.declared.traits:  # or it is just unset
                found[OTHER, junk.describe(data) or UNKNOWN].append((row, item))
        for (aspect, value), places in found.items():
            held, items = zip(*places, strict=True)
            notes.trait(held, Trait(name, aspect, value), items)


def _is_animated(data: bytes) -> bool:
    with suppress(DecodeError, UnsupportedError):  # the rule for pictures says so
        return read_header(data).frames > 1
    return False


def _mostly_images(tally: Tally, feature: str) -> bool:
    return tally.total(IMAGE, feature) > tally.total(OTHER, feature)


def _is_image_file(tally: Tally, feature: str) -> bool:
    """In an archive, a decoder goes by the member's ending."""
    return Role.IMAGE_FILE in role_of(feature) and traits.TF_EXAMPLE not in tally.declared.traits


def is_for_images(tally: Tally, feature: str) -> bool:
    """If not, a value that starts like an image does so by chance."""
    return _mostly_images(tally, feature) or _is_image_file(tally, feature)


def odd(tally: Tally) -> Odd:
    for name, counts in tally.of(OTHER).items():
        images = _mostly_images(tally, name)
        for what in counts:
            if fault := (_among_images if images else _among_others)(tally, name, what):
                yield Trait(name, OTHER, what), fault
    for name, counts in tally.of(IMAGE).items():
        usual = max(_USUAL, key=counts.__getitem__)
        for what, count in counts.items():
            fewer = count < sum(counts[one] for one in _USUAL)
            if fewer and (fault := _other_format(tally, name, what, usual)):
                yield Trait(name, IMAGE, what), fault


def _among_images(tally: Tally, name: str, what: str) -> Fault:
    start = f"{name} mostly holds images, but here it is {what}"
    if what not in junk.OTHER_IMAGES:
        return Fault("image", "error", f"{start}. {ENCODE_AGAIN}", name)
    start = f"{name} is {what} here, unlike its neighbours"
    if traits.TF_EXAMPLE in tally.declared.traits and "JPEG XL" not in what:
        return Fault(
            "image", "error", f"{start}. TensorFlow cannot decode it. {ENCODE_AGAIN}", name
        )
    return Fault(
        "image", "warning", f"{start}. It was not checked, and not all decoders read it.", name
    )


def _among_others(tally: Tally, name: str, what: str) -> Fault | None:
    is_file = bool(role_of(name) & (Role.MAIN_PICTURE | Role.IMAGE_FILE))
    if what in junk.NEVER_MEANT or (is_file and what in junk.FAILED_DOWNLOADS):
        message = f"{name} holds {what}. Write the record again, or drop it."
        kind, severity = ("payload", "error") if is_file else ("schema", "warning")
        return Fault(kind, severity, message, name)
    if _is_image_file(tally, name) and what not in junk.OTHER_IMAGES:
        message = f"{name} is named as an image, but it is {what}. {ENCODE_AGAIN}"
        return Fault("image", "warning", message, name)
    return None


def _other_format(tally: Tally, name: str, what: str, usual: str) -> Fault | None:
    """Pillow, which decodes for WebDataset, reads them all."""
    start = f"{name} is mostly {usual}, but here it is {'an' if what == _ANIMATED else 'a'} {what}"
    cause = f"A file was stored without a look at its content. Encode it as {usual}, or drop it."
    if traits.TF_EXAMPLE in tally.declared.traits and what in _TENSORFLOW_REFUSES:
        fails = "fails, or gives a fourth axis" if what == "WebP" else "fails"
        message = f"{start}, on which TensorFlow's decode_{usual.lower()} {fails}. {cause}"
        return Fault("image", "error", message, name)
    if traits.MXNET_LABEL in tally.declared.traits and what.endswith("GIF"):
        return Fault("image", "warning", f"{start}, which older OpenCV cannot read. {cause}", name)
    return None
