import numpy as np
import pytest

from tests.support import recordscope
from viewer.workers.isolation import isolating

CRASHING = """
import os
from viewer import RowGroup, TableFile, TableFormat

class Opened(TableFile):
    def read(self, group, feature, rows):
        os.kill(os.getpid(), 11)

class Brittle(TableFormat):
    may_crash = True

    def score(self, head):
        return head.startswith(b"BRITTLE")

    def open(self, source, verify):
        return Opened(["n"] if source.size > 7 else [], [RowGroup(2, 16)])
"""


def test_the_manuals_table_format_answers_queries(example_site, use_site, tmp_path):
    use_site(example_site)
    path = tmp_path / "year.wxc"
    path.write_bytes(b"WXC1" + np.float32([1, 2, 3, 10, 20, 30]).tobytes())
    rows = recordscope("cat", path, "--where", "celsius > 1").rows
    assert [row["features"] for row in rows] == [{"celsius": n, "rain": 10 * n} for n in (2, 3)]
    assert recordscope("check", path, "--deep").status == 0


@pytest.mark.parametrize(
    "command",
    [["cat"], ["stats"], ["duplicates"], ["export", "-o", "out.jsonl"], ["sql", "FROM records"]],
    ids=lambda words: words[0],
)
def test_every_command_outlives_a_crash(install, tmp_path, monkeypatch, command):
    install(CRASHING, tables="Brittle")
    monkeypatch.chdir(tmp_path)
    (bad := tmp_path / "a").write_bytes(b"BRITTLE!")
    done = recordscope(*command, bad)
    assert done.status == 2 and f"crashed on {bad}" in done.err


def test_a_crash_costs_its_file_alone(install, tmp_path):
    install(CRASHING, tables="Brittle")
    (bad := tmp_path / "a").write_bytes(b"BRITTLE!")
    (good := tmp_path / "b").write_bytes(b"BRITTLE")
    with isolating():
        first, second = recordscope("check", bad, good, "--json").json["files"]
    assert f"crashed on {bad}" in first["error"]
    assert (second["error"], second["intact"]) == (None, 2)


def test_a_plugins_table_is_exported_only_to_other_formats(example_site, use_site, tmp_path):
    use_site(example_site)
    path = tmp_path / "year.wxc"
    path.write_bytes(b"WXC1" + np.float32([1, 2, 10, 20]).tobytes())
    for command in ("export", "repair"):
        refused = recordscope(command, path, "-o", tmp_path / "out.wxc")
        assert "cannot be written" in refused.err
        assert refused.status and not (tmp_path / "out.wxc").exists()
    recordscope("export", path, "-o", tmp_path / "out.parquet")
    rows = recordscope("sql", "SELECT rain FROM records", tmp_path / "out.parquet").rows
    assert rows == [{"rain": 10}, {"rain": 20}]
