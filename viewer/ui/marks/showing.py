"""Shows marks: signs on the records, and below the rows their counts, each of which filters."""

import json
from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QSizePolicy, QToolBar, QVBoxLayout, QWidget

from viewer.core.formatting import printable
from viewer.core.values import Integers
from viewer.dataset.rows import merged_runs
from viewer.table.marks.mark import KEPT, REJECTED, RecordMark, json_text
from viewer.table.marks.marked import Marked
from viewer.ui.session.badges import Badge
from viewer.ui.session.session import Session
from viewer.ui.widgets import theme
from viewer.ui.widgets.labels import ElidedLabel, menu_text, tooltip

UNMARKED = "len(_tags) = 0 AND _note IS NULL AND len(_edited) = 0"
_MOST_TAGS, _CHARACTERS = 30, 120


def own_tags(mark: RecordMark) -> list[str]:
    return [tag for tag in mark.tags if tag not in (REJECTED, KEPT)]


def new_value(session: Session, feature: str, text: str) -> str:
    """An edit's JSON as a cell would show it."""
    value = json.loads(text)
    value = value[0] if isinstance(value, list) and len(value) == 1 else value
    labels = session.finder.vocabulary.classes.get(feature)
    name = labels.name_of(value) if labels and isinstance(value, int | float) else None
    shown = value if isinstance(value, str) and value else json_text(value)
    return printable(f"{shown} {name}" if name else shown[:_CHARACTERS])


def described(session: Session, mark: RecordMark) -> list[str]:
    lines = [", ".join(mark.tags), mark.note and f"“{mark.note}”"]
    lines += [f"{name} → {new_value(session, name, text)}" for name, text in mark.edits]
    return [printable(line) for line in lines if line]


def put_badges(session: Session, marked: Marked) -> None:
    def edit_of(key: int, feature: str) -> str:
        text = dict(marked.of(key).edits).get(feature)
        return "" if text is None else new_value(session, feature, text)

    kinds: list[tuple[str, str, Integers]] = [
        ("rejected", "muted", marked.rejected),
        ("kept", "good", marked.keys_where(lambda mark: KEPT in mark.tags)),
        ("edited", "accent", marked.edited),
        ("tag", "accent", marked.keys_where(own_tags)),
        ("note", "accent", marked.keys_where(lambda mark: mark.note)),
    ]
    badges = session.badges
    badges.edit_of = edit_of if len(marked.edited) else None
    badges.describe = lambda key: described(session, marked.of(key))
    for name, _, _ in kinds:
        badges.by_name.pop(name, None)  # so that they keep this order
    for name, colour, keys in kinds:
        badge = Badge(merged_runs(keys, keys + 1), name, colour, dims=name == "rejected")
        badges.put(name, badge if len(keys) else None)


class MarksBar(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._marked = session, Marked()
        self.counts, self.current = QToolBar(), ElidedLabel()
        self.counts.setAccessibleName("Counts of marks")
        self.counts.setIconSize(QSize(14, 14))
        self.counts.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.current.setContentsMargins(8, 0, 8, 3)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.counts)
        layout.addWidget(self.current)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        session.selection_changed.connect(self._show_current)
        session.view_changed.connect(self._tick)

    def show_marks(self, marked: Marked) -> None:
        self._marked = marked
        for action in self.counts.actions():
            self.counts.removeAction(action)
            action.deleteLater()
        verdicts = [tag for tag in (REJECTED, KEPT) if tag in marked.tags]
        others = sorted(marked.tags.keys() - verdicts, key=lambda tag: (-marked.tags[tag], tag))
        for tag in [*verdicts, *sorted(others[:_MOST_TAGS])]:
            literal = tag.replace("'", "''")
            icon = tag if tag in verdicts else "tag"
            self._add(f"{marked.tags[tag]:,} {tag}", icon, f"list_contains(_tags, '{literal}')")
        if noted := marked.count_where(lambda mark: mark.note):
            self._add(f"{noted:,} noted", "note", "_note IS NOT NULL")
        if edited := len(marked.edited):
            self._add(f"{edited:,} edited", "edited", "len(_edited) > 0")
        self._add("Unmarked", "filter", UNMARKED)
        self._tick()
        self._show_current()
        self.setVisible(len(marked.keys) > 0)
        self.setFixedHeight(self.counts.sizeHint().height() + self.current.sizeHint().height())

    def _add(self, text: str, icon: str, condition: str) -> None:
        action = self.counts.addAction(theme.icon(icon), "")
        action.setText(menu_text(printable(text)))
        action.setToolTip(tooltip(f"Show only these: {condition}"))
        action.setCheckable(True)
        action.setData(condition)
        action.triggered.connect(partial(self._filter, condition))

    def _filter(self, condition: str, *_: object) -> None:
        self._session.change(condition=condition * (self._session.view.condition != condition))

    def _tick(self) -> None:
        for action in self.counts.actions():
            action.setChecked(action.data() == self._session.view.condition)

    def _show_current(self) -> None:
        session = self._session
        key = None if session.position is None else session.key
        lines = [] if key is None else described(session, self._marked.of(key))
        named = session.dataset.options.marks
        otherwise = printable(f"Marks are kept in {named}") if named else ""
        self.current.setText(f"This record: {' · '.join(lines)}" if lines else otherwise)
