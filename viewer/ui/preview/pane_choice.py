"""What the preview asks of a worker: for each host, who bids, who wins, and what it shows."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from viewer.content.arrays.slicing import Slicing
from viewer.content.interpreter import Interpreter
from viewer.content.model import BYTES
from viewer.content.overview import facts_of
from viewer.content.record_content import Reading
from viewer.content.value_view import Focus, Position
from viewer.core.cancel import check_cancelled
from viewer.core.errors import DecodeError, ReadError, RecordscopeError, UnsupportedError
from viewer.core.plugins import registry
from viewer.core.values import Value
from viewer.dataset.record import StoredRecord
from viewer.dataset.shard import Shard
from viewer.ui.panes.base import BuiltInView
from viewer.ui.panes.builtin import BuiltInPane
from viewer.ui.panes.contract import Pane, PaneView, Subject

_TAB_ORDER = (
    "pattern",
    "run",
    "tokens",
    "image",
    "volume",
    "points",
    "sound",
    "curves",
    "plot",
    "values",
    "text",
    "fields",
    "steps",
)
_LAST_TAB = "hex"
_WORTH_A_HINT = 32


@dataclass(frozen=True, slots=True)
class Wish:
    """`wanted` names the panes to prefer, best first. Without `views`, the panes only bid."""

    feature: str | None
    position: Position
    wanted: tuple[str, ...]
    views: Mapping[str, PaneView] | None


@dataclass(frozen=True, slots=True)
class PaneQuestion:
    """`record` is None for a whole array. With a `page`, the facts that it leaves out are due."""

    interpreter: Interpreter
    shard: Shard
    record: StoredRecord | None
    reading: Reading | None
    main: Wish
    tiles: tuple[Wish, ...] = ()
    page: frozenset[str] | None = None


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


@dataclass(slots=True)
class Answers:
    """They come together, so that the panes never show different steps or records."""

    question: PaneQuestion
    main: Answer
    tiles: list[Answer]
    facts: list[tuple[str, str]] | None


def answer_all(question: PaneQuestion) -> Answers:
    interpreter, record = question.interpreter, question.record
    reading = question.reading or (
        interpreter.reading(record) if record else interpreter.whole_reading(question.shard)
    )
    return Answers(
        question,
        _answer(question, reading, question.main, False),
        [_answer(question, reading, wish, True) for wish in question.tiles],
        None if question.page is None else facts_of(reading, question.page),
    )


def _tab_place(pane: Pane) -> int:
    if pane.name in _TAB_ORDER:
        return _TAB_ORDER.index(pane.name)
    return len(_TAB_ORDER) + (pane.name == _LAST_TAB)


def _stored(reading: Reading, feature: str | None) -> Value | None:
    try:
        return None if feature is None else reading.features.get(feature)
    except (DecodeError, UnsupportedError):
        return None


def _answer(question: PaneQuestion, reading: Reading, wish: Wish, compact: bool) -> Answer:
    check_cancelled()
    record, value = question.record, _stored(reading, wish.feature)
    focus = Focus(question.interpreter, reading, wish.feature or "", wish.position, compact)
    result = Answer(Subject(question.shard, record, wish.feature, value, focus))
    if record and record.error:
        result.faults.append(f"The record does not decode: {record.error}.")
    if focus.content.fault:
        result.faults.append(focus.content.fault)
    elif focus.content.kind == BYTES and len(focus.content.strings[0]) >= _WORTH_A_HINT:
        focus.notes.append("These bytes are of no known kind. Try View as for pixels or numbers.")
    stored = question.shard.table.arrays.get(wish.feature or "")
    if stored is not None and stored.dtype.metadata and "note" in stored.dtype.metadata:
        focus.notes.append(stored.dtype.metadata["note"])
    if compact and value is None:
        return result
    for pane in sorted(registry.plugins(registry.PANES, Pane), key=_tab_place):
        try:
            if (bid := float(pane.score(result.subject))) > 0:
                result.bids[pane] = bid
        except ReadError:
            raise
        except (DecodeError, UnsupportedError):
            continue  # from `Subject.array`: the value is at fault, and not the pane
        except Exception as error:
            focus.notes.append(registry.note_failure(pane, error))
    by_name = {pane.name: pane for pane in result.bids}
    preferred = next((by_name[name] for name in wish.wanted if name in by_name), None)
    result.winner = preferred or max(result.bids, key=result.bids.__getitem__, default=None)
    if result.winner and wish.views is not None:
        _prepare(result, result.winner, wish.views.get(result.winner.name))
    return result


def _prepare(result: Answer, pane: Pane, view: PaneView | None) -> None:
    focus = result.subject.focus
    try:
        if view is None:
            if isinstance(pane, BuiltInPane):
                pane.load()
            return
        result.ready = True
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
