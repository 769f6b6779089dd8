"""All that a feature may ask of the window."""

from collections.abc import Sequence
from typing import Any, Literal, Protocol, TypeVar

from PySide6.QtCore import SignalInstance
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QWidget

from viewer.ui.jobs.runner import Job, Runner
from viewer.ui.session.session import Session
from viewer.ui.session.settings import Settings
from viewer.ui.widgets.activity import Activity
from viewer.ui.widgets.notices import Buttons

C = TypeVar("C")
Area = Literal["toolbar", "side", "rows", "bottom", "beside"]


class Shell(Protocol):
    settings: Settings
    activity: Activity
    session: Session | None  # with `session_changed`, for the few parts that outlive a dataset

    @property
    def session_changed(self) -> SignalInstance: ...

    @property
    def widget(self) -> QWidget:
        """The parent for dialogs."""

    def notice(self, text: str, buttons: Buttons = (), kind: str = "info", topic: str = "") -> None:
        """A bar that replaces the last of its topic. `kind` is info, good, warning or error."""

    def dismiss(self, topic: str) -> None: ...

    def show_error(self, text: str) -> None: ...

    def say(self, text: str) -> None:
        """For a moment, in the status bar."""

    def copy_text(self, text: str, what: str) -> None: ...

    def run(self, job: Job) -> Runner:
        """Start a job beside any others. It stops when the dataset is closed."""

    def action(self, name: str) -> QAction:
        """One of the catalogue's, to be enabled, ticked or put on a button."""

    def menu(self, title: str) -> QMenu:
        """One of the menu bar's, for actions that the catalogue cannot know."""

    def add_panel(self, widget: QWidget, area: Area) -> None:
        """It is deleted when the dataset is closed."""

    def controller(self, kind: type[C]) -> C:
        """The open dataset's controller of a class, built if this is its first use."""

    def focus_rows(self) -> None: ...

    def open_paths(self, paths: Sequence[str]) -> None: ...

    def reopen(self, **options: Any) -> None:
        """Open the dataset again in the same view, with some of its `Options` changed."""

    def rescan(self) -> None:
        """Open the dataset again in the same view, and trust nothing that was saved of it."""
