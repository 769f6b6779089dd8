import shlex

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication
from safetensors.numpy import save_file

from tests.support import example, png, recordscope, write_tfrecord
from tests.support.window import (
    action,
    all_numbers,
    click_notice,
    current_number,
    drop,
    near,
    pixels,
    settle,
    shown_column,
    wait_until,
)
from viewer.content.images.colours import class_colours
from viewer.table.vectors import neighbours
from viewer.ui.compare.joining import KeyDialog
from viewer.ui.views.plain import view_from

LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
RED, BLUE = (220, 30, 30), (30, 30, 220)


@pytest.fixture
def data(coloured):
    return coloured(numbers=range(9))


@pytest.fixture
def guesses(tmp_path):
    """Record 4, of class 1, is taken for 2. Record 8 has no row."""
    rows = [f"item {n};{n},5;{2 if n == 4 else n % 3}\n" for n in range(8)]
    (path := tmp_path / "run.csv").write_text("".join(["name;loss;pred\n", *rows]))
    return path


def test_a_dropped_table_sorts_is_copied_and_comes_back(open_window, data, guesses):
    window = open_window(data)
    drop(window, guesses)
    assert "Joined loss, pred from run.csv" in window.notices.texts[0]
    assert "no row for 1 of 9" in window.notices.texts[0]
    click_notice(window, "Highest loss First")
    assert all_numbers(window) == [7, 6, 5, 4, 3, 2, 1, 0, 8]
    assert shown_column(window, "loss")[:2] == ["7.5", "6.5"]
    action(window, "Copy as Command").trigger()
    words = shlex.split(QApplication.clipboard().text())[1:]
    assert words[words.index("--join") + 1] == str(guesses)
    window.close()
    for arguments in (words, [data]):
        later = open_window(*arguments)
        later.resize(1280, 720)  # a restored window shrinks to the small offscreen display
        settle(later)
        assert shown_column(later, "loss")[0] == "7.5"
    action(later, "run.csv").trigger()
    settle(later)
    assert "loss" not in later.browser.table.header.names


def test_a_table_that_is_gone_or_unfit_is_named_and_the_records_stay(open_window, data, guesses):
    open_window(data, "--join", guesses).close()
    guesses.unlink()
    window = open_window(data)
    assert "run.csv" in window.notices.texts[0]
    guesses.write_text("name,loss\nitem 1,1\nitem 1,2\n")
    drop(window, guesses)
    assert "'item 1' more than once" in " ".join(window.notices.texts)
    assert (window.session.view.joins, len(window.session.rows)) == ((), 9)


def test_an_unclear_key_is_asked_for(open_window, data, guesses):
    guesses.write_text("file,loss\nitem 1,3\n")
    window = open_window(data)
    drop(window, guesses)
    dialog = window.findChild(KeyDialog)
    dialog.feature.setCurrentText("name")
    dialog.accept()
    settle(window)
    assert shown_column(window, "loss")[:2] == ["", "3"]


def test_a_dropped_array_is_offered_only_if_it_fits(open_window, data, tmp_path):
    np.save(fitting := tmp_path / "score.npy", np.arange(9))
    np.save(other := tmp_path / "other.npy", np.arange(5))
    window = open_window(data)
    drop(window, fitting)
    click_notice(window, "Join It")
    assert shown_column(window, "score")[3] == "3"
    drop(window, other)
    assert window.windowTitle().startswith("other.npy")


def test_stored_joins_keep_their_spelling():
    (join,) = view_from({"joins": [{"path": "/runs/a.csv", "on": "file=name"}]}).joins
    assert (join.path, join.on) == ("/runs/a.csv", "file=name")


def test_a_cell_of_the_confusion_matrix_filters(open_window, data, guesses):
    window = open_window(data, "--join", guesses)
    action(window, "Confusion Matrix").trigger()
    settle(window)
    made = window.resolve("compare.confusion:Confusion")
    model, table = made.model, made.table
    cells = [[model.index(row, column).data() for column in range(4)] for row in range(3)]
    assert cells == [["3", None, None, None], [None, "2", "1", None], [None, None, "2", "1"]]
    assert "agree in 7 of the 8 records" in made.panel.note.text()
    for cell, numbers in (((1, 2), [4]), ((2, 3), [8]), ((2, 3), list(range(9)))):
        QTest.mouseClick(
            table.viewport(), LEFT, PLAIN, table.visualRect(model.index(*cell)).center()
        )
        settle(window)
        assert all_numbers(window) == numbers
    made.panel.hide()
    assert window.preview.isVisible()


def test_the_columns_of_the_confusion_matrix_are_remembered(open_window, data, guesses):
    def matrix(window):
        action(window, "Confusion Matrix").trigger()
        settle(window)
        return window.resolve("compare.confusion:Confusion")

    made = matrix(window := open_window(data, "--join", guesses))
    made.guess.setCurrentText("label")
    made.guess.activated.emit(made.guess.currentIndex())
    settle(window)
    window.close()
    made = matrix(open_window(data))
    assert (made.truth.currentText(), made.guess.currentText()) == ("label", "label")
    assert "agree in 9 of the 9" in made.panel.note.text()


def test_the_map_colours_describes_selects_and_filters(open_window, data, tmp_path):
    centres = np.array([[9, 0, 0], [0, 9, 0], [0, 0, 9]])
    np.save(
        emb := tmp_path / "emb.npy", centres[np.arange(9) % 3] + np.arange(9)[:, None] * [0.1, 0, 0]
    )
    window = open_window(data, "--join", emb)
    made = window.resolve("compare.vector_map:VectorMap")
    action(window, "Map of Vectors").trigger()
    settle(window)
    scatter = made.scatter
    assert min(scatter.width(), scatter.height()) > 450
    spots = [
        scatter.transform.map(QPointF(*one)).toPoint() for one in scatter.cloud.places.tolist()
    ]
    assert near(pixels(scatter)[spots[4].y(), spots[4].x()], class_colours()[2])
    QTest.mouseMove(scatter, spots[4])
    wait_until(lambda: scatter.card)
    assert scatter.card[1][:2] == ["Record 4", "label: 1"]
    assert near(pixels(scatter), (30, 200, 30), 3).sum() > 5000
    QTest.mouseClick(scatter, LEFT, PLAIN, spots[4])
    settle(window)
    assert current_number(window) == 4
    corners = [spots[4] + QPoint(x, y) for x, y in ((-70, -70), (70, -70), (70, 70), (-70, 70))]
    QTest.mousePress(scatter, LEFT, PLAIN, corners[0])
    for corner in corners[1:]:
        QTest.mouseMove(scatter, corner)
    QTest.mouseRelease(scatter, LEFT, PLAIN, corners[-1])
    settle(window)
    assert all_numbers(window) == [1, 4, 7]
    assert (scatter.cloud.colours[:, 3] == 255).tolist() == [n % 3 == 1 for n in range(9)]
    QTest.keyClick(made.colours, Qt.Key.Key_Home)
    settle(window)
    assert (window.session.view.mapped, window.session.view.map_colour) == ("emb", "")


def test_find_similar_and_copied_code_use_a_joined_array(open_window, data, tmp_path):
    angles = np.arange(9)[:, None] ** 1.1 / 4 + np.arange(4) * np.pi / 2
    np.save(emb := tmp_path / "emb.npy", np.cos(angles))
    window = open_window(data, "--join", emb, "--record", 3, "--feature", "emb")
    action(window, "Find Similar").trigger()
    settle(window)
    assert all_numbers(window)[:4] == [3, 2, 4, 1]
    action(window, "Copy as Python Code").trigger()
    assert f"join={ {str(emb): None} }" in QApplication.clipboard().text()


def test_find_similar_reads_the_vectors_once(open_window, tmp_path, monkeypatch):
    matrix = np.random.default_rng(0).standard_normal((30, 5)).astype("f4")
    matrix[4], matrix[9, 0], matrix[20] = 0, np.nan, matrix[12]
    rows = [example({"emb": one.tolist()}) for one in matrix]
    rows[7] = example({"emb": [1.0, 2.0]})
    paths = [write_tfrecord(tmp_path / f"{n}.tfrecord", rows[15 * n :][:15]) for n in (0, 1)]
    loads, load = [], neighbours.matrices_of
    monkeypatch.setattr(neighbours, "matrices_of", lambda *given: loads.append(1) or load(*given))
    window = open_window(*paths, "--feature", "emb")
    for number in (3, 20):
        window.session.go_to(window.session.dataset.key_at(number))
        settle(window)
        action(window, "Find Similar").trigger()
        settle(window)
        query = f"SELECT _record FROM records ORDER BY distance_to(emb, {number}), _record"
        wanted = [row["_record"] for row in recordscope("sql", query, *paths).rows]
        assert all_numbers(window) == wanted and wanted[-3:] == [4, 7, 9]
    assert len(loads) == 1


def compared(window, path):
    made = window.resolve("compare.comparing:Comparing")
    made.compare(str(path))
    settle(window)
    return made.window


def rows_of(table):
    columns = range(table.columnCount())
    return [[table.item(row, one).text() for one in columns] for row in range(table.rowCount())]


def test_both_versions_of_a_record_stand_side_by_side(open_window, tmp_path):
    def record(name, colour, end=""):
        image = png(np.full((8, 8, 3), colour, np.uint8))
        return example({"name": name, "image": image, "text": "word " * 90 + end})

    write_tfrecord(a := tmp_path / "a.tfrecord", [record("x", RED), record("y", RED, "old")])
    write_tfrecord(b := tmp_path / "b.tfrecord", [record("y", BLUE, "new"), record("z", RED)])
    shown = compared(open_window(a), b)
    assert shown.summary.text() == "0 records the same, 1 removed, 1 added, 1 changed."
    assert shown.list.currentIndex().data() == "1 → 0: image, text"
    assert [text[-3:] for text in rows_of(shown.table)[1][1:]] == ["old", "new"]
    old, new, difference = np.array_split(pixels(shown.pictures), 3, axis=1)
    assert near(old, RED).mean() > 0.3 < near(new, BLUE).mean()
    assert near(difference, (252, 253, 191), 3).mean() > 0.3
    shown.kinds.setCurrentIndex(2)
    settle(shown.parent())
    assert ["name", "", "z"] in rows_of(shown.table)


def test_two_arrays_show_where_they_differ(open_window, tmp_path):
    values = np.zeros((20, 30))
    np.save(a := tmp_path / "a.npy", values)
    values[2, 25] = 7
    np.save(b := tmp_path / "b.npy", values)
    shown = compared(open_window(a), b)
    assert rows_of(shown.table) == [["[2, 25]", "0.0", "7.0", "7"]]
    title, image = shown.pictures.pictures[2]
    assert title == "Difference, up to 7"
    assert image.pixelColor(25, 2).red() > 200 > image.pixelColor(24, 2).red()


def test_two_sharded_checkpoints_show_where_a_tensor_differs(open_window, tmp_path):
    for side, value in (("a", 0), ("b", 7)):
        (folder := tmp_path / side).mkdir()
        weights = np.zeros((4, 6), "f4")
        save_file({"first": weights}, folder / "model-00001-of-00002.safetensors")
        weights[2, 5] = value
        save_file({"second": weights}, folder / "model-00002-of-00002.safetensors")
    shown = compared(open_window(tmp_path / "a"), tmp_path / "b")
    assert rows_of(shown.table) == [["[2, 5]", "0.0", "7.0", "7"]]
    assert [title for title, _ in shown.pictures.pictures] == ["A", "B", "Difference, up to 7"]


def test_a_nan_is_not_called_a_difference_of_zero(open_window, tmp_path):
    np.save(a := tmp_path / "a.npy", np.zeros((20, 30)))
    np.save(b := tmp_path / "b.npy", np.where(np.eye(20, 30), np.nan, 0))
    assert compared(open_window(a), b).pictures.pictures[2][0] == "Difference"
