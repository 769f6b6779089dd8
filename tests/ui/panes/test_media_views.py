import os
import subprocess
import sys

import msgspec
import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel

from tests.support.media import RATE, shade, sound, tone, video, without_the_extra
from tests.support.window import pixels, wait_until
from viewer import Pane, PaneView
from viewer.core.plugins import registry
from viewer.ui.panes.sound import speaker


@pytest.fixture(autouse=True)
def heard(monkeypatch):
    """What the null sink takes, in pieces."""
    pieces, feed = [], speaker.feed

    def tapped(track, start):
        source, count = feed(track, start), None
        while True:
            try:
                piece = source.send(count)
            except StopIteration:
                return
            if piece:
                pieces.append(np.frombuffer(piece, "f4"))
            count = yield piece

    monkeypatch.setattr(speaker, "BACKENDS", ("NULL",))
    monkeypatch.setattr(speaker, "feed", tapped)
    return pieces


@pytest.fixture
def no_device(heard, monkeypatch):
    monkeypatch.setattr(speaker, "BACKENDS", ("WEBAUDIO",))  # only a browser has it


def said(window):
    return " ".join(one.text() for one in window.findChildren(QLabel) if one.isVisible())


def test_sound_opens_as_waveform_and_spectrogram(show):
    driver = show({"a": sound("flac", np.concatenate([tone(0.5, 2000), tone(0.5, 6000) // 4]))})
    chart = driver.view.chart
    (wave, spectrum), drawn = chart.areas, pixels(chart).astype(int)
    assert driver.pane == "sound" and driver.view.clock.text() == "0.00 / 1.00 s"
    for second, hertz, height in ((0.25, 2000, 1), (0.75, 6000, 0.25)):
        column = drawn[:, round(chart.x_of(second * RATE))]
        brightest = column[int(spectrum.top()) : int(spectrum.bottom())].sum(axis=1).argmax()
        assert (1 - brightest / spectrum.height()) * RATE / 2 == pytest.approx(hertz, abs=150)
        inked = np.ptp(column[: int(wave.bottom())], axis=1) > 60
        assert inked.sum() / wave.height() == pytest.approx(height, abs=0.08)
    driver.do("zoom in")
    assert chart.sonogram.part == range(RATE // 2)
    driver.do("fit")
    assert chart.sonogram.part == range(RATE)


def test_play_sends_the_samples_from_the_click_on(show, heard):
    samples = tone(0.3, 440)
    driver = show({"a": sound("wav", samples)})
    view, chart = driver.view, driver.view.chart
    QTest.mouseClick(chart, Qt.MouseButton.LeftButton, pos=QPoint(round(chart.x_of(3200)), 30))
    start = chart.playhead
    assert start == pytest.approx(3200, abs=30)
    view.play.click()
    assert view.play.isChecked()
    wait_until(lambda: not view.play.isChecked())
    played = np.concatenate(heard)
    np.testing.assert_array_equal(played, samples[start : start + len(played)] / 2**15)
    assert chart.playhead == 0 and not view.refusal.isVisible()


def test_the_cursor_moves_and_another_record_stops_it(show):
    driver = show(*[{"a": sound("wav", tone(60))}] * 2)
    view = driver.view
    driver.do("play")
    wait_until(lambda: view.chart.playhead > 0)
    driver.do("play")
    assert not view.speaker.active and view.chart.playhead > 0
    driver.do("play")
    driver.window.session.go_to(1)
    driver.wait()
    assert not view.speaker.active and view.chart.playhead == 0


def test_without_a_device_play_says_why(show, no_device):
    view = show({"a": sound("wav")}).view
    view.play.click()
    wait_until(view.refusal.isVisible)
    assert "No sound device" in view.refusal.text() and not view.play.isChecked()


def test_alsa_without_a_card_prints_nothing(tmp_path):
    (config := tmp_path / "asound.conf").write_text("")
    probe = """
import miniaudio
from viewer.ui.panes.sound.speaker import _silence_alsa
_silence_alsa()
try:
    miniaudio.PlaybackDevice(backends=[miniaudio.Backend.ALSA])
except miniaudio.MiniaudioError:
    print("refused")
"""
    env = os.environ | {"ALSA_CONFIG_PATH": str(config)}
    done = subprocess.run([sys.executable, "-c", probe], env=env, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("refused\n", "")


def test_numbers_become_sound_once_they_have_a_rate(show):
    driver = show({"trace": tone().astype("f4")})
    assert driver.pane == "plot"
    driver.tab("sound")
    driver.view.play.click()
    assert "Choose the sample rate" in driver.view.refusal.text()
    driver.pick(driver.view.rates, "8,000 Hz")
    assert driver.view.clock.text() == "0.00 / 2.00 s" and not driver.view.refusal.isVisible()
    driver.pick(driver.view.rates, "Forget")
    assert driver.view.rates.currentText() == "Sample rate?"


@pytest.mark.parametrize("kind", ["mp4", "webm"])
def test_a_video_steps_and_seeks_on_the_cursor(show, kind):
    driver = show({"v": video(kind)})
    bar, content = driver.preview.step_bar, driver.preview.answer.subject.focus.content
    driver.do("next frame")
    assert driver.preview.answer.subject.focus.content is content  # with its running decoder
    assert driver.colour(30, 30)[0] == pytest.approx(shade(1), abs=3)
    bar.slider.setValue(21)
    driver.wait()
    driver.do("previous frame")
    assert driver.colour(30, 30)[0] == pytest.approx(shade(20), abs=3)
    assert (driver.window.session.view.cursor, bar.time.text()) == (20, "0.67 s")
    assert bar.speeds.currentText() == "Real time"


def test_a_video_plays_with_its_sound(show, heard):
    driver = show({"v": video(with_sound=True, rate=10)})
    player, session = driver.preview.player, driver.window.session
    player.toggle()
    wait_until(lambda: session.view.cursor > 0 and any(np.abs(one).max() > 0.3 for one in heard))
    driver.pick(driver.preview.step_bar.speeds, "5/s")
    wait_until(lambda: not player.clock.speaker.active)
    player.stop()


def test_without_a_device_a_video_plays_mute_and_says_so(show, no_device):
    driver = show({"v": video(with_sound=True, rate=10)})
    driver.preview.player.toggle()
    wait_until(lambda: driver.window.session.view.cursor > 0)
    driver.preview.player.stop()
    assert "plays without sound. No sound device" in said(driver.window)


def test_a_missing_extra_shows_its_command_in_the_panes_place(show, monkeypatch):
    without_the_extra(monkeypatch)
    driver = show({"v": video(), "flac": sound("flac"), "wav": sound("wav")})
    for name in ("v", "flac"):
        driver.choose(name)
        message = driver.preview.host.message
        assert message.isVisible() and 'pip install ".[media]"' in message.text()
    driver.choose("wav")
    driver.view.play.click()
    wait_until(lambda: ".[media]" in driver.view.refusal.text())


class OwnDecoder(PaneView):
    def prepare(self, subject):
        return np.asarray(subject.array()[()]).tobytes()

    def display(self, prepared):
        self.got = prepared


class OwnDecoderPane(Pane):
    """A third party's pane for files that it decodes itself."""

    name = "own-decoder"

    def score(self, subject):
        return float(subject.kind == "bytes")

    def create(self):
        return OwnDecoder()


class PicturePane(OwnDecoderPane):
    name = "brightness"

    def score(self, subject):
        return float(subject.kind == "image" and subject.array().ndim == 3)


def install(monkeypatch, pane):
    others = registry.installed(registry.PANES, Pane)
    mine = registry.Installed(others[0].entry, pane)
    monkeypatch.setitem(registry._loaded, registry.PANES, [*others, mine])


@pytest.mark.parametrize(
    "make",
    [video, lambda: sound("flac"), lambda: msgspec.msgpack.encode({"k": 1, "text": "a" * 40})],
    ids=["video", "flac", "msgpack"],
)
def test_a_plugin_with_its_own_decoder_gets_the_stored_bytes(show, monkeypatch, make):
    install(monkeypatch, OwnDecoderPane())
    stored = make()
    driver = show({"v": stored})
    assert driver.pane == "own-decoder" and driver.view.got == stored


def test_a_plugin_is_not_blamed_for_a_video_that_is_not_decoded(show, monkeypatch):
    install(monkeypatch, PicturePane())
    without_the_extra(monkeypatch)
    driver = show({"v": video()})
    assert '\nRun pip install ".[media]"' in driver.preview.host.message.text()
    assert not registry.failures() and "brightness" not in said(driver.window)
