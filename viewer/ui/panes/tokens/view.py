"""The tokens pane: one window of a row of ids at a time."""

from dataclasses import dataclass
from functools import partial
from typing import cast

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QDoubleSpinBox, QLineEdit, QSpinBox, QVBoxLayout, QWidget

from viewer.content.tokens.files import load_tokenizer
from viewer.content.tokens.passage import (
    PADDING,
    SKIPPED,
    UNKNOWN,
    Passage,
    TokenRun,
    find_phrase,
    read_passage,
)
from viewer.content.tokens.tokenizer import Tokenizer
from viewer.content.value_view import Focus
from viewer.core.formatting import counted, printable
from viewer.core.limits import MAX_TOKENS_SHOWN
from viewer.ui.jobs.lane import Lane
from viewer.ui.panes.base import BuiltInView, PerFeature, Readout, configured, strip, tool
from viewer.ui.panes.contract import Subject
from viewer.ui.panes.tokens.flow import TokenFlow
from viewer.ui.shell.protocol import Shell
from viewer.ui.widgets.labels import button, plain_label

_IN_A_TILE = 512
_SHORTEST = 8
_NOTES = {
    "segments": "Segments are those of {}.",
    "loss": "Grey italic tokens do not count towards the loss, according to {}.",
}


@dataclass(frozen=True, slots=True)
class TokenWindow:
    """`part` of a `row` of `size` ids. `marked` is a position to point out."""

    focus: Focus
    tokenizer: Tokenizer
    passage: Passage
    row: tuple[int, ...]
    part: range
    size: int
    length: int
    marked: int | None


class TokensView(BuiltInView):
    stepwise = True

    def __init__(self) -> None:
        super().__init__()
        self._shown: TokenWindow | None = None
        self._row, self._start = PerFeature(0), PerFeature(0)
        self._found: int | None = None
        self._folded, self._lane = True, Lane(self)
        self.flow, self.readout = TokenFlow(), Readout("")
        self.flow.pointed.connect(self._describe)
        self.borders = tool("Borders", "Tint each token", self._draw, True)
        self.borders.setChecked(True)
        self.unfold = tool("Padding", "Show each padding token", self._fold, True)
        self.row = configured(QSpinBox(prefix="Row "), keyboardTracking=False)
        # A corpus has more tokens than a QSpinBox can count.
        self.start = configured(QDoubleSpinBox(prefix="From ", decimals=0), keyboardTracking=False)
        self.start.setGroupSeparatorShown(True)
        self.length = QSpinBox(suffix=" tokens", minimum=_SHORTEST, maximum=MAX_TOKENS_SHOWN)
        configured(self.length, keyboardTracking=False, toolTip="The length of a window")
        self.phrase = QLineEdit(placeholderText="Find", clearButtonEnabled=True)
        self.earlier = tool("◂", "The window before", partial(self._turn, -1))
        self.later = tool("▸", "The next window", partial(self._turn, 1))
        self.row.valueChanged.connect(self._pick_row)
        self.start.valueChanged.connect(lambda start: self._move(int(start)))
        self.length.valueChanged.connect(self._resize)
        self.phrase.returnPressed.connect(self._find)
        self.offer = self._offer()
        self.windows = strip(self.earlier, self.start, self.later, self.length, self.phrase)
        self.bar = strip(self.readout, self.row, self.unfold, self.borders)
        self.column.addWidget(self.flow, 1)
        self.column.addWidget(self.offer, 1)
        self.add_controls(self.windows)
        self.add_controls(self.bar)

    def _offer(self) -> QWidget:
        page, centre = QWidget(), Qt.AlignmentFlag.AlignCenter
        label = plain_label(
            "If these are token ids, their tokenizer turns them into text.", True, True
        )
        label.setAlignment(centre)
        self.choose = button(
            "Choose Tokenizer…", lambda: cast(Shell, self.window()).action("tokenizer").trigger()
        )
        layout = QVBoxLayout(page)
        layout.addStretch()
        layout.addWidget(label)
        layout.addWidget(self.choose, alignment=centre)
        layout.addStretch()
        return page

    def prepare(self, subject: Subject) -> TokenWindow | None:
        focus, array = subject.focus, subject.focus.content.array
        choice = focus.interpreter.dataset.options.tokenizer
        if choice is None or array is None:
            return None
        tokenizer, size = load_tokenizer(choice.path), array.shape[-1] if array.ndim else 1
        chosen = min(focus.interpreter.choices.now.token_window, MAX_TOKENS_SHOWN)
        length = _IN_A_TILE if focus.compact else chosen
        at, start, marked = self._row.get(focus), self._start.get(focus), self._found
        if (item := focus.position.row) is not None and not self._shows_same(focus):
            at, marked = divmod(item, size)
            start = marked - marked % length
        row = (
            (min(at if focus.step is None else focus.step, array.shape[0] - 1),)
            if array.ndim == 2
            else ()
        )
        start = start if start < size and size > length else 0
        part = range(start, min(start + length, size))
        passage = read_passage(tokenizer, focus.reading, focus.name, row, part, self._folded)
        sources = passage.sources
        focus.notes += [
            note.format(sources[what]) for what, note in _NOTES.items() if what in sources
        ]
        return TokenWindow(focus, tokenizer, passage, row, part, size, length, marked)

    def _shows_same(self, focus: Focus) -> bool:
        """A place is pointed out once, and then the user may leave it."""
        before = self._shown.focus if self._shown else None
        return before is not None and (before.reading, before.key, before.position) == (
            focus.reading,
            focus.key,
            focus.position,
        )

    def display(self, shown: TokenWindow | None) -> None:
        self._shown, self._found = shown, None
        self.offer.setVisible(shown is None)
        self.flow.setVisible(shown is not None)
        self.bar.setVisible(shown is not None and not self.compact)
        long = shown is not None and (shown.size > shown.length or shown.focus.reading.whole)
        self.windows.setVisible(long and not self.compact)
        if shown is None:
            return
        array, padding = shown.focus.content.array, shown.passage.padding
        assert array is not None
        with QSignalBlocker(self.row), QSignalBlocker(self.start), QSignalBlocker(self.length):
            self.row.setMaximum(min(array.shape[0], 1 << 31) - 1 if shown.row else 0)
            self.row.setValue(shown.row[0] if shown.row else 0)
            self.start.setMaximum(shown.size - 1)
            self.start.setSingleStep(shown.length)
            self.start.setValue(shown.part.start)
            self.length.setValue(shown.length)
        self.row.setVisible(self.row.maximum() > 0 and shown.focus.step is None)
        self.unfold.setVisible(padding > 0)
        self.earlier.setEnabled(shown.part.start > 0)
        self.later.setEnabled(shown.part.stop < shown.size)
        hint = counted(shown.size, "token") + f", {padding:,} of them padding" * bool(padding)
        self.readout.hint, self.readout.reading = f"{hint}. Point for ids.", "?"
        self.readout.say("")
        self._draw()
        if shown.marked is not None:
            self.flow.point_out(shown.marked)

    def _draw(self) -> None:
        if shown := self._shown:
            footer = "\n… Show it alone to read on." * (
                self.compact and shown.part.stop < shown.size
            )
            self.flow.show_stretches(
                shown.passage.stretches, shown.tokenizer.ends, self.borders.isChecked(), footer
            )
            document = self.flow.document()  # its lines are taller than those of plain text
            self.text_size = document.blockCount() + 1, document.characterCount()

    def _describe(self, one: TokenRun | None) -> None:
        if one is None or not one.ids or self._shown is None:
            self.readout.say("")
            return
        many = len(one.ids) > 1
        place = f"{one.start:,}" + f"–{one.start + len(one.ids) - 1:,}" * many
        ids = list(dict.fromkeys(one.ids))[:4] if one.kind in (PADDING, SKIPPED) else one.ids
        pieces = self._shown.tokenizer.pieces
        named = ", ".join(f"{n} {pieces[n]}" if n in pieces else str(n) for n in ids)
        remark = ", outside the vocabulary" * (one.kind == UNKNOWN)
        self.readout.say(printable(f"At {place}: id{'s' * (len(ids) > 1)} {named}{remark}"))

    def _fold(self) -> None:
        self._folded = not self.unfold.isChecked()
        self.outdated.emit()

    def _turn(self, by: int) -> None:
        self.start.stepBy(by)

    def _pick_row(self, row: int) -> None:
        if self._shown:
            self._row.set(self._shown.focus, row)
            self.outdated.emit()

    def _move(self, start: int) -> None:
        if self._shown:
            self._start.set(self._shown.focus, start)
            self.outdated.emit()

    def _resize(self, length: int) -> None:
        if self._shown:
            self._shown.focus.interpreter.choices.set_token_window(length)
            self.outdated.emit()

    def _find(self) -> None:
        """From the window's start, or from the last find, to the end of the row."""
        shown, phrase = self._shown, self.phrase.text().strip()
        if shown and phrase and (array := shown.focus.content.array):
            start = shown.part.start if shown.marked is None else shown.marked + 1
            self.readout.say("Searching…")
            work = partial(find_phrase, shown.tokenizer, array, shown.row, phrase, start)
            self._lane.submit(work, partial(self._show_find, shown, start))

    def _show_find(self, searched: TokenWindow, start: int, position: int | None) -> None:
        if searched is not self._shown:
            return
        if position is None:
            self.readout.say(f"Not found from token {start:,} on.")
        else:
            self._found = position
            self._move(position - position % searched.length)
