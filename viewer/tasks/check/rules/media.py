"""Finds sound and video that is cut or damaged, and other things in their place."""

from viewer.content.detect import junk
from viewer.content.media.verify import judge_media
from viewer.core.cancel import check_cancelled
from viewer.core.plugins import traits
from viewer.dataset.roles import Role, role_of
from viewer.tasks.check.block_rows import BlockRows
from viewer.tasks.check.notes import Fault, Notes, Trait
from viewer.tasks.check.rules.contents import IMAGE, MEDIA, OTHER, UNKNOWN
from viewer.tasks.check.tally import Odd, Tally

_AGAIN = "Write the record again from the original, or drop it."


def look(rows: BlockRows, notes: Notes) -> None:
    for name, clips in rows.clips.items() if notes.first_look else ():
        for row, item, data, format_name in clips:
            check_cancelled()
            verdict, start = judge_media(bytes(data), format_name), f"The {format_name} in {name}"
            if flaw := verdict.flaw:
                cause = f"A download or a write failed. {_AGAIN}" if flaw.certain else "Play it."
                severity = "error" if flaw.certain else "warning"
                message = f"{start} {flaw.value}. {cause}"
                notes.add(row, Fault("media", severity, message, name), item)
            if verdict.unread:
                message = f"{start} was not decoded, so damage may have gone unseen. "
                notes.add(
                    row, Fault("unsupported", "warning", message + verdict.unread, name), item
                )


def odd(tally: Tally) -> Odd:
    for aspect in (OTHER, IMAGE):
        for name, counts in tally.of(aspect).items():
            for value in counts:
                what = f"a {value} image" if aspect == IMAGE else value
                if value != MEDIA and (fault := _foreign(tally, name, what)):
                    yield Trait(name, aspect, value), fault


def _foreign(tally: Tally, name: str, what: str) -> Fault | None:
    clips = tally.of(OTHER).get(name, {MEDIA: 0}).get(MEDIA, 0)
    mostly = 2 * clips > tally.total(OTHER, name) + tally.total(IMAGE, name)
    # In an archive, a decoder goes by the member's ending.
    named = Role.MEDIA_FILE in role_of(name) and traits.TF_EXAMPLE not in tally.declared.traits
    if not (mostly or named):
        return None
    if what in junk.OTHER_MEDIA:
        message = f"{name} is {what} here, which is not decoded, so it was not checked."
        return Fault("unsupported", "warning", message, name)
    start = "mostly holds sound or video, but here" if mostly else "is named as sound or video, but"
    found = "bytes of no known format" if what == UNKNOWN else what
    sure = mostly or clips or what in junk.FAILED_DOWNLOADS | junk.NEVER_MEANT
    message = f"{name} {start} it is {found}. {_AGAIN}"
    return Fault("media", "error" if sure else "warning", message, name)
