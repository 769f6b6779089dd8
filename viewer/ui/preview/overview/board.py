"""The tiles of the overview, and the user's ways to arrange them."""

from collections import Counter
from dataclasses import replace
from functools import partial
from html import escape

from PySide6.QtCore import QEvent, QPoint, Qt, Signal
from PySide6.QtGui import QPalette, QResizeEvent
from PySide6.QtWidgets import QFrame, QLabel, QMenu, QScrollArea, QWidget

from viewer.core.formatting import printable
from viewer.core.plugins.contracts import title_of
from viewer.ui.preview.overview.arranging import GAP, arrange
from viewer.ui.preview.overview.tile import Tile
from viewer.ui.session.view_state import PaneState
from viewer.ui.widgets import theme
from viewer.ui.widgets.labels import give_viewport, menu_text

Panes = tuple[PaneState, ...]


def _short_names(names: list[str]) -> dict[str, str]:
    """The last part of each name, where that tells it from the others and says enough."""
    ends = {name: name.rpartition("/")[2] for name in names}
    counts, vague = Counter(ends.values()), ("", "encoded", "raw", "value", "data")
    return {
        name: printable(name if counts[end] > 1 or end in vague or end.isdigit() else end)
        for name, end in ends.items()
    }


class Board(QScrollArea):
    """`tiles` go by their features, in the order of `panes`."""

    tile_made = Signal(object)
    picked = Signal(str)
    opened = Signal(str)
    rearranged = Signal(object)  # the panes as the user wants them

    def __init__(self) -> None:
        super().__init__()
        give_viewport(self, QPalette.ColorRole.NoRole)
        self.setAccessibleName("Overview")
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.panes: Panes = ()
        self.tiles: dict[str, Tile] = {}
        self._current: str | None = None
        self._facts: list[tuple[str, str]] = []
        self._page = QWidget()
        self.facts = QLabel(self._page, textFormat=Qt.TextFormat.RichText, wordWrap=True)
        self.setWidget(self._page)

    def hold(self, panes: Panes) -> None:
        """Have a tile for each pane. New ones stay hidden until `lay_out`."""
        if panes == self.panes:
            return
        old, self.panes, self.tiles = self.tiles, panes, {}
        for feature, title in _short_names([one.feature or "" for one in panes]).items():
            self.tiles[feature] = old.pop(feature) if feature in old else self._made(feature)
            self.tiles[feature].title = title
        for tile in old.values():
            tile.hide()
            tile.deleteLater()

    def _made(self, feature: str) -> Tile:
        tile = Tile(self._page, feature)
        tile.picked.connect(partial(self.picked.emit, feature))
        tile.opened.connect(partial(self.opened.emit, feature))
        tile.menu_requested.connect(lambda at: self.menu_for(feature).popup(at))
        tile.dragged.connect(lambda at: self._outline(self._feature_at(at)))
        tile.dropped.connect(partial(self._drop, feature))
        self.tile_made.emit(tile)
        return tile

    def show_facts(self, facts: list[tuple[str, str]]) -> None:
        self._facts = facts
        names, muted = _short_names([name for name, _ in facts]), theme.colour("muted").name()
        self.facts.setText(
            "&nbsp;&nbsp;&nbsp;&nbsp; ".join(
                f"<span style='white-space:pre'><span style='color:{muted}'>"
                f"{escape(names[name][-40:])}</span> <b>{escape(text)}</b></span>"
                for name, text in facts
            )
        )

    def show_current(self, feature: str | None) -> None:
        self._current = feature
        self._outline(feature)

    def _outline(self, feature: str | None) -> None:
        for tile in self.tiles.values():
            tile.outline(tile.feature == feature)

    def lay_out(self) -> None:
        width, height = self.viewport().width(), self.viewport().height()
        tiles, inner = list(self.tiles.values()), width - 2 * GAP - 4
        top = self.facts.heightForWidth(inner) + GAP - 2 if self.facts.text() else 0
        self.facts.setGeometry(GAP + 2, GAP - 2, inner, max(top - GAP + 2, 0))
        caption = tiles[0].caption_height if tiles else 0
        places = arrange([tile.shape(width) for tile in tiles], width, height - top, caption)
        for tile, place in zip(tiles, places, strict=True):
            tile.setGeometry(place.translated(0, top))
            tile.show()
        self._page.resize(width, max([height, *(top + one.bottom() + GAP for one in places)]))

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange and self.isVisible():
            self.show_facts(self._facts)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.lay_out()

    def _feature_at(self, point: QPoint) -> str | None:
        inside = self._page.mapFromGlobal(point)
        return next((k for k, one in self.tiles.items() if one.geometry().contains(inside)), None)

    def _drop(self, feature: str, point: QPoint) -> None:
        self._outline(self._current)
        if (target := self._feature_at(point)) not in (None, feature):
            self._move(feature, list(self.tiles).index(target or ""))

    def _move(self, feature: str, to: int) -> None:
        panes = list(self.panes)
        panes.insert(to, panes.pop(list(self.tiles).index(feature)))
        self.rearranged.emit(tuple(panes))

    def _show_as(self, feature: str, pane: str) -> None:
        self.rearranged.emit(
            tuple(replace(one, pane=pane) if one.feature == feature else one for one in self.panes)
        )

    def menu_for(self, feature: str) -> QMenu:
        menu, at = QMenu(self), list(self.tiles).index(feature)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("Show &Alone", lambda: self.opened.emit(feature))
        menu.addSeparator()
        answer = self.tiles[feature].host.answer
        for pane in answer.bids if answer else ():
            action = menu.addAction(f"As {menu_text(title_of(pane))}")
            action.triggered.connect(lambda _=False, name=pane.name: self._show_as(feature, name))
            action.setCheckable(True)
            action.setChecked(answer is not None and pane is answer.winner)
        menu.addSeparator()
        menu.addAction("Move &Earlier", lambda: self._move(feature, at - 1)).setEnabled(at > 0)
        later = menu.addAction("Move &Later", lambda: self._move(feature, at + 1))
        later.setEnabled(at < len(self.panes) - 1)
        others = tuple(one for one in self.panes if one.feature != feature)
        menu.addAction("&Unpin", lambda: self.rearranged.emit(others)).setEnabled(bool(others))
        return menu
