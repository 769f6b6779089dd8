import pytest

from tests.support import recordscope
from viewer.cli.arguments import parse_window_arguments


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
