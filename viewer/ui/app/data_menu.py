"""Puts the filter, the profile and export into the window, and into its menus."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtWidgets import QMenu

from viewer.core.errors import explain
from viewer.dataset.row_set import Choice
from viewer.table.sql_columns import EXTRAS, SqlColumn
from viewer.tasks.query import conditions
from viewer.ui.filter.filter_bar import FilterBar
from viewer.ui.filter.sampling import Sampler
from viewer.ui.jobs.lane import Lane
from viewer.ui.jobs.work import Job, Work
from viewer.ui.profile.controller import Profiler
from viewer.ui.profile.panel import ProfilePanel
from viewer.ui.session.query import Searcher
from viewer.ui.session.vocabulary import Vocabulary

if TYPE_CHECKING:
    from viewer.ui.app.window import Window
    from viewer.ui.export.controller import Exporter
    from viewer.ui.profile.trend_panel import TrendPanel

_PROFILE_SHOWN = "profile_shown"
_MENU = "Data"
_PROFILE_AWAITED_BYTES = 64 << 20  # a screenshot does not wait for a longer profile


class QueryTools(QObject):
    def __init__(self, window: "Window") -> None:
        super().__init__(window)
        self._window, self._lane, self._code = window, Lane(self), Work(window)
        self.bar = FilterBar(window.settings)
        self.vocabulary = Vocabulary(self)
        self.searcher = Searcher(window, self.bar, self.vocabulary)
        self.sampler = Sampler(window, self.searcher)
        self.profiler = Profiler(window, window.settings.get(_PROFILE_SHOWN, True))
        self.profile = ProfilePanel(
            window, self.profiler, self.vocabulary, partial(self.show_trend, True)
        )
        self.trend: TrendPanel | None = None
        self.exporter: Exporter | None = None
        window.add_filter_bar(self.bar)
        window.add_side_panel(self.profile)
        self.profile.setVisible(self.profiler.automatic)
        tree = window.features.tree  # which has just become shorter
        QTimer.singleShot(0, tree, lambda: tree.scrollTo(tree.currentIndex()))
        self._add_actions()
        self.vocabulary.changed.connect(self._offer_names)
        self.bar.left.connect(window.focus_rows)
        self.profile.chart.chosen.connect(self._filter_to_bar)
        self.searcher.changed.connect(lambda: self.profile.chart.mark(self.searcher.shown.text))
        window.header_clicked.connect(self.searcher.cycle_sort)
        window.cell_menu_requested.connect(self._fill_cell_menu)
        window.feature_menu_requested.connect(self._fill_feature_menu)
        window.session_changed.connect(self._attach)
        window.busy_checks.append(self._busy)
        self._attach()

    def _busy(self) -> bool:
        session = self._window.session
        small = session is not None and session.dataset.size <= _PROFILE_AWAITED_BYTES
        parts = (self.searcher, self.trend, self.exporter, self.profiler if small else None)
        working = any(part.work.busy for part in parts if part)
        return working or self._lane.busy or self._code.busy or self.vocabulary.busy

    def _attach(self) -> None:
        if session := self._window.session:
            self._lane.cancel()
            session.rows_changed.connect(self.sampler.note_rows)
            for part in (self.searcher, self.profiler, self.profile, self.trend):
                if part:
                    part.attach(session)

    def _offer_names(self) -> None:
        names = {feature: column.name for feature, column in self.vocabulary.columns.items()}
        self.bar.offer([*names.values(), *EXTRAS])
        self._window.features.set_sql_names(names)

    def _add_actions(self) -> None:
        add, here, searcher = self._window.add_action, self._on_current, self.searcher
        menu = self._window.menus.by_name[_MENU]
        add(_MENU, "&Filter…", self._focus_bar, "Ctrl+F")
        add(_MENU, "&Earlier Filters", self.bar.show_history)
        add(_MENU, "&Keep This Value", here(partial(self._by_value, True)), "Ctrl+K")
        add(_MENU, "&Drop This Value", here(partial(self._by_value, False)), "Ctrl+Shift+K")
        add(_MENU, "Records &without This Feature", here(lambda _, name: self._lacking(name)))
        menu.addSeparator()
        add(_MENU, "Sort &Ascending", here(lambda _, name: searcher.sort(name)), "Alt+Up")
        add(_MENU, "Sort Desce&nding", here(lambda _, name: searcher.sort(name, True)), "Alt+Down")
        add(_MENU, "Random &Sample", self.sampler.sample, "S")
        add(_MENU, "&Clear Filter and Order", searcher.clear, "Ctrl+Shift+F")
        menu.addSeparator()
        self._profile_action = add(_MENU, "Show &Profile", self._toggle_profile, "Ctrl+I")
        self._profile_action.setCheckable(True)
        self._profile_action.setChecked(self.profiler.automatic)
        add(_MENU, "P&rofile All Records", self.profiler.profile_all)
        self._trend_action = add(_MENU, "Plot against Record Num&ber", self._toggle_trend, "Ctrl+T")
        self._trend_action.setCheckable(True)
        add("Go", "&Random Record", self.sampler.random_record, "R")
        add("File", "&Export…", self.export, "Ctrl+E")
        add("Edit", "Copy as P&ython Code", self._copy_viewer_code)
        add("Edit", "Copy as &TensorFlow Code", self._copy_tensorflow_code)

    def _on_current(self, act: Callable[[int, str], object]) -> Callable[[], None]:
        def run() -> None:
            session = self._window.session
            in_view = session and session.position is not None
            if session and in_view and session.key is not None and session.feature is not None:
                act(session.key, session.feature)
            else:
                self._window.say("Select a record and a feature first")

        return run

    def _focus_bar(self) -> None:
        self.bar.setFocus(Qt.FocusReason.ShortcutFocusReason)
        self.bar.selectAll()

    def _fill_cell_menu(self, menu: QMenu, key: int, feature: str | None) -> None:
        if feature is not None and feature in self.vocabulary.columns:
            menu.addAction("Keep This Value", partial(self._by_value, True, key, feature))
            menu.addAction("Drop This Value", partial(self._by_value, False, key, feature))
            self._fill_feature_menu(menu, feature)

    def _fill_feature_menu(self, menu: QMenu, feature: str) -> None:
        menu.addAction("Records without This Feature", partial(self._lacking, feature))
        menu.addSeparator()
        menu.addAction("Sort Ascending", partial(self.searcher.sort, feature, False))
        menu.addAction("Sort Descending", partial(self.searcher.sort, feature, True))

    def _column(self, feature: str) -> SqlColumn | None:
        if feature not in self.vocabulary.columns:
            self._window.say("No intact record has this feature")
        return self.vocabulary.columns.get(feature)

    def _by_value(self, keep: bool, key: int, feature: str) -> None:
        session, column = self._window.session, self._column(feature)
        if session and column:
            dataset = session.dataset
            self._lane.submit(
                lambda: conditions.same_value(column, dataset.record(key).get(feature), keep),
                self.searcher.narrow,
                lambda error: self._window.notice(explain(error), kind="warning", topic="filter"),
            )

    def _lacking(self, feature: str) -> None:
        if column := self._column(feature):
            self.searcher.narrow(conditions.lacking(column))

    def _filter_to_bar(self, condition: str, adding: bool) -> None:
        if adding:
            self.searcher.narrow(condition)
        else:
            self.bar.submit("" if condition == self.searcher.asked.text else condition)

    def _toggle_profile(self) -> None:
        shown = self.profiler.automatic = self._profile_action.isChecked()
        self._window.settings.set(_PROFILE_SHOWN, shown)
        self.profile.setVisible(shown)
        if shown:
            self.profile.chart.setFocus()
            self.profiler.begin()

    def _toggle_trend(self) -> None:
        self.show_trend(self._trend_action.isChecked())

    def show_trend(self, shown: bool) -> None:
        self._trend_action.setChecked(shown)
        if self.trend is None and self._window.session:
            from viewer.ui.profile.trend_panel import TrendPanel

            self.trend = TrendPanel(self._window, partial(self.show_trend, False))
            self._window.add_bottom_panel(self.trend, "Against record number")
            self.trend.attach(self._window.session)
        if self.trend:
            self.trend.setVisible(shown)
            self.trend.start_afresh()

    def export(self) -> None:
        from viewer.ui.export.controller import Exporter

        self.exporter = self.exporter or Exporter(self._window)
        self.exporter.ask()

    def _copy_viewer_code(self) -> None:
        from viewer.tasks.codegen import viewer_code

        if session := self._window.session:
            code = viewer_code(session.dataset, session.feature, self.searcher.shown.where)
            self._window.menus.copier.copy_text(code, "Python code that reads these records")

    def _copy_tensorflow_code(self) -> None:
        session, copy = self._window.session, self._window.menus.copier.copy_text
        over = Choice(shards=list(session.scope) if session else None)

        def prepare() -> Callable[..., Any]:
            from viewer.tasks.codegen import tensorflow_code

            return partial(tensorflow_code, over=over)

        done = partial(copy, what="a tf.io feature spec and its reader")
        self._code.start(Job("Reading the types", prepare, done, light=True, skips=True))
