import io
import random
from pathlib import Path

import av
import numpy as np
import pytest

from tests.support import example, recordscope, write_tfrecord
from tests.support.damage import damaged
from tests.support.media import RATE, SOUNDS, VIDEOS, shade, sound, tone, video, without_the_extra
from viewer.content.media.content import media_seconds
from viewer.content.media.framing import Flaw
from viewer.content.media.signatures import media_format
from viewer.content.media.verify import MediaVerdict, judge_media
from viewer.content.saving import stored_ending
from viewer.core.app_dirs import config_folder
from viewer.core.errors import DecodeError, UnsupportedError

ID3V1 = b"TAG" + b"a title".ljust(125, b"\0")
ID3V2 = b"ID3\3\0\0\0\0\0\x20" + bytes(32)
FRAGMENTED = {"movflags": "frag_keyframe+empty_moov"}


def judged(data):
    return judge_media(data, media_format(data))


def made(kind):
    return sound(kind) if kind in SOUNDS else video(kind, with_sound=True)


@pytest.mark.parametrize("kind", SOUNDS)
def test_each_coding_gives_its_tone_and_length(opened, kind):
    record = opened({"a": sound(kind)})
    item = record.focus("a").item
    samples = item.array[()]
    assert record.content("a").kind == "audio" and item.fault is None
    assert len(samples) / item.rate == pytest.approx(1, abs=0.1)
    assert media_seconds(sound(kind)) == pytest.approx(1, abs=0.1)
    peak = np.abs(np.fft.rfft(samples)).argmax() * item.rate / len(samples)
    assert peak == pytest.approx(1000, abs=3)


def test_flac_keeps_its_stored_integers(opened):
    stereo = np.stack([tone(), -tone() // 2], 1)
    deep = tone().astype("i4") * 200
    record = opened({"stereo": sound("flac", stereo), "deep": sound("flac", deep << 8)})
    assert record.text("stereo") == "FLAC 1.00 s, 16 kHz, stereo"
    assert stored_ending(record.content("stereo")) == "flac"
    np.testing.assert_array_equal(record.array("stereo"), stereo, strict=True)
    np.testing.assert_array_equal(record.array("deep"), deep, strict=True)


@pytest.mark.parametrize("kind", VIDEOS)
def test_frames_come_in_any_order(opened, monkeypatch, kind):
    monkeypatch.setattr("viewer.content.media.video._KEPT_BYTES", 1)
    with av.open(io.BytesIO(data := made(kind))) as container:
        wanted = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    record = opened({"v": data})
    content = record.content("v")
    assert content.item_count == 30 and content.label.endswith("64×48, 1.00 s, sound")
    for number in random.Random(1).choices(range(30), k=40):
        np.testing.assert_array_equal(content.item(number).array[()], wanted[number])
    thumbnail = record.interpreter.thumbnail(record.record, "v", 16)
    assert thumbnail.shape == (12, 16, 4) and abs(int(thumbnail[8, 8, 0]) - shade(0)) < 4


def test_several_videos_follow_each_other(opened):
    content = opened({"v": [video(frames=3), video("webm", 4)]}).content("v")
    greys = [content.item(n).array[30, 30, 0] for n in range(content.item_count)]
    np.testing.assert_allclose(greys, [shade(n) for n in (0, 1, 2, 0, 1, 2, 3)], atol=3)


def test_healthy_oddities_are_not_blamed():
    streamed = bytearray(sound("wav"))
    at = streamed.find(b"data") + 4
    streamed[at : at + 4] = b"\xff" * 4
    files = [
        *map(made, [*SOUNDS, *VIDEOS]),
        bytes(streamed),
        ID3V2 + sound("flac") + ID3V1,
        sound("mp3") + ID3V1,
        sound("mp3") + b"APETAGEX" + bytes(600),
        sound("mp3", write_xing="0", id3v2_version="0"),
        sound("opus") + ID3V1,
        video(**FRAGMENTED),
        video() + b"a camera's own trailer",
        video("webm", live="1"),
        video(frames=1),
    ]
    assert [judged(one) for one in files] == [MediaVerdict()] * len(files)


@pytest.mark.parametrize("kind", [*SOUNDS, *VIDEOS])
def test_every_cut_is_found(kind):
    data, chance = made(kind), random.Random(kind)
    for size in [len(data) - 1, *(chance.randrange(16, len(data)) for _ in range(20))]:
        flaw = judged(data[:size]).flaw
        assert flaw and flaw.certain, size


def test_a_cut_rf64_is_found():
    data = sound("wav", rf64="always")
    assert (judged(data).flaw, judged(data[:9000]).flaw) == (None, Flaw.CUT)


@pytest.mark.parametrize("kind", ["wav", "flac", "opus", "mp3"])
def test_a_length_leaves_out_the_codecs_padding(kind):
    assert media_seconds(sound(kind)) == pytest.approx(1)


def test_a_cut_video_shows_the_frames_that_are_there(opened):
    data = video(**FRAGMENTED)
    record = opened(
        {"cut": data[: data.rfind(b"moof") + 20], "bad": video()[: video().find(b"moov") - 4]}
    )
    assert 8 <= record.content("cut").item_count < 30
    assert "ends early" in record.focus("cut").item.fault
    assert record.text("bad").startswith("bad MP4") and "moov" in record.content("bad").fault


@pytest.mark.parametrize("kind", ["flac", "opus", "mp4"])
def test_zeros_in_the_middle_are_found(kind):
    data = video() if kind == "mp4" else sound(kind, tone(3))
    middle = data.find(b"moov") - 400 if kind == "mp4" else len(data) * 3 // 4
    assert judged(data[:middle] + bytes(200) + data[middle + 200 :]).flaw == Flaw.DAMAGED


def test_an_unknown_codec_is_not_damage():
    unknown = video().replace(b"avc1", b"zzzz"), video("webm").replace(b"V_VP8", b"V_ZZZ")
    for data in (*unknown, sound("wav").replace(b"\x10\0\0\0\x01\0", b"\x10\0\0\0\x77\x77", 1)):
        verdict = judged(data)
        assert verdict.flaw is None and "codec" in verdict.unread


def test_raw_samples_and_text_are_not_media():
    chance = np.random.default_rng(0)
    quiet = [b"\xff\xfb" + chance.integers(-9, 9, 4000, "i2").tobytes() for _ in range(200)]
    others = [b"", bytes(9000), b"ID3 is a tag", b"\0\0\0\x1cftypavif" + bytes(20)]
    assert not any(map(media_format, quiet + others))


@pytest.mark.parametrize("kind", [*SOUNDS, *VIDEOS])
def test_damage_never_raises_or_prints(opened, capfd, kind):
    data, chance = made(kind), random.Random(kind)
    values = {f"f{n}": bytes(damaged(chance, data)) for n in range(12)}
    record, shown = opened(values), 0
    for name, value in values.items():
        assert record.text(name)
        if media_format(value):
            judged(value)
        try:
            content = record.content(name)
            shown += bool(content.item_count and content.item(content.item_count - 1).array.size)
        except (DecodeError, UnsupportedError) as error:
            assert str(error).endswith(".")
    assert shown and capfd.readouterr() == ("", "")


def test_a_playlist_behind_a_signature_reads_no_file(tmp_path):
    (tmp_path / "other.wav").write_bytes(sound("wav"))
    playlist = f"ffconcat version 1.0\nfile {tmp_path / 'other.wav'}\n".encode()
    assert media_seconds(playlist) is None and media_seconds(ID3V2 + playlist) is None


def test_a_sound_past_the_limit_is_refused(opened, monkeypatch):
    monkeypatch.setattr("viewer.content.media.sound.MAX_SAMPLES", 1000)
    with pytest.raises(UnsupportedError, match="over 1,000 samples"):
        opened({"a": sound("flac")}).array("a")


def test_a_waveform_takes_its_rate_from_a_sibling_or_a_lasting_choice(opened):
    wave = tone().astype("f4")
    record = opened({"audio": wave, "audio/sr": [8000], "trace": wave})
    assert record.text("audio") == "audio 2.00 s, 8 kHz"
    assert record.content("trace").kind == "array"
    for name in ("audio", "trace"):
        record.interpreter.choices.set_rate(name, RATE)
    again = opened(record.path)
    assert again.text("audio") == again.text("trace") == "audio 1.00 s, 16 kHz"


def test_a_stored_rate_of_version_1_opens(opened):
    record = opened({"trace": tone().astype("f4")})
    record.interpreter.choices.set_rate("other", 1)
    (path,) = (config_folder() / "choices").iterdir()
    path.write_bytes(Path(__file__).with_name("rates-1.json").read_bytes())
    assert opened(record.path).text("trace") == "audio 4.00 s, 4 kHz"


def stored(tmp_path, values, name="clip"):
    write_tfrecord(path := tmp_path / "data.tfrecord", [example({name: one}) for one in values])
    return path


def findings(path):
    found = recordscope("check", path, "--deep", "--json").json["findings"]
    return [(one["record"], one["kind"], one["severity"], one["message"]) for one in found]


def test_the_deep_check_finds_cut_and_foreign_values(tmp_path):
    odd = [video()[:900], b"<html>Not found</html>", b"", b"RIFF\0\0\0\0AVI LIST", sound("flac")]
    found = sorted(findings(stored(tmp_path, odd + [video()] * 6)))
    assert [one[:3] for one in found] == [
        *((record, "media", "error") for record in range(3)),
        (3, "unsupported", "warning"),
    ]
    assert "ends early" in found[0][3] and "a web page" in found[1][3]


def test_commands_give_lengths_and_arrays(tmp_path):
    path = stored(tmp_path, [video(), video(frames=1), sound("flac"), b"text"])
    printed = recordscope(
        "sql", "SELECT round(media_seconds(clip), 2) s FROM records", path, "--json"
    )
    assert [row["s"] for row in printed.rows] == [1, 0.03, 1, None]
    for record, shape in enumerate([(30, 48, 64, 3), (1, 48, 64, 3), (RATE,)]):
        assert (
            recordscope("get", path, record, "clip", "-o", out := tmp_path / f"{record}.npy").status
            == 0
        )
        assert np.load(out).shape == shape


def test_an_export_of_images_takes_a_video_only_by_name(tmp_path):
    path = stored(tmp_path, [video(frames=3)])
    assert "hold no images" in recordscope("export", path, "-o", f"{tmp_path}/none/").err
    recordscope("export", path, "-o", f"{tmp_path}/frames/", "--feature", "clip")
    assert len(list((tmp_path / "frames" / "clip").glob("*.png"))) == 3


def test_without_the_extra_wav_opens_and_the_rest_says_so(tmp_path, opened, monkeypatch):
    without_the_extra(monkeypatch)
    path = stored(tmp_path, [sound("wav"), sound("flac"), video()[:900]])
    np.testing.assert_array_equal(opened(path).array("clip"), tone())
    found = sorted(findings(path))
    assert [one[:2] for one in found] == [(1, "unsupported"), (2, "media")]
    query = recordscope("sql", "SELECT media_seconds(clip) FROM records", path)
    saved = recordscope("get", path, 1, "clip", "-o", tmp_path / "a.npy")
    assert all(".[media]" in text for text in (found[0][3], query.err, saved.err))
