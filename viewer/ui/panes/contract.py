"""The contract of a pane plugin (entry-point group `recordscope.panes`)."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from viewer.content.detect.strings import bytes_content
from viewer.content.model import BYTES
from viewer.content.value_view import Focus
from viewer.core.plugins.contracts import Plugin
from viewer.core.values import Array, Value
from viewer.dataset.record import StoredRecord
from viewer.dataset.shard import Shard
from viewer.ui.jobs.pending import pending_jobs


@dataclass(frozen=True, slots=True)
class Subject:
    """What the preview is showing.

    `record` is None for an array shown whole. `value` is the feature as stored: None if no
    feature is chosen, or the record lacks it, or it does not decode. `focus` serves the
    built-in panes, and is no part of the contract.
    """

    shard: Shard
    record: StoredRecord | None
    feature: str | None
    value: Value | None
    focus: Focus

    @property
    def kind(self) -> str:
        """One of image, array, audio, text, json, message, bytes and nothing.

        Video, msgpack, and sound in another format than WAV are bytes.
        """
        return BYTES if self.focus.packed else self.focus.content.kind

    def array(self) -> Array | None:
        """The value in its true shape and dtype; for images, the frame in view. It may decode."""
        if packed := self.focus.packed:
            number = self.focus.number if packed.item_count == len(packed.strings) else 0
            return bytes_content(packed.strings).item(number).array
        return self.focus.item.array if self.focus.content.item_count else None


class PaneView(QWidget):
    """The widget of a pane. It is made once, and shows one subject after another."""

    outdated = Signal()
    """Emit it to have `prepare` and `display` called again for the same subject."""
    record_requested = Signal(object, object)
    """Emit it with a record's key, and a feature or None, to go there."""

    def prepare(self, subject: Subject) -> Any:
        """Read and decode, on a worker thread: touch no widget. The result goes to `display`."""
        return subject

    def display(self, prepared: Any) -> None:
        """Show what `prepare` returned, on the UI thread."""
        raise NotImplementedError

    @property
    def busy(self) -> bool:
        """True while work that the view began itself has yet to be drawn."""
        return pending_jobs(self) > 0


class Pane(Plugin, ABC):
    """A tab of the preview. It is made once, without arguments, perhaps on a worker thread."""

    whole_record: bool = False
    """True if it shows the record, not one value: once picked, it stays for other features."""

    @abstractmethod
    def score(self, subject: Subject) -> float:
        """From 0 (no tab) to 1; the highest opens first. Runs on a worker, and must be quick.

        The built-in panes give 0.8 to what they are made for, and at most 0.4 to the rest.
        """

    @abstractmethod
    def create(self) -> PaneView:
        """Build the widget, on the UI thread, when the tab is first shown."""
