"""Runs each page's commands and Python in order, as a reader who pastes them would."""

import re
import shutil
import warnings

import pytest

import viewer
from tests.manual.examples import PAGES, Command, examples, name_of
from tests.manual.other_data import write_other_data
from tests.support import recordscope
from viewer.cli.arguments import parse_window_arguments
from viewer.cli.main import COMMANDS, load_command

DEMO_SERVER = "http://127.0.0.1:8000"
PLUGINS = "docs/plugins.md"  # its examples need a package, which tests/plugins builds from them


@pytest.fixture(scope="session")
def other_data(tmp_path_factory):
    write_other_data(folder := tmp_path_factory.mktemp("other"))
    return folder


def needs_more(words):
    """Whether it needs a server or a model of the reader's own, or never ends."""
    hub = "--tokenizer" in words and "demo/" not in words[words.index("--tokenizer") + 1]
    far = any("://" in word and not word.startswith(DEMO_SERVER) for word in words)
    return hub or far or "--follow" in words or "--scheduler" in words


def parse(words):
    if words and words[0] in COMMANDS:
        return load_command(words[0])[1].parse_intermixed_args(words[1:])
    return parse_window_arguments(words)


@pytest.mark.parametrize(
    "page", [one for one in PAGES if any(examples(one)) and name_of(one) != PLUGINS], ids=name_of
)
def test_the_examples_run(page, desk, other_data, demo_server, open_window):
    shutil.copytree(other_data, desk, dirs_exist_ok=True)
    for one in examples(page):
        if not isinstance(one, Command):
            if "://" in one:
                compile(one, name_of(page), "exec")
                continue
            with warnings.catch_warnings(action="ignore"):  # of the demo's damage
                exec(one, {"viewer": viewer})
            continue
        words = [word.replace(DEMO_SERVER, demo_server) for word in one.words]
        if needs_more(one.words):
            assert parse(words)
        elif words and words[0] not in (*COMMANDS, "--version", "--help"):
            window = open_window(*words)
            assert window.session, (words, window.opener.failure)
            assert len(window.session.rows), words
            assert bool(window.session.view.condition) == ("--where" in words), words
            window.close()
        elif words:
            if words[0] == "write-demo":
                shutil.rmtree("demo")
            done = recordscope(*words)
            assert done.status in (0, 1), (words, done.err)
            assert not one.shown or one.fits(done.out.replace("\\", "/")), (words, done.out)


def _anchors(page):
    text = re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))
    headings = re.findall(r"(?m)^#+ (.*)", text)
    return {re.sub(r"[^\w\- ]", "", one.lower()).replace(" ", "-") for one in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_and_pictures_lead_somewhere(page):
    text = re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in _anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []
