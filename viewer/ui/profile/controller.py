"""Puts the profile and the plot against record number into the window."""

from functools import partial
from typing import TYPE_CHECKING

from viewer.ui.filter.controller import Filtering
from viewer.ui.profile.focus import FocusProfile
from viewer.ui.profile.panel import ProfilePanel
from viewer.ui.profile.profiler import Profiler
from viewer.ui.session.session import Session
from viewer.ui.shell.controller import Controller
from viewer.ui.shell.protocol import Shell

if TYPE_CHECKING:
    from viewer.ui.profile.trend_panel import TrendPanel

_SHOWN = "profile_shown"


class Profiling(Controller):
    def __init__(self, session: Session, shell: Shell) -> None:
        super().__init__(session, shell)
        self.profiler = Profiler(session, shell.settings.get(_SHOWN, True))
        self.focused = FocusProfile(session, self.profiler)
        self.panel = ProfilePanel(session, self.focused, partial(self.show_trend, True))
        self.trend: TrendPanel | None = None
        shell.add_panel(self.panel, "side")
        self.panel.setVisible(self.profiler.automatic)
        shell.action("profile").setChecked(self.profiler.automatic)
        self.panel.chart.chosen.connect(self._filter_to_bar)
        session.watch(self._mark_bar, "condition")
        self._mark_bar()

    def toggle(self) -> None:
        self._show(not self.profiler.automatic)

    def focus(self) -> None:
        """Hand the keyboard to the bars, or back to the rows."""
        if self.panel.chart.hasFocus():
            self.shell.focus_rows()
        else:
            self._show(True)
            self.panel.chart.setFocus()

    def profile_all(self) -> None:
        self.focused.profile_all()

    def toggle_trend(self) -> None:
        self.show_trend(self.trend is None or self.trend.isHidden())

    def show_trend(self, shown: bool) -> None:
        self.shell.action("trend").setChecked(shown)
        if self.trend is None:
            from viewer.ui.profile.trend_panel import TrendPanel

            self.trend = TrendPanel(self.session, partial(self.show_trend, False))
            self.shell.add_panel(self.trend, "bottom")
        self.trend.setVisible(shown)
        self.trend.start_afresh()

    def _show(self, shown: bool) -> None:
        if shown != self.profiler.automatic:
            self.profiler.automatic = shown
            self.shell.settings.set(_SHOWN, shown)
        self.shell.action("profile").setChecked(shown)
        self.panel.setVisible(shown)
        self.profiler.begin()
        self.focused.follow()

    def _mark_bar(self) -> None:
        self.panel.chart.mark(self.session.view.condition)

    def _filter_to_bar(self, condition: str, adding: bool) -> None:
        if adding:
            self.shell.controller(Filtering).narrow(condition)
        else:
            undoing = condition == self.session.view.condition
            self.session.change(condition="" if undoing else condition)
