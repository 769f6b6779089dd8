import pytest

from tests.support import example, recordscope, write_tfrecord
from viewer.cli.arguments import parse_window_arguments
from viewer.cli.first_release import opens_a_path, spelled_out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("chek", "data", "--deep"), "Did you mean 'check'?"),
        (("EXPORT", "data", "-o", "a.csv"), "Did you mean 'export'?"),
        (("convert", "data"), "no subcommand"),
        (("--ignore-checksums", "cat", "data"), "goes first"),
    ],
)
def test_a_mistyped_subcommand_is_a_usage_error(arguments, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = recordscope(*arguments)
    assert result.status == 2 and words in result.err


def test_a_path_may_look_like_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "chek").mkdir()
    for path in ("chek", "train@4", "train-{0..3}"):
        assert parse_window_arguments([path]).paths == [path]


@pytest.mark.parametrize(
    ("short", "long"),
    [
        ("check --d --j --s=", "check --deep --json"),
        ("cat --f n --o n --rec=1:", "cat --feature n --order-by n --records 1:"),
        ("stats --j --i", "stats --json --ignore-checksums"),
        ("export --o out.csv --fo", "export -o out.csv --force"),
        ("repair --d --o out.tfrecord --f", "repair --deep -o out.tfrecord --force"),
    ],
)
def test_the_short_forms_of_the_first_release_work(short, long, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_tfrecord(tmp_path / "a", [example({"n": n, "m": 1}) for n in (3, 2, 1)], damaged=[0])
    result = recordscope(*short.split(), "a")
    assert result.status < 2 and result == recordscope(*long.split(), "a")


def test_only_those_short_forms_are_taken():
    request = parse_window_arguments(["--s", "a.png", "--de", "--r=3"])
    assert (request.screenshot, request.demo, request.record) == ("a.png", True, 3)
    assert spelled_out("cat", ["--r", "-", "--", "--f"]) == ["--r", "-", "--", "--f"]
    assert "unrecognized arguments: --foll" in recordscope("cat", "a", "--foll").err


@pytest.mark.parametrize(
    ("words", "is_path"),
    [
        ("audit", True),
        ("audit --gal --record 3 --screenshot=a.png", True),
        ("audit audit", False),
        ("audit --ignore-checksums data", False),
        ("audit --help", False),
        ("check", False),
        ("diff", False),
    ],
)
def test_a_later_subcommand_does_not_hide_a_folder(words, is_path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("audit", "check"):
        (tmp_path / name).mkdir()
    assert opens_a_path(words.split()) == is_path


def test_such_a_folder_goes_to_the_window(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "audit").mkdir()
    opened = []
    monkeypatch.setattr("viewer.ui.app.launch.launch", lambda asked, _: opened.append(asked.paths))
    recordscope("audit")
    assert opened == [["audit"]]
