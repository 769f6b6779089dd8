"""The Hex pane: a record's bytes as they lie in the file, each part in its colour."""

from html import escape
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QDialog, QLabel, QVBoxLayout, QWidget

from viewer.core.errors import explain
from viewer.core.formatting import counted, printable
from viewer.storage.paths import name_of
from viewer.ui.jobs.lane import Lane
from viewer.ui.panes.contract import PaneView, Subject
from viewer.ui.panes.hex.paint import ROLE_COLOURS, SELECTED_FEATURE, role_colour
from viewer.ui.panes.hex.regions import Stretch, file_stretch, stretch_of
from viewer.ui.panes.hex.view import HexView
from viewer.ui.widgets import theme
from viewer.ui.widgets.labels import ElidedLabel

if TYPE_CHECKING:
    from viewer.tasks.check.catalogue import Problem

_LISTED_SPANS = 4


class HexPaneView(PaneView):
    def __init__(self) -> None:
        super().__init__()
        self.view, self.caption, self.readout = HexView(), ElidedLabel(), ElidedLabel()
        self.legend, self.checks = (
            QLabel(textFormat=Qt.TextFormat.RichText, wordWrap=True) for _ in range(2)
        )
        self.checks.setTextInteractionFlags(Qt.TextInteractionFlag.TextBrowserInteraction)
        self.checks.linkActivated.connect(self._show_span)
        self.view.pointed.connect(self._read_out)
        self.view.said.connect(self.readout.setText)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 4, 0, 4)
        layout.setSpacing(4)
        for part in (self.caption, self.checks, self.view, self.legend, self.readout):
            if isinstance(part, QLabel):
                part.setContentsMargins(6, 0, 6, 0)
                part.setMinimumWidth(1)
            layout.addWidget(part, int(part is self.view))

    def prepare(self, subject: Subject) -> Stretch:
        return stretch_of(subject.shard, subject.record, subject.feature, subject.value).preloaded()

    def display(self, prepared: Stretch) -> None:
        self.caption.setText(printable(prepared.caption))
        self.readout.setText("Point at a byte to see what it is.")
        for label, text in ((self.checks, _checks(prepared)), (self.legend, _legend(prepared))):
            label.setText(text)
            label.setVisible(bool(text))
        self.view.show_stretch(prepared)

    def _show_span(self, link: str) -> None:
        span = self.view.stretch.spans[int(link)]
        self.view.select(span.start, span.end)

    def _read_out(self, offset: int) -> None:
        text = f"Byte {offset:,}"
        for span in self.view.spans_within(offset, offset + 1)[-1:]:
            size = "" if span.role == "payload" else f" ({counted(span.end - span.start, 'byte')})"
            text += f": {printable(span.label)}{size}"
        self.readout.setText(text)


def _checks(stretch: Stretch) -> str:
    """Stored beside computed checksums, and damage, each a link to its bytes."""
    numbered = [one for one in enumerate(stretch.spans) if one[1].role in ("checksum", "damage")]
    gravest = sorted(numbered, key=lambda one: one[1].role != "damage")[:_LISTED_SPANS]
    lines = []
    for number, span in sorted(gravest, key=lambda one: one[0]):
        sign, colour = ("✗", "error") if span.role == "damage" else ("✓", "good")
        style = f"color:{theme.colour(colour).name()};text-decoration:none"
        lines.append(
            f"<a href='{number}' style='{style}'>{sign} {escape(printable(span.label))}</a>"
        )
    return "<br>".join(lines)


def _legend(stretch: Stretch) -> str:
    roles = {span.role for span in stretch.spans}
    if stretch.feature is not None and stretch.focus is not None:
        roles.add(SELECTED_FEATURE)
    return " ".join(
        f"<span style='background:{role_colour(role).name(QColor.NameFormat.HexArgb)};"
        f"white-space:pre'> {role} </span>"
        for role in ROLE_COLOURS
        if role in roles
    )


def show_file_bytes(parent: QWidget, problem: "Problem") -> None:
    """For what is about no record, such as a file that is something else."""
    source, dialog, pane = problem.source, QDialog(parent), HexPaneView()
    shard = source.shard
    assert shard
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setWindowTitle(printable(name_of(source.path)))
    QVBoxLayout(dialog).addWidget(pane)
    pane.caption.setText("Reading…")
    lane = Lane(dialog)
    lane.submit(
        lambda: file_stretch(shard, source.part, problem.finding).preloaded(),
        pane.display,
        lambda error: pane.caption.setText(explain(error)),
    )
    dialog.finished.connect(lane.cancel)
    dialog.resize(660, 460)
    dialog.show()
