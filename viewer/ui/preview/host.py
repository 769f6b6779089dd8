"""Shows one feature, in the pane that suits it."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QStackedWidget, QVBoxLayout, QWidget

from viewer.core.formatting import printable
from viewer.core.plugins import registry
from viewer.ui.panes.base import BuiltInView
from viewer.ui.panes.contract import Pane, PaneView
from viewer.ui.preview.pane_choice import Answer
from viewer.ui.preview.stepping.slice_bar import SliceBar
from viewer.ui.widgets.labels import plain_label
from viewer.ui.widgets.theme import MARGIN

_ABSENT = "This record has no value here."


class PaneHost(QWidget):
    """`answer` is what is on screen, and `view` the widget that shows it, if any does.

    A `compact` host is a tile of the overview, whose views leave out their controls.
    """

    outdated = Signal()
    record_requested = Signal(object, object)
    look_changed = Signal(object)
    step_picked = Signal(object)
    choice_made = Signal()

    def __init__(self, compact: bool) -> None:
        super().__init__()
        self.compact = compact
        self.answer: Answer | None = None
        self.view: PaneView | None = None
        self.views: dict[str, PaneView] = {}
        self.stack, self.slice_bar = QStackedWidget(), SliceBar()
        self.message = plain_label(wrap=True, muted=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.message.setMargin(4 if compact else 24)
        self.notes = plain_label(wrap=True, muted=True)
        self.notes.setContentsMargins(MARGIN, 0, MARGIN, 4)
        self.stack.addWidget(self.message)
        self.stack.setMinimumSize(*((40, 20) if compact else (280, 120)))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        for part in (self.stack, self.notes, self.slice_bar):
            layout.addWidget(part, int(part is self.stack))
        self.say("")

    @property
    def redraws_each_step(self) -> bool:
        """Otherwise its view holds all the steps, or none, and `show_step` is enough."""
        if self.answer is None or not (focus := self.answer.subject.focus).steps:
            return self.answer is None
        if not isinstance(view := self.view, BuiltInView):
            return True
        if view.sliced and (slicing := self.answer.slicing):
            return focus.content.array is None or 0 in slicing.sliding
        return view.stepwise

    def say(self, text: str) -> None:
        self.answer = self.view = None
        self.message.setText(printable(text))
        self.stack.setCurrentWidget(self.message)
        self.notes.hide()
        self.slice_bar.hide()

    def make_view(self, answer: Answer) -> bool:
        """Build the winner's widget if it is lacking. True if the answer must be asked anew."""
        pane = answer.winner
        if pane is None or answer.ready or answer.failure:
            return False
        try:
            self.views[pane.name] = self.views.get(pane.name) or self._created(pane)
        except Exception as error:
            answer.failure = registry.note_failure(pane, error)
        return not answer.failure

    def _created(self, pane: Pane) -> PaneView:
        view = pane.create()
        view.outdated.connect(self._note_outdated)
        view.record_requested.connect(self.record_requested)
        if isinstance(view, BuiltInView):
            view.look_changed.connect(self.look_changed)
            view.step_picked.connect(self.step_picked)
            view.choice_made.connect(self.choice_made)
            if self.compact:
                view.make_compact()
        self.stack.addWidget(view)
        return view

    def _note_outdated(self) -> None:
        if self.sender() is self.view:
            self.outdated.emit()

    def show_answer(self, answer: Answer) -> None:
        self.answer, self.view = answer, None
        if (pane := answer.winner) and not answer.failure:
            try:
                self.views[pane.name].display(answer.prepared)
                self.view = self.views[pane.name]
            except Exception as error:
                answer.failure = registry.note_failure(pane, error)
        if self.view is None:
            advice = "" if self.compact else " Choose another feature in the tree."
            text = printable(answer.failure or _ABSENT + advice)
            self.message.setText(text.replace(". Run pip ", ".\nRun pip "))  # or it wraps within
        self.stack.setCurrentWidget(self.view or self.message)
        self.stack.setEnabled(True)
        notes = [] if self.compact else list(dict.fromkeys(answer.subject.focus.notes))[:4]
        self.notes.setText("\n".join(map(printable, notes)))
        self.notes.setVisible(bool(notes))
        view = self.views.get(pane.name) if pane else None
        sliced = isinstance(view, BuiltInView) and view.sliced
        choosable = not self.compact and (not isinstance(view, BuiltInView) or view.has_axes)
        taken = view.taken_axes if isinstance(view, BuiltInView) else ()
        self.slice_bar.show_slicing(answer.subject.focus, answer.slicing, sliced, choosable, taken)

    def show_step(self, step: int, count: int) -> None:
        if isinstance(self.view, BuiltInView):
            self.view.show_step(step, count)
