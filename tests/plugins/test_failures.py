import pytest

from tests.support import example, recordscope, write_tfrecord

UNLOADABLE = {
    "ModuleNotFoundError: No module named 'absent_library'": "import absent_library",
    "SyntaxError": "def",
    "SystemExit": "raise SystemExit(3)",
    "it is not a Container": "class Odd: pass",
    "abstract": "class Odd(Container): pass",
    "another one is called 'tfrecord'": "class Odd(Container): name = 'tfrecord'; score = scan = 0",
}
SCANS_BADLY = """
class Odd(Container):
    def score(self, head): return head.startswith(b"odd")
    def scan(self, source, position, verify): return 1 / 0
"""
DECODES_BADLY = """
class Odd(Payload):
    def score(self, samples): return samples[0].startswith(b"odd")
    def decode(self, payload): return {"word": [payload.split()[1]]}
"""


@pytest.fixture
def healthy(tmp_path):
    return write_tfrecord(tmp_path / "a.tfrecord", [example({"n": 1})] * 3)


@pytest.mark.parametrize("reason", UNLOADABLE)
def test_a_plugin_that_does_not_load_is_named_and_the_rest_goes_on(install, healthy, reason):
    install(UNLOADABLE[reason], containers="Odd")
    checked = recordscope("check", healthy, "--json")
    assert (checked.status, checked.json["intact"]) == (0, 3)
    assert "The plugin odd failed to load" in checked.err
    listed = recordscope("plugins", "--json")
    (failed,) = [one for one in listed.json if one["failed"]]
    assert (listed.status, failed["name"], failed["package"]) == (1, "odd", "stranger 2.0")
    assert reason in failed["status"]


def test_a_plugin_that_raises_while_scoring_is_passed_over(install, healthy):
    install("class Odd(Container): scan = score = lambda *_: 1 / 0", containers="Odd")
    result = recordscope("check", healthy, "--json")
    assert (result.status, result.json["intact"]) == (0, 3)
    assert "The plugin odd raised ZeroDivisionError" in result.err


def test_a_scan_that_raises_costs_its_own_file_and_is_no_finding(install, healthy, tmp_path):
    install(SCANS_BADLY, containers="Odd")
    (tmp_path / "0").write_bytes(b"odd")
    result = recordscope("check", tmp_path / "0", healthy, "--json")
    assert (result.status, result.json["intact"], result.json["findings"]) == (2, 3, [])
    assert "The plugin odd raised ZeroDivisionError" in result.err


def test_a_decoder_that_raises_costs_its_own_record(install, tmp_path):
    install(DECODES_BADLY, payloads="Odd")
    result = recordscope("cat", write_tfrecord(tmp_path / "a", [b"odd one", b"odd", b"odd two"]))
    assert [row["features"].get("word") for row in result.rows] == [["one"], None, ["two"]]
    assert "The plugin odd raised IndexError" in result.rows[1]["error"]
