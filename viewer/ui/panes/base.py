"""What the built-in panes are put together from."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar
from weakref import WeakKeyDictionary

from PySide6.QtCore import QEvent, QSignalBlocker, Qt, Signal
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QSizePolicy, QToolButton, QVBoxLayout, QWidget

from viewer.content.interpreter import Interpreter
from viewer.content.value_view import Focus
from viewer.ui.panes.contract import PaneView
from viewer.ui.widgets.labels import ElidedLabel
from viewer.ui.widgets.theme import MARGIN

T = TypeVar("T")
W = TypeVar("W", bound=QWidget)


class BuiltInView(PaneView):
    """`commands` are what the Preview menu can do here. `sliced` views get the slice bar.

    A view follows the cursor in one of two ways. If it is `sliced` or `stepwise`, it is prepared
    anew for each step. If it holds all the steps at once, it marks one in `show_step`.

    In a tile of the overview, its `controls` are hidden. `display` may set the `aspect` of a
    picture, or the `text_size` in lines and characters, and the tile is shaped to suit.
    """

    look_changed = Signal(object)  # a Look for the feature in view
    step_picked = Signal(object)
    choice_made = Signal()  # the interpreter reads some values otherwise
    sliced = stepwise = False
    taken_axes: tuple[int, ...] = ()  # if `sliced`: it moves along these itself
    has_axes = True  # if `sliced`: the user may choose them

    def __init__(self) -> None:
        super().__init__()
        self.compact = False
        self.controls: list[QWidget] = []
        self.aspect: float | None = None
        self.text_size: tuple[int, int] | None = None
        self.commands: dict[str, Callable[[], object]] = {}
        self.column = QVBoxLayout(self)
        self.column.setContentsMargins(0, 0, 0, 0)
        self.column.setSpacing(0)

    def add_controls(self, row: QWidget) -> None:
        """Add a row that only the pane shown alone has room for."""
        self.controls.append(row)
        self.column.addWidget(row)

    def make_compact(self) -> None:
        self.compact = True
        for row in self.controls:
            row.hide()

    def show_step(self, step: int, count: int) -> None:
        """The cursor is at one of `count` steps. This follows each `display` and each move."""

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and self.isVisible():
            self.outdated.emit()  # to draw in the new theme's colours


class PerFeature(Generic[T]):
    """A setting of a view for each feature, which lasts as long as its dataset is open."""

    def __init__(self, default: T) -> None:
        self._default = default
        self._values: WeakKeyDictionary[Interpreter, dict[str, T]] = WeakKeyDictionary()

    def get(self, focus: Focus) -> T:
        return self._values.get(focus.interpreter, {}).get(focus.key, self._default)

    def set(self, focus: Focus, value: T) -> None:
        self._values.setdefault(focus.interpreter, {})[focus.key] = value


def configured(widget: W, **properties: object) -> W:
    """Constructors take inherited Qt properties too, but their type stubs do not."""
    for name, value in properties.items():
        widget.setProperty(name, value)
    return widget


def strip(*parts: QWidget | None, top: int = 3, bottom: int = 3) -> QWidget:
    """A row of controls; None is a stretch."""
    row = QWidget()
    layout = QHBoxLayout(row)
    layout.setContentsMargins(MARGIN, top, MARGIN, bottom)
    layout.setSpacing(6)
    for part in parts:
        if part is None:
            layout.addStretch()
        else:
            layout.addWidget(part, int(isinstance(part, Readout)))
    return row


def tool(text: str, tip: str, slot: Callable[[], object], checkable: bool = False) -> QToolButton:
    made = configured(QToolButton(autoRaise=True), text=text, toolTip=tip, checkable=checkable)
    made.clicked.connect(lambda: slot())
    return made


class Readout(ElidedLabel):
    """What lies under the cursor; while that is nothing, a quiet hint."""

    def __init__(self, hint: str = "Scroll to zoom, drag to pan, point for values") -> None:
        super().__init__()
        self.hint, self.reading = hint, "?"
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.say("")

    def say(self, reading: str) -> None:
        if reading != self.reading:
            roles, self.reading = QPalette.ColorRole, reading
            self.setForegroundRole(roles.WindowText if reading else roles.PlaceholderText)
            self.setText(reading or self.hint)


class Picker(QComboBox):
    """Calls back only when the user picks. Unless it is given a width, it fits its choices."""

    def __init__(self, tip: str, on_pick: Callable[[int], object], characters: int = 0) -> None:
        super().__init__(maxVisibleItems=20)
        self.setToolTip(tip)
        self.setAccessibleName(tip)
        policy = QComboBox.SizeAdjustPolicy
        self.setMinimumContentsLength(characters)
        self.setSizeAdjustPolicy(
            policy.AdjustToMinimumContentsLengthWithIcon if characters else policy.AdjustToContents
        )
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # the arrow keys go on stepping records
        self._choices: list[str] = []
        self.activated.connect(on_pick)

    def offer(self, choices: Sequence[str], current: int) -> None:
        """With no choices it hides."""
        with QSignalBlocker(self):
            if list(choices) != self._choices:
                self._choices = list(choices)
                self.clear()
                self.addItems(self._choices)
            self.setCurrentIndex(current)
        self.setVisible(bool(choices))
