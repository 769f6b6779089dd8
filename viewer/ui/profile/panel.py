"""The selected feature's figures and distributions, under the feature tree."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import (
    QComboBox,
    QFrame,
    QHBoxLayout,
    QScrollArea,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from viewer.content.annotations.labels import Labels
from viewer.core.formatting import counted, printable
from viewer.tasks.profile.distributions import Bar, number_text
from viewer.tasks.profile.summary import FeatureProfile, Profile
from viewer.ui.profile.bar_chart import BarChart
from viewer.ui.profile.focus import FocusProfile
from viewer.ui.session.session import Session
from viewer.ui.widgets.labels import ElidedLabel, plain_label


def figures_text(feature: FeatureProfile, records: int) -> str:
    figures = feature.figures
    first = [figures["type"]]
    if figures["max_count"] > 1:
        first.append(f"{feature.lengths} values")
    everywhere = figures["present"] == records > 0
    first.append("in every record" if everywhere else f"in {counted(figures['present'], 'record')}")
    known = (one for one in ("min", "max", "mean") if figures[one] is not None)
    second = [f"{one} {number_text(figures[one], digits=4)}" for one in known]
    second += filter(None, [feature.images, feature.sizes])
    if figures.get("distinct"):
        second.append(f"{figures['distinct']:,} distinct")
    if nan := figures.get("nan", 0):
        second.append(f"{nan:,} NaN")
    if figures["nonfinite"] > nan:
        second.append(f"{figures['nonfinite'] - nan:,} infinite")
    # Lines break between figures, never inside one.
    lines = (" · ".join(part.replace(" ", "\xa0") for part in line) for line in (first, second))
    return "\n".join(filter(None, lines))


def _with_class_name(bar: Bar, labels: Labels) -> Bar:
    name = None if bar.value is None else labels.name_of(bar.value)
    return replace(bar, label=f"{bar.label} {printable(name)}") if name else bar


def _small_button(text: str, tip: str, slot: Callable[[], object]) -> QToolButton:
    made = QToolButton()
    made.setText(text)
    made.setToolTip(tip)
    made.clicked.connect(lambda: slot())
    return made


class ProfilePanel(QWidget):
    def __init__(
        self,
        session: Session,
        profiler: FocusProfile,
        plot: Callable[[], object],
    ) -> None:
        super().__init__()
        self.setAccessibleName("Profile")
        vocabulary = session.finder.vocabulary
        self._session, self._profiler, self._vocabulary = session, profiler, vocabulary
        self._feature = session.column
        self.title, self.coverage = ElidedLabel(middle=True), ElidedLabel()
        font = self.title.font()
        font.setBold(True)
        self.title.setFont(font)
        self.coverage.setForegroundRole(self.palette().ColorRole.PlaceholderText)
        self.figures = plain_label(wrap=True)
        self.figures.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.figures.setMinimumWidth(1)
        self.views = QComboBox(sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.views.setAccessibleName("Distribution shown")
        self.chart = BarChart()
        self._scroll = QScrollArea(widgetResizable=True)
        self._scroll.setFrameShape(QFrame.Shape.NoFrame)
        self._scroll.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._scroll.setWidget(self.chart)
        self._scroll.setMinimumHeight(1)  # the chart can scroll, and the figures cannot
        self.more = _small_button("Profile All", "Read every record", profiler.profile_all)
        self.plot = _small_button("By Record", "Plot it against record number", plot)
        self._lay_out()
        self.views.activated.connect(self._show_chart)
        self.chart.pointed.connect(lambda at: self._scroll.ensureVisible(at.x(), at.y(), 0, 12))
        profiler.changed.connect(self._follow)
        profiler.changed.connect(self._show)
        vocabulary.changed.connect(self._show_chart)
        session.focus_changed.connect(self._follow)
        session.progressed.connect(self._note_scan)
        self._show()

    def _lay_out(self) -> None:
        top, bottom, layout = QHBoxLayout(), QHBoxLayout(), QVBoxLayout(self)
        top.addWidget(self.title, 1)
        top.addWidget(self.views)
        bottom.addWidget(self.coverage, 1)
        bottom.addWidget(self.more)
        bottom.addWidget(self.plot)
        layout.setContentsMargins(8, 0, 6, 2)
        layout.setSpacing(2)
        layout.addLayout(top)
        layout.addWidget(self.figures)
        layout.addWidget(self._scroll, 1)
        layout.addLayout(bottom)

    def sizeHint(self) -> QSize:
        return QSize(200, 12 * self.fontMetrics().height())

    def _follow(self) -> None:
        session = self._session
        if session.column != self._feature:
            self._feature = session.column
            self.views.clear()
            self._show()

    def _note_scan(self) -> None:
        if self._profiler.whole is None:
            self._show()

    def _in(self, profile: Profile | None) -> FeatureProfile | None:
        name = self._profiler.sql or self._feature
        return profile.features.get(name) if profile and name is not None else None

    @property
    def _profile(self) -> Profile | None:
        return self._profiler.part or self._profiler.whole

    def _coverage(self) -> str:
        part, whole = self._profiler.part, self._profiler.whole
        if part and whole and whole.complete:
            return f"{part.records:,} of {counted(whole.records, 'record')}"
        if part:
            return f"{part.coverage} shown"
        return whole.coverage if whole and whole.records else ""

    def _show(self) -> None:
        profile, working, name = self._profile, self._profiler.working, self._feature
        known, title_of = self._in(profile), self._session.columns.title_of
        self.title.setText("Profile" if name is None else printable(title_of(name)))
        if profile and known:
            damaged = 0 if self._profiler.sql else profile.damaged
            self.figures.setText(figures_text(known, profile.records - damaged))
        else:
            self.figures.setText(self._why_empty())
        titles, chosen = (
            [one.title for one in known.distributions] if known else [],
            self.views.currentText(),
        )
        if titles != [self.views.itemText(place) for place in range(self.views.count())]:
            self.views.clear()
            self.views.addItems(titles)
            self.views.setCurrentText(chosen)
        self.views.setVisible(bool(titles))
        self.coverage.setText(self._coverage())
        self.more.setVisible(not working and not (profile and profile.complete))
        plottable = (
            known and known.figures["mean"] is not None and name in self._session.columns.every
        )
        self.plot.setVisible(bool(plottable) and self.more.isHidden())
        self._show_chart()

    def _why_empty(self) -> str:
        profile, session = self._profile, self._session
        if self._profiler.failure:
            return printable(self._profiler.failure)
        if self._profiler.working:
            return "Profiling…"
        if profile is None and session.scan.running:
            return "The profile follows the scan."
        if profile is None or not (profile.records or profile.complete):
            return "Not profiled yet. Profile All reads every record."
        if self._feature is None:
            return "Select a feature to see its figures."
        return "None of the intact records that were read has this feature."

    def _show_chart(self) -> None:
        known, place = self._in(self._profile), self.views.currentIndex()
        if known is None or not 0 <= place < len(known.distributions):
            self.chart.show_bars([])
            return
        shown = known.distributions[place]
        bars = named = shown.bars()
        labels = self._vocabulary.classes.get(self._feature or "")
        if labels and "values" in shown.title.lower():
            named = [_with_class_name(bar, labels) for bar in bars]
        whole = self._profiler.whole
        behind = self._in(whole) if self._profiler.part and whole and whole.complete else None
        totals = behind.distributions[place].counts if behind else []
        self.chart.show_bars(named, shown.axis if named == bars else None, shown.exact, totals)
