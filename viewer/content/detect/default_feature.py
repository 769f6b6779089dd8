"""Which feature says most at a glance."""

from math import log10

from viewer.content.arrays.slicing import is_picture
from viewer.content.detect.nested import holds_media
from viewer.content.model import AUDIO, BYTES, JSON, MESSAGE, TEXT, Content
from viewer.dataset.roles import Role, role_of

SUMMARY_PREFIX = "summary/"  # of TensorBoard's tags


def telling_rank(name: str, content: Content) -> float:
    """Pictures, sound, arrays, text, then lone numbers; among equals, the larger."""
    role = role_of(name)
    aside = -0.05 if Role.TOKENS in role else 0.5 * (Role.ASIDE in role)
    size = content.array.size if content.array is not None else sum(map(len, content.strings[:8]))
    larger = log10(size + 1) / 100
    if is_picture(content):
        header = content.header
        coloured = header is not None and header.channels > 2
        if header:  # so that of several cameras the first wins
            larger = log10(header.width * header.height) / 100
        named, mask = Role.PICTURE in role, Role.MASK in role
        return 10 + bool(header) + named + 0.2 * coloured - 3 * mask - aside + larger
    if content.kind == AUDIO:
        return 6.5 + larger
    if content.kind == MESSAGE:
        return 6.8 if content.strings and holds_media(content.strings[0]) else 2 - 3 * aside
    if content.numeric and (size > 4 or content.array is None):
        floats = content.array is not None and content.array.dtype.kind in "fc"
        return 4 + 0.3 * floats + 0.5 * (size >= 64) - aside + larger
    if content.kind in (TEXT, JSON):
        return (4.2 if size >= 40 else 2.5) - 2 * aside + larger
    if content.kind == BYTES:
        return (5 if size >= 256 else 0.8) + larger
    if not size:
        return 0.0
    return (
        1.5 + 1.2 * (size > 1 or Role.LABEL in role or name.startswith(SUMMARY_PREFIX)) - 2 * aside
    )
