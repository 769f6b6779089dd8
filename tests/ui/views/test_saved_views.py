import json
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from PySide6.QtWidgets import QApplication, QInputDialog

from tests.support import example, write_tfrecord
from tests.support.window import action, all_numbers, current_number, go_to, settle, type_filter
from viewer.cli.arguments import parse_window_arguments
from viewer.dataset.options import Options
from viewer.tasks.command_line import command_line
from viewer.ui.session.view_state import ColumnLayout, Place, RandomSample, Sort, ViewState
from viewer.ui.views.command import command_words, view_of
from viewer.ui.views.store import ViewStore
from viewer.ui.views.title import title_of_paths

STORED = Path(__file__).parents[1] / "stored"
AWKWARD = ["a b", "-x", 'it\'s $(x) `y` "z"!', "new\nline\x1b[0m", "é\\"]


def arrange(window):
    window.session.columns.choose({"place/city": False})
    window.session.change(order=Sort("score", True), gallery=True, caption="score")
    window.session.narrow([0])
    type_filter(window, "label = 1")
    go_to(window, "21")


def seen(window):
    session, browser = window.session, window.browser
    shown = (browser.view is browser.gallery, browser.gallery.caption, browser.table.header.names)
    return all_numbers(window), current_number(window), session.feature, shown


def test_a_dataset_reopens_as_it_was_left_unless_flags_say_otherwise(open_window, towns):
    window = open_window(towns)
    arrange(window)
    left = seen(window)
    assert left[:2] == (list(range(37, 0, -4)), 21)
    window.close()
    later = open_window(towns)
    assert seen(later) == left and "last had in view" in later.notices.texts[0]
    assert all_numbers(open_window(towns, "--record", 3)) == list(range(60))


def test_a_named_view_comes_back_in_another_window_and_can_be_deleted(open_window, towns):
    window, other = open_window(towns), open_window(towns)
    arrange(window)
    action(window, "Save View").trigger()
    dialog = window.findChild(QInputDialog)
    dialog.setTextValue("ones")
    dialog.accept()
    action(other, "ones").trigger()
    settle(other)
    assert seen(other) == seen(window)
    action(other, "Delete “ones”").trigger()
    assert ViewStore([str(towns)]).named() == {}


def test_the_copied_command_opens_the_same_view(open_window, towns):
    window = open_window(towns)
    arrange(window)
    action(window, "Random Sample").trigger()
    settle(window)
    action(window, "Copy as Command").trigger()
    name, *arguments = shlex.split(QApplication.clipboard().text())
    assert name == "recordscope" and seen(open_window(*arguments)) == seen(window)


@pytest.mark.skipif(sys.platform == "win32", reason="it needs bash")
@pytest.mark.parametrize("text", AWKWARD)
def test_any_name_survives_the_shell(text):
    path = f"/data/{text}"
    view = ViewState((path,), text, Sort(text), feature=text, columns=ColumnLayout((text,)))
    line = command_line(command_words([path], Options(), view))
    assert line.isprintable()
    script = 'recordscope() { printf "%s\\0" "$@"; }; ' + line
    words = subprocess.run(["bash", "-c", script], capture_output=True, check=True).stdout
    arguments = parse_window_arguments(words.decode().split("\0")[:-1])
    assert (arguments.paths, view_of(arguments)) == ([path], view)


def test_flags_that_fit_nothing_are_named(open_window, towns):
    window = open_window(towns, "--sort", "scor", "--scope", "x", "--layout", '{"gallery": 3}')
    told = " ".join(window.notices.texts)
    assert "“scor” to sort by" in told and "not in this dataset" in told
    assert "gallery cannot be 3" in told and len(window.session.rows) == 60


def test_views_of_version_1_open_whole():
    store = ViewStore(["/data/shapes"])
    store.path.parent.mkdir(parents=True)
    store.path.write_bytes((STORED / "views-1.json").read_bytes())
    worst = ViewState(
        scope=("/data/shapes/val.tfrecord",),
        condition="label = 3",
        order=Sort("loss * 2", True),
        sample=RandomSample(50, 7),
        only_problems=True,
        columns=ColumnLayout(("id",), ("mask",), ("label", "image"), ("loss * 2",)),
        gallery=True,
        pictured="image",
        caption="id",
        place=Place(path="/data/shapes/val.tfrecord", row=12),
        feature="depth",
        whole=True,
        cursor=4,
    )
    assert store.last() == ViewState(place=Place(5))
    store.set_last(ViewState())
    named = store.named()["worst"]
    assert replace(named, panes=()) == worst
    assert [(one.feature, one.pane) for one in named.panes] == [("depth", "image")]
    assert json.loads(store.path.read_text())["from a later release"] == [1]


@pytest.mark.parametrize("text", ['{"version": 2}', "{", "[]", '{"named": {"a": {"order": {}}}}'])
def test_a_file_of_views_that_cannot_be_used_is_named_and_left_alone(open_window, towns, text):
    path = ViewStore([str(towns)]).path
    path.parent.mkdir(parents=True)
    path.write_text(text)
    window = open_window(towns)
    assert str(path) in window.notices.texts[0] and len(window.session.rows) == 60
    window.close()
    assert path.read_text() == text


@pytest.mark.parametrize(
    ("folder", "file", "title"),
    [
        ("/tfds/mnist/3.0.1/", "mnist-train.tfrecord", "mnist 3.0.1"),
        ("/tfds/glue/sst2/2.0.0", "glue-train.tfrecord", "glue/sst2 2.0.0"),
        ("/data/shapes", "train.tfrecord", "shapes"),
        ("/data/shapes/a.tfrecord", "a.tfrecord", "a.tfrecord"),
        ("/tfds/mnist/3.0.1/mnist-test*", "mnist-test.tfrecord", "mnist 3.0.1/mnist-test*"),
        ("/sets/imdb/data", "", "imdb/data"),
        ("/sets/imdb/train/data-00000-of-00001.arrow", "", "imdb/train/data-00000-of-00001.arrow"),
        (f"/hub/datasets--ada--imdb/snapshots/{'a' * 40}/data", "", "ada/imdb/data"),
        (f"/c/ada___imdb/plain/0.0.0/{'a' * 40}", "imdb-train.arrow", "ada/imdb/plain 0.0.0"),
        ("hf://datasets/ada/imdb/", "", "ada/imdb"),
        ("hf://datasets/ada/imdb@v2/data/train-*", "", "ada/imdb@v2/data/train-*"),
        ("https://host/datasets/ada/imdb/resolve/main/a.parquet", "", "ada/imdb/a.parquet"),
        ("https://ada:secret@host/my%20set/?signature=secret", "", "my set"),
        ("s3://bucket/coco/train@64", "", "coco/train@64"),
        ("s3://coco/train-{00..12}.tar", "", "coco/train-{00..12}.tar"),
        ("gs://coco/", "", "coco"),
        ("/sets/coco/**/*.tar", "", "coco/**/*.tar"),
    ],
)
def test_a_title_names_the_dataset(folder, file, title):
    assert title_of_paths([folder], file) == title


def test_the_title_of_several_files_names_their_folder(open_window, towns):
    window = open_window(*sorted(towns.iterdir()))
    assert window.windowTitle() == "towns/train-0.tfrecord and 1 more – Recordscope"


def test_a_view_is_sorted_by_a_field_inside_a_value(open_window, tmp_path):
    records = [example({"doc": json.dumps({"score": one})}) for one in (7, 9, 1)]
    window = open_window(write_tfrecord(tmp_path / "a.tfrecord", records), "--sort", "doc/score")
    assert all_numbers(window) == [2, 0, 1] and "to sort by" not in " ".join(window.notices.texts)


@pytest.mark.parametrize("name", ["doc/scor", "id/score"])
def test_a_mistyped_inner_field_to_sort_by_is_named(open_window, tmp_path, name):
    records = [example({"doc": json.dumps({"score": one}), "id": [one]}) for one in (7, 9, 1)]
    window = open_window(write_tfrecord(tmp_path / "a.tfrecord", records), "--sort", name)
    assert f"“{name}” to sort by" in " ".join(window.notices.texts)
    assert window.session.view.order is None and all_numbers(window) == [0, 1, 2]
