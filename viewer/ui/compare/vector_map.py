"""The map of a feature's vectors: which records it shows, in what colours, and what they are."""

from functools import partial
from html import escape

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QLabel

from viewer.content.images.colours import VIRIDIS, class_colours, colour_table
from viewer.content.summaries import short_text
from viewer.core.formatting import counted, printable
from viewer.core.values import NumpyArray
from viewer.dataset.rows import Rows
from viewer.table.sql_columns import BYTES, is_numeric
from viewer.tasks.compare.columns import Colouring, MapPoints, colouring, map_points
from viewer.tasks.query.engine import POLYGON
from viewer.ui.compare.scatter import ScatterMap, ScatterPoints
from viewer.ui.compare.side_panel import ChartPanel, fill
from viewer.ui.jobs.lane import Lane
from viewer.ui.session.session import Session
from viewer.ui.shell.controller import Controller
from viewer.ui.shell.protocol import Shell
from viewer.ui.widgets.raster import to_image

_PLAIN, _OTHER, _FAINT = (61, 135, 235), (140, 146, 156), 40
_LISTED = 20
_CARD_LINES, _CARD_SIDE = 5, 184
_HELP = "Draw around points to filter them; scroll to zoom."


def _palette(colours: Colouring) -> NumpyArray:
    """Its last row is for the tone -1."""
    scale = colour_table(VIRIDIS)[np.linspace(50, 245, 256).astype(int)]  # seen on either ground
    return np.vstack([scale if colours.span else class_colours()[1:], _OTHER])


def _cloud(points: MapPoints, colours: Colouring | None, rows: Rows | None) -> ScatterPoints:
    """Points that are not among the rows are faint."""
    rgba = np.full((len(points.keys), 4), (*_PLAIN, 255), np.uint8)
    if colours and len(colours.keys):
        places = colours.keys.searchsorted(points.keys).clip(max=len(colours.keys) - 1)
        rgba[:, :3] = _palette(colours)[colours.tones[places]]
    if rows is not None:
        rgba[~np.isin(points.keys, rows.keys(0, len(rows))), 3] = _FAINT
    box = np.array([points.places.min(axis=0), points.places.max(axis=0)])
    return ScatterPoints(points.places, rgba, box)


class VectorMap(Controller):
    def __init__(self, session: Session, shell: Shell) -> None:
        super().__init__(session, shell)
        self.scatter = ScatterMap()
        self.panel = ChartPanel(session, shell, self.scatter)
        self.vectors = self.panel.add_choice("Vectors", self._place)
        self.colours = self.panel.add_choice("Colour by", self._colour)
        self.legend = QLabel(textFormat=Qt.TextFormat.RichText, wordWrap=True)
        self.panel.column.insertWidget(2, self.legend)
        self._points: MapPoints | None = None
        self._colouring: Colouring | None = None
        self._colour_runner = session.new_runner()
        self._cloud_lane, self._card_lane = Lane(self), Lane(self)
        self.scatter.pointed.connect(self._describe)
        self.scatter.picked.connect(self._select)
        self.scatter.lassoed.connect(self._filter)
        for box in (self.vectors, self.colours):
            box.activated.connect(self._remember)
        session.scope_changed.connect(self._start)
        session.selection_changed.connect(self._ring)
        session.finder.found.connect(self._paint)

    def show(self) -> None:
        session, columns = self.session, self.session.finder.vocabulary.columns
        kinds = session.schema.features
        lists = [n for n, one in columns.items() if one.listed and is_numeric(one.types[0])]
        # Embeddings are floats of one length. Bytes may turn out to be a tensor.
        lists.sort(
            key=lambda n: (
                kinds[n].min_count != kinds[n].max_count,
                "float" not in kinds[n].label,
                -kinds[n].max_count,
            )
        )
        offered = lists + [name for name, one in columns.items() if one.types == (BYTES,)]
        wishes = [session.view.mapped, *(n for n in lists if n in session.joined), *offered]
        fill(self.vectors, ((name, name) for name in offered), wishes)
        single = [
            (n, one.sql) for n, one in columns.items() if not one.listed and one.types != (BYTES,)
        ]
        added = [(one, one) for one in session.view.columns.added]
        others = [
            ("split", "_split"),
            ("file", "_file"),
            ("tags", "_tags[1]"),
            ("record number", "_record"),
        ]
        label = columns.get(session.schema.caption(session.telling) or "")
        wishes = [session.view.map_colour, label.sql if label else ""]
        fill(self.colours, [("nothing", ""), *single, *added, *others], wishes)
        self.panel.show()
        self._start()

    def _remember(self) -> None:
        self.session.change(
            mapped=self.vectors.currentData(), map_colour=self.colours.currentData()
        )

    def _start(self) -> None:
        if not self.panel.isHidden():
            self._place()
            self._colour()

    def _place(self) -> None:
        self._points = self.scatter.current = None
        self._cloud_lane.cancel()
        self.scatter.show_cloud(None)
        column = self.session.finder.vocabulary.columns.get(self.vectors.currentData())
        if column is None:
            self.panel.note.setText(
                "No feature holds vectors. Join an NPY file with a row for each record."
            )
            return
        self.panel.note.setText("Placing the records…")
        task = partial(map_points, column=column.name)
        self.panel.start(self.runner, "Making the map", task, self._take_points)

    def _take_points(self, points: MapPoints) -> None:
        self._points = points if len(points.keys) else None
        text = f"{counted(len(points.keys), 'record')}"
        if points.left_out:
            text += f", without {points.left_out:,} that have no such vector"
        self.panel.note.setText(
            f"{text}. The axes hold {sum(points.shares):.0%} of the variance. {_HELP}"
        )
        self._paint()

    def _colour(self) -> None:
        self._colour_runner.stop()
        self._take_colours(None)
        if expression := self.colours.currentData():
            task = partial(colouring, expression=expression)
            self.panel.start(self._colour_runner, "Colouring the map", task, self._take_colours)

    def _take_colours(self, colours: Colouring | None) -> None:
        self._colouring = colours
        self.legend.setText(self._legend_of(colours) if colours else "")
        self._paint()

    def _legend_of(self, colours: Colouring) -> str:
        def swatch(tone: int, shape: str = "●") -> str:
            return f"<span style='color:#{bytes(palette[tone].tolist()).hex()}'>{shape}</span>"

        palette, known = _palette(colours), self.session.finder.vocabulary
        labels = known.classes.get(self.colours.currentText())
        parts = []
        if colours.span:
            low, high = (short_text(end, 4) for end in colours.span)
            parts.append(f"{low} {''.join(swatch(tone, '█') for tone in range(0, 256, 17))} {high}")
        for tone, value in enumerate(colours.classes[:_LISTED]):
            name = (labels and not isinstance(value, str) and labels.name_of(value)) or short_text(
                value
            )
            parts.append(
                f"{swatch(tone)}&nbsp;{escape(printable(name[-24:])).replace(' ', '&nbsp;')}"
            )
        if len(colours.classes) > _LISTED:
            parts.append(f"and&nbsp;{len(colours.classes) - _LISTED}&nbsp;more")
        if (colours.tones < 0).any():
            parts.append(f"{swatch(-1)}&nbsp;other&nbsp;or&nbsp;none")
        return " &nbsp; ".join(parts)

    def _paint(self) -> None:
        session = self.session
        if self._points and not self.panel.isHidden():
            rows = None if session.rows is session.scope_rows else session.rows
            work = partial(_cloud, self._points, self._colouring, rows)
            self._cloud_lane.submit(work, self._take_cloud)

    def _take_cloud(self, cloud: ScatterPoints) -> None:
        self.scatter.show_cloud(cloud)
        self._ring()

    def _ring(self) -> None:
        points, key = self._points, self.session.key
        if points and key is not None:
            place = int(points.keys.searchsorted(key))
            found = place < len(points.keys) and points.keys[place] == key
            self.scatter.current = place if found else None
            self.scatter.update()

    def _select(self, point: int) -> None:
        if self._points:
            self.session.go_to(int(self._points.keys[point]))

    def _filter(self, corners: list[list[float]], adding: bool) -> None:
        name = self.session.finder.vocabulary.columns[self.vectors.currentData()].sql
        self.panel.filter_to(f"{POLYGON}(map_x({name}), map_y({name}), {corners})", adding)

    def _describe(self, point: int | None) -> None:
        self._card_lane.cancel()
        if point is not None and self._points:
            session, vectors = self.session, self.vectors.currentData()
            names = dict.fromkeys([self.colours.currentText(), *session.columns.names])
            shown = [name for name in names if name != vectors]
            pictured = session.view.pictured or session.telling
            work = partial(self._card, int(self._points.keys[point]), pictured, shown)
            self._card_lane.submit(work, self._take_card)

    def _card(
        self, key: int, pictured: str | None, names: list[str]
    ) -> tuple[QImage | None, list[str]]:
        """On a worker."""
        interpreter, record = self.session.interpreter, self.session.records.get(key)
        number = self.session.dataset.number_of(key)
        lines, image = ["Record" if number is None else f"Record {number:,}"], None
        if pictured and interpreter.summary(record, pictured).picture:
            pixels = interpreter.thumbnail(record, pictured, _CARD_SIDE)
            image = None if pixels is None else to_image(pixels)
        for name in [n for n in names if n in record and not (image and n == pictured)][
            :_CARD_LINES
        ]:
            lines.append(printable(f"{name}: {interpreter.summary(record, name).text}"))
        return image, lines

    def _take_card(self, card: tuple[QImage | None, list[str]]) -> None:
        self.scatter.card = card
        self.scatter.update()
