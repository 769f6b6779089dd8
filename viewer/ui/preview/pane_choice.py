"""One request of the preview, as a worker answers it: who bids, who wins, and what it shows."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from PySide6.QtGui import QImage

from viewer.content.arrays.slicing import Slicing
from viewer.content.images.thumbnails import thumbnail_of
from viewer.content.interpreter import Interpreter
from viewer.content.model import BYTES
from viewer.content.record_content import Reading
from viewer.content.value_view import Focus, Position
from viewer.core import registry
from viewer.core.errors import DecodeError, ReadError, RecordscopeError, UnsupportedError
from viewer.core.values import Value
from viewer.dataset.record import StoredRecord
from viewer.dataset.shard import Shard
from viewer.ui.panes.base import BuiltInView
from viewer.ui.panes.contract import Pane, PaneView, Subject
from viewer.ui.preview.still import STILL_SIDE
from viewer.ui.widgets.raster import to_image

_TAB_ORDER = ("pattern", "run", "image", "plot", "values", "text", "steps")
_LAST_TAB = "hex"
_WORTH_A_HINT = 32


@dataclass(frozen=True, slots=True)
class Request:
    """`record` is None for a whole array. `wanted` names the panes to prefer, best first."""

    interpreter: Interpreter
    shard: Shard
    record: StoredRecord | None
    feature: str | None
    position: Position
    reading: Reading | None
    wanted: tuple[str, ...]
    views: Mapping[str, PaneView]


@dataclass(slots=True)
class Answer:
    """Without `ready`, the winner has no widget yet. `failure` stands in for what it would show."""

    subject: Subject
    bids: dict[Pane, float] = field(default_factory=dict)
    winner: Pane | None = None
    ready: bool = False
    prepared: object = None
    failure: str | None = None
    slicing: Slicing | None = None
    faults: list[str] = field(default_factory=list)
    still: QImage | None = None


def _tab_place(pane: Pane) -> int:
    if pane.name in _TAB_ORDER:
        return _TAB_ORDER.index(pane.name)
    return len(_TAB_ORDER) + (pane.name == _LAST_TAB)


def _stored(reading: Reading, feature: str | None) -> Value | None:
    try:
        return None if feature is None else reading.features.get(feature)
    except (DecodeError, UnsupportedError):
        return None


def answer(request: Request) -> Answer:
    interpreter, shard, record = request.interpreter, request.shard, request.record
    reading = request.reading or (
        interpreter.reading(record) if record else interpreter.whole_reading(shard)
    )
    focus = Focus(interpreter, reading, request.feature or "", request.position)
    result = Answer(
        Subject(shard, record, request.feature, _stored(reading, request.feature), focus)
    )
    if record and record.error:
        result.faults.append(f"The record does not decode: {record.error}.")
    if focus.content.fault:
        result.faults.append(focus.content.fault)
    elif focus.content.kind == BYTES and len(focus.content.strings[0]) >= _WORTH_A_HINT:
        focus.notes.append("These bytes are of no known kind. Try View as for pixels or numbers.")
    for pane in sorted(registry.plugins(registry.PANES, Pane), key=_tab_place):
        try:
            if (bid := float(pane.score(result.subject))) > 0:
                result.bids[pane] = bid
        except ReadError:
            raise
        except Exception as error:
            focus.notes.append(registry.note_failure(pane, error))
    by_name = {pane.name: pane for pane in result.bids}
    preferred = next((by_name[name] for name in request.wanted if name in by_name), None)
    result.winner = preferred or max(result.bids, key=result.bids.__getitem__, default=None)
    if result.winner and (view := request.views.get(result.winner.name)):
        _prepare(result, result.winner, view)
    elif result.winner and result.winner.name == "image" and "pyqtgraph" not in sys.modules:
        with suppress(DecodeError, UnsupportedError):  # the pane itself will say why
            pixels = thumbnail_of(focus.reading, focus.name, STILL_SIDE, True, exact=False)
            result.still = None if pixels is None else to_image(pixels)
    return result


def _prepare(result: Answer, pane: Pane, view: PaneView) -> None:
    focus, result.ready = result.subject.focus, True
    try:
        if isinstance(view, BuiltInView) and view.sliced:
            result.slicing = focus.slicing
            focus.notes += focus.item.notes
            result.faults += filter(None, [focus.item.fault])
        result.prepared = view.prepare(result.subject)
    except RecordscopeError as error:
        result.failure = str(error)
    except MemoryError:
        result.failure = "There is not enough memory to show this value."
    except Exception as error:
        result.failure = registry.note_failure(pane, error)
