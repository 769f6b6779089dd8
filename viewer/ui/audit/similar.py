"""Find Similar and the picture measures, both of which are columns to sort by."""

from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QMenu

from viewer.table.sql_columns import quoted
from viewer.ui.session.session import Session
from viewer.ui.session.view_state import Sort, ViewState
from viewer.ui.shell.controller import Controller

_DISTANCE = "distance_to("
_LEAST_VALUES = 4
_MEASURES = {
    "Blurriest First": ("image_sharpness", False),
    "Darkest First": ("image_brightness", False),
    "Brightest First": ("image_brightness", True),
    "Smallest First": ("image_pixels", False),
    "Tallest First": ("image_aspect", False),
    "Widest First": ("image_aspect", True),
}


def sorted_by(view: ViewState, expression: str, descending: bool) -> ViewState:
    """From its first row, with a column for the expression in place of an earlier distance."""
    kept = [one for one in view.columns.added if one == expression or not one.startswith(_DISTANCE)]
    columns = replace(view.columns, added=tuple(dict.fromkeys([*kept, expression])))
    return replace(view, order=Sort(expression, descending), columns=columns, place=None)


def _may_be_compared(session: Session, feature: str | None) -> bool:
    """Only reading a value would tell for sure."""
    known = session.schema.features.get(feature or "")
    return known is not None and (known.binary or known.max_count >= _LEAST_VALUES)


class Similarity(Controller):
    def _feature(self, feature: str | None = None) -> str | None:
        names = (feature, self.session.feature, self.session.telling)
        return next((name for name in names if _may_be_compared(self.session, name)), None)

    def _sql_name(self, feature: str) -> str:
        column = self.session.finder.vocabulary.columns.get(feature)
        return column.sql if column else quoted(feature)

    def find(self, key: int | None = None, feature: str | None = None) -> None:
        """Among all records, since a copy is most likely where the filter does not look."""
        session, feature = self.session, self._feature(feature)
        key = session.key if key is None else key
        number = None if key is None else session.dataset.number_of(key)
        if key is None or feature is None:
            self.shell.say("Select a record's picture or vector first")
        elif number is None:
            self.when_verified("Find Similar", partial(self.find, key, feature))
        else:
            view = sorted_by(
                session.view, f"{_DISTANCE}{self._sql_name(feature)}, {number})", False
            )
            session.show_view(
                replace(view, scope=(), condition="", sample=None, only_problems=False)
            )

    def fill_row_menu(self, menu: QMenu, key: int, feature: str | None) -> None:
        if self._feature(feature):
            menu.addSeparator()
            menu.addAction("Find Similar", partial(self.find, key, feature))

    def fill_measures(self, menu: QMenu) -> None:
        feature = self._feature()
        for text, (function, descending) in _MEASURES.items():
            action = menu.addAction(text, partial(self._sort, function, feature or "", descending))
            action.setEnabled(feature is not None)

    def _sort(self, function: str, feature: str, descending: bool) -> None:
        expression = f"{function}({self._sql_name(feature)})"
        self.session.show_view(sorted_by(self.session.view, expression, descending))
