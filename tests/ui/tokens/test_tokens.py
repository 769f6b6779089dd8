import shlex
from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMenu

from tests.support import example, sequence_example, write_tfrecord
from tests.support.tokens import END, word_ids, write_byte_tokenizer, write_vocab
from tests.support.window import all_numbers, drop, near, pixels, settle, shown_column, type_filter
from viewer.content.overrides import Choices
from viewer.core import extras
from viewer.core.app_dirs import config_folder
from viewer.dataset.dataset import ShardSet
from viewer.dataset.options import TokenChoice
from viewer.ui.session.spot import Spot
from viewer.ui.widgets import theme


@pytest.fixture
def foxes(tmp_path):
    texts = ["the red fox ##es run", "the slow <b> fox run", "red the fox run ."]
    records = [example({"input_ids": word_ids(text) + [0] * 7, "label": 1}) for text in texts]
    write_tfrecord(tmp_path / "foxes.tfrecord", records)
    return tmp_path / "foxes.tfrecord"


@pytest.fixture
def show(tmp_path, open_window):
    """One record's `input_ids`, or an array, with the tokenizer whose ids are bytes."""

    def open_one(array=None, **features):
        if array is None:
            write_tfrecord(path := tmp_path / "data.tfrecord", [example(features)])
        else:
            np.save(path := tmp_path / "data.npy", array)
        feature = ["--feature", "input_ids"] if features else []
        return open_window(path, "--tokenizer", write_byte_tokenizer(tmp_path), *feature)

    return open_one


def text_of(window):
    return window.preview.view.flow.toPlainText()


def italic_text(window):
    block, text = window.preview.view.flow.document().begin(), ""
    while block.isValid():
        for one in block.textFormats():
            text += block.text()[one.start : one.start + one.length] * one.format.fontItalic()
        block = block.next()
    return text


def choose(window, source):
    controller = window.resolve("tokens.controller:TokenizerChoosing")
    if controller.dialog is None:
        window.action("tokenizer").trigger()
        settle(window)
    dialog = controller.dialog
    dialog.source.setText(str(source))
    QTest.keyClick(dialog.source, Qt.Key.Key_Return)
    settle(window)
    return dialog


def test_a_tokenizer_is_suggested_chosen_remembered_and_copied(open_window, foxes, tmp_path):
    window, vocab = open_window(foxes), write_vocab(tmp_path)
    assert "“input_ids” looks like token ids" in window.notices.texts[0]
    assert "does not exist" in choose(window, tmp_path / "vocb.txt").message.text()
    choose(window, vocab)
    assert shown_column(window, "input_ids")[:2] == ["the red foxes run", "the slow <b> fox run"]
    assert text_of(window).split() == ["the", "red", "foxes", "run", "padding", "×", "7"]
    assert not window.notices.texts
    type_filter(window, '"The Fox"')
    assert all_numbers(window) == [2]
    window.action("copy command").trigger()
    words = shlex.split(QApplication.clipboard().text())
    assert words[words.index("--tokenizer") + 1] == str(vocab)
    again = open_window(foxes, "--record", 0)
    assert shown_column(again, "input_ids")[0] == "the red foxes run"
    again.action("tokenizer").trigger()
    settle(again)
    again.resolve("tokens.controller:TokenizerChoosing").dialog.none.click()
    settle(again)
    assert shown_column(again, "input_ids")[0] == "int64[12]"


def test_ids_inside_json_are_shown_and_searched(open_window, tmp_path):
    texts = [b'{"input_ids": [4, 5, 6]}', b'{"input_ids": [4, 11, 6]}']
    write_tfrecord(path := tmp_path / "data.tfrecord", [example({"json": one}) for one in texts])
    window = open_window(path, "--tokenizer", write_vocab(tmp_path), "--feature", "json/input_ids")
    assert text_of(window).strip() == "the red fox"
    type_filter(window, '"slow fox"')
    assert all_numbers(window) == [1]


def test_a_tokenizer_that_is_gone_leaves_the_data_open(open_window, foxes, tmp_path):
    window = open_window(foxes, "--tokenizer", tmp_path / "gone.json")
    assert any("gone.json does not exist" in text for text in window.notices.texts)
    assert all_numbers(window) == [0, 1, 2]


def test_segments_loss_padding_and_split_characters(show):
    ids = [*b"Q:", *"é".encode(), END, *b"R", 999, END, END, END]
    window = show(
        input_ids=ids,
        attention_mask=[1] * 8 + [0, 0],
        position_ids=[0, 1, 2, 3, 4, 0, 1, 2, 0, 0],
        labels=[-100, -100, *ids[2:5], -100, *ids[6:8], -100, -100],
    )
    view = window.preview.view
    assert (
        " ".join(text_of(window).split())
        == "Segment 1 Q:é <|end|> Segment 2 R <id 999> <|end|> padding × 2"
    )
    assert italic_text(window).startswith("Q:R")
    assert "according to labels" in window.preview.host.notes.text()
    for colour in ("accent", "error"):
        assert near(pixels(view.flow), theme.colour(colour)).sum() > 300
    spot = view.flow.document().find("é")
    spot.setPosition(spot.selectionStart())
    point = view.flow.cursorRect(spot).center()
    point.setX(point.x() + 3)
    QTest.mouseMove(view.flow.viewport(), point)
    assert view.readout.reading == "At 2–3: ids 195 Ã, 169 ©"
    view.unfold.click()
    settle(window)
    assert text_of(window).count("<|end|>") == 4


def test_labels_of_another_text_are_no_loss_mask(show):
    window = show(input_ids=list(b"question"), labels=[*b"yes", *[-100] * 5])
    assert (text_of(window), italic_text(window)) == ("question", "")


def test_a_flat_array_is_read_in_windows(show):
    text = "".join(f"line {n:04} " for n in range(600))
    window = show(np.array(list(text.encode()), np.uint16))
    view = window.preview.view
    assert text_of(window) == text[:1024]
    view.length.setValue(20)
    settle(window)
    view.later.click()
    settle(window)
    assert text_of(window) == "line 0002 line 0003 "
    view.phrase.setText("0500 LINE")
    QTest.keyClick(view.phrase, Qt.Key.Key_Return)
    settle(window)
    assert text_of(window) == "line 0500 line 0501 "
    assert view.flow.textCursor().selectionStart() == 5
    QTest.keyClick(view.phrase, Qt.Key.Key_Return)
    settle(window)
    assert view.readout.reading == "Not found from token 5,006 on."
    assert Choices(window.session.dataset, []).now.token_window == 20


def test_rows_of_an_array_open_as_text(show):
    window = show(np.array([list(b"red fox"), list(b"old fox")], np.int32))
    assert shown_column(window, "array") == ["red fox", "old fox"]
    assert text_of(window) == "red fox"


def test_a_finding_is_pointed_out_in_its_window(show):
    window = show(input_ids=[*b"a" * 1500, 999, *b"b" * 9])
    window.session.reveal(Spot(window.session.key, "input_ids", 1500))
    settle(window)
    assert "999" in window.preview.view.flow.textCursor().selectedText()


def test_a_missing_extra_gives_its_command(open_window, foxes, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: None if name == "tokenizers" else True)
    window = open_window(foxes)
    window.preview.show_pane("tokens")
    settle(window)
    assert 'pip install ".[tokens]"' in window.preview.host.message.text()


def test_stored_token_choices_open_whole(foxes):
    Choices(ShardSet([foxes]), []).set_token_window(8)
    (stored,) = (config_folder() / "choices").iterdir()
    stored.write_bytes((Path(__file__).parents[1] / "stored/choices-1-tokens.json").read_bytes())
    chosen = Choices(ShardSet([foxes]), []).now
    assert chosen.tokenizer == TokenChoice("hf://google-t5/t5-small", ("inputs",))
    assert chosen.token_window == 256


@pytest.mark.parametrize("name", ["vocab.txt", "Bert-Vocab (1).txt"])
def test_a_tokenizer_is_dropped_on_the_window(open_window, foxes, tmp_path, name):
    window = open_window(foxes)
    drop(window, write_vocab(tmp_path).rename(tmp_path / name))
    assert shown_column(window, "input_ids")[0] == "the red foxes run"


def test_a_columns_menu_reads_it_as_tokens(open_window, tmp_path):
    record = example({"input_ids": [4, 5], "other": [11, 6]})
    window, menu = open_window(write_tfrecord(tmp_path / "a.tfrecord", [record])), QMenu()
    window.call("tokens.controller:TokenizerChoosing.fill_column_menu", menu, "other")
    menu.actions()[0].trigger()
    settle(window)
    choose(window, write_vocab(tmp_path))
    assert shown_column(window, "other") == ["slow fox"]


def test_steps_of_tokens_read_as_text_everywhere(open_window, tmp_path):
    record = sequence_example({}, {"input_ids": [list(b"red"), list(b"blue"), list(b"tan")]})
    path = write_tfrecord(tmp_path / "a.tfrecord", [record])
    window = open_window(path, "--tokenizer", write_byte_tokenizer(tmp_path))
    assert (shown_column(window, "input_ids"), text_of(window)) == (["3 × red"], "red")
    window.session.change(cursor=1)
    settle(window)
    assert text_of(window) == "blue"
    window.preview.show_pane("steps")
    settle(window)
    cells = window.preview.view.model.cells
    assert (cells.texts, cells.odd) == ([["red"], ["blue"], ["tan"]], {})
