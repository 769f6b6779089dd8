"""How much of the window suits the preview of a dataset."""

from enum import StrEnum

from viewer.content.arrays.slicing import is_picture
from viewer.content.model import AUDIO
from viewer.core.limits import KIB
from viewer.ui.preview.pane_choice import Answers
from viewer.ui.session.session import Session

_MANY, _FEW = 1000, 20
_SMALL, _LARGE = 2 * KIB, 256 * KIB
_FULL_PAGE = 4


class Proportions(StrEnum):
    SINGLE = "single"  # the one record's row lies above the preview
    LARGE = "large"
    USUAL = "usual"
    SMALL = "small"


def proportions_for(session: Session, answers: Answers) -> Proportions:
    """From the first record shown, so that the layout need not wait for the scan."""
    dataset, record = session.dataset, session.record
    if record is None or session.view.gallery:
        return Proportions.USUAL
    counted = all(shard.counted for shard in dataset.shards)
    count = dataset.rows if counted else max(dataset.rows, dataset.size // max(record.size, 1))
    if count == 1 and len(dataset.shards) == 1:
        return Proportions.SINGLE
    shown = [one.subject.focus for one in answers.tiles or [answers.main]]
    episode = len(shown) > 1 and any(focus.steps > 1 for focus in shown)
    if episode or len(shown) >= _FULL_PAGE or (count <= _FEW and record.size >= _LARGE):
        return Proportions.LARGE
    media = any(is_picture(one.content) or one.content.kind == AUDIO for one in shown)
    plain = not (media or answers.tiles or session.whole)
    return (
        Proportions.SMALL
        if plain and count >= _MANY and record.size < _SMALL
        else Proportions.USUAL
    )
