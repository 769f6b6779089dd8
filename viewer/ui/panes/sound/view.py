"""The Sound pane: waveform, spectrogram and Play."""

from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import QSize, QTimer
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QInputDialog

from viewer.content.media.track import Track
from viewer.content.media.waveform import HIGHEST_RATE, MOST_CHANNELS
from viewer.content.model import Item
from viewer.content.value_view import Focus
from viewer.core.errors import UsageError
from viewer.ui.panes.base import BuiltInView, Picker, Readout, strip, tool
from viewer.ui.panes.contract import Subject
from viewer.ui.panes.sound.chart import Sonogram, SoundChart, sonogram_of
from viewer.ui.panes.sound.speaker import Speaker
from viewer.ui.widgets import theme
from viewer.ui.widgets.keys import key_text
from viewer.ui.widgets.labels import plain_label
from viewer.ui.widgets.theme import MARGIN

_RATES = (8000.0, 16000.0, 22050.0, 24000.0, 32000.0, 44100.0, 48000.0)
_FEWEST_IN_VIEW = 32


@dataclass(slots=True)
class _Heard:
    focus: Focus
    item: Item
    sonogram: Sonogram


class SoundView(BuiltInView):
    sliced, has_axes = True, False

    def __init__(self) -> None:
        super().__init__()
        self._heard: _Heard | None = None
        self._part = range(0)  # asked for, and perhaps not yet drawn
        self._rates: list[float] = []
        self.chart, self.speaker = SoundChart(), Speaker(self)
        self.play = tool("", f"Play or pause ({key_text('Shift+Space')})", self.toggle, True)
        self.play.setAccessibleName("Play")
        self.play.setIconSize(QSize(14, 14))
        self.clock, self.readout = plain_label(), Readout("Click to seek, scroll to zoom")
        self.readout.setContentsMargins(2 * MARGIN, 0, 0, 0)
        self.rates = Picker("The sample rate of these numbers", self._pick_rate)
        self.refusal = plain_label(wrap=True)
        self.refusal.setContentsMargins(MARGIN, 0, MARGIN, 4)
        self.column.addWidget(self.chart, 1)
        self.column.addWidget(strip(self.play, self.clock, self.readout, self.rates))
        self.column.addWidget(self.refusal)
        self._timer = QTimer(self, interval=25)
        self._timer.timeout.connect(self._follow)
        self.chart.sought.connect(self._seek)
        self.chart.zoomed.connect(self._zoom)
        self.chart.panned.connect(self._pan)
        self.chart.pointed.connect(self.readout.say)
        self.speaker.ended.connect(lambda: self._rest(0))
        self.speaker.refused.connect(self._refuse)
        self.commands = {
            "play": self.toggle,
            "fit": partial(self._zoom, 0, 0),
            "zoom in": lambda: self._zoom(2, self.chart.playhead),
            "zoom out": lambda: self._zoom(0.5, self.chart.playhead),
        }

    def prepare(self, subject: Subject) -> _Heard:
        focus, last = subject.focus, self._heard
        if not (item := focus.item).array.size:
            raise UsageError("The sound has no samples.")
        if last and last.item is item:
            track, part = last.sonogram.track, self._part
        else:
            track = Track(item.array, item.rate or 0, channels_last=focus.content.array is None)
            part = range(track.length)
        if track.channels > MOST_CHANNELS:
            focus.notes.append(f"The first {MOST_CHANNELS} channels have a waveform here.")
        return _Heard(focus, item, sonogram_of(track, part))

    def display(self, heard: _Heard) -> None:
        last, self._heard, track = self._heard, heard, heard.sonogram.track
        self.chart.show_sonogram(heard.sonogram)
        if last is None or last.sonogram.track is not track:
            self._part = heard.sonogram.part
            self.refusal.hide()
            self._rest(0)
        self._rates = sorted({*_RATES, track.rate} - {0})
        chosen = heard.focus.key in heard.focus.reading.chosen.rates
        texts = [f"{one:,.10g} Hz" for one in self._rates]
        texts += ["Other…", "Forget the choice" if chosen else "Sample rate?"][
            : 1 + (chosen or not track.rate)
        ]
        at = self._rates.index(track.rate) if track.rate else len(texts) - 1
        self.rates.offer(texts if heard.focus.content.array is not None else [], at)

    def hideEvent(self, event: QHideEvent) -> None:
        self._rest(self.chart.playhead)

    def toggle(self) -> None:
        if self.speaker.active or self._heard is None:
            self._rest(self.chart.playhead)
        elif not (track := self._heard.sonogram.track).rate:
            self._refuse("Choose the sample rate of these numbers, to play them.")
        else:
            self.refusal.hide()
            self.speaker.play(lambda: track, self.chart.playhead % track.length / track.rate)
            self._timer.start()
            self._show_state()

    def _rest(self, place: int) -> None:
        self.speaker.stop()
        self._timer.stop()
        self._move(place)
        self._show_state()

    def _show_state(self) -> None:
        self.play.setChecked(self.speaker.active)
        self.play.setIcon(theme.icon("pause" if self.speaker.active else "play"))

    def _refuse(self, reason: str) -> None:
        self._rest(self.chart.playhead)
        self.refusal.setText(reason)
        self.refusal.show()

    def _move(self, place: int) -> None:
        self.chart.playhead = place
        self.chart.update()
        if self._heard and (track := self._heard.sonogram.track).rate:
            self.clock.setText(f"{place / track.rate:,.2f} / {track.seconds:,.2f} s")
        else:
            self.clock.clear()

    def _seek(self, place: int) -> None:
        playing = self.speaker.active
        self._rest(place)
        if playing:
            self.toggle()

    def _follow(self) -> None:
        if self._heard and (second := self.speaker.position) is not None:
            track = self._heard.sonogram.track
            self._move(place := min(round(second * track.rate), track.length))
            if place not in self._part and place < track.length:
                self._show_part(place, len(self._part))

    def _zoom(self, factor: float, around: int) -> None:
        """A factor of 0 shows all."""
        if self._heard:
            part, whole = self._part, self._heard.sonogram.track.length
            length = (
                min(max(round(len(part) / factor), _FEWEST_IN_VIEW), whole) if factor else whole
            )
            around = around if around in part else part[len(part) // 2]
            self._show_part(around - (around - part.start) * length // len(part), length)

    def _pan(self, share: float) -> None:
        self._show_part(self._part.start + round(share * len(self._part)), len(self._part))

    def _show_part(self, start: int, length: int) -> None:
        assert self._heard
        start = max(min(start, self._heard.sonogram.track.length - length), 0)
        if (part := range(start, start + length)) != self._part:
            self._part = part
            self.outdated.emit()

    def _pick_rate(self, at: int) -> None:
        assert self._heard
        focus, rate = self._heard.focus, self._rates[at] if at < len(self._rates) else None
        if at == len(self._rates):
            now = self._heard.sonogram.track.rate or _RATES[1]
            rate, accepted = QInputDialog.getDouble(
                self, "Sample Rate", "Samples a second:", now, 1, HIGHEST_RATE - 1, 2
            )
            if not accepted:
                self.display(self._heard)
                return
        focus.interpreter.choices.set_rate(focus.key, rate)
        self.choice_made.emit()
