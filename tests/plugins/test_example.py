import gzip

from tests.plugins.conftest import reading
from tests.support import recordscope


def test_the_example_is_listed(weather_log):
    result = recordscope("plugins", "--json", process=True)
    listed = {one["name"]: one for one in result.json}
    assert result.status == 0
    assert (listed["weather"]["package"], listed["weather"]["status"]) == (
        "recordscope-weather 0.1",
        "ok",
    )
    assert listed["extremes"]["kind"] == "pane"
    assert "Weather log" in recordscope("plugins").out


def test_check_finds_its_damage(weather_log):
    weather_log.write_bytes(gzip.compress(weather_log.read_bytes() + b"WX01"))
    report = recordscope("check", weather_log.parent, "--json", process=True).json
    assert (report["files"][0]["format"], report["records"], report["intact"]) == ("weather", 11, 9)
    assert [(one["kind"], one["record"], one["offset"]) for one in report["findings"]] == [
        ("checksum", 4, 240),
        ("truncated", 10, 600),
    ]


def test_a_filter_reads_its_fields(weather_log):
    rows = recordscope("cat", weather_log, "--where", "station > 5 AND celsius[2] < 8").rows
    assert [row["features"]["station"] for row in rows] == [[6], [7]]


def test_a_large_file_is_scanned_in_a_child_process(weather_log, monkeypatch):
    monkeypatch.setattr("viewer.dataset.placement._FEW_BYTES", 1000)
    weather_log.write_bytes(reading(1) * 9000 + b"W")
    report = recordscope("check", weather_log, "--json").json
    assert (report["intact"], report["findings"][0]["record"]) == (9000, 9000)


def test_repair_says_that_it_cannot_write(weather_log, tmp_path):
    result = recordscope("repair", weather_log, "-o", tmp_path / "out.wx")
    assert (result.status, "The weather plugin cannot write files" in result.err) == (2, True)
    assert not (tmp_path / "out.wx").exists()


def test_its_log_can_be_followed(weather_log, monkeypatch):
    whole = weather_log.read_bytes()
    weather_log.write_bytes(whole[:25])
    pieces = (whole[start : start + 85] for start in range(25, len(whole), 85))

    def write_on(_):
        with weather_log.open("ab") as log:
            log.write(next(pieces))

    monkeypatch.setattr("viewer.cli.follow._rest", write_on)
    result = recordscope("cat", weather_log, "--follow", "--records", "0:10")
    assert (result.status, result.rows) == (1, recordscope("cat", weather_log).rows)
