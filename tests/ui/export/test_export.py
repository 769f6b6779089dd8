import json
import lzma
import os

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPushButton

import viewer
from tests.support import example, picture, png, tfrecord, write_tfrecord
from tests.support.window import (
    action,
    all_numbers,
    click_bar,
    click_cell,
    profiling,
    settle,
    wait_until,
)
from viewer.ui.export.dialog import ExportDialog
from viewer.ui.session.view_state import ColumnLayout, Sort


def open_dialog(window):
    action(window, "Export").trigger()
    return window.findChildren(ExportDialog)[-1]


def export(window, dialog, path):
    dialog.path.setText(str(path))
    dialog.path.textEdited.emit(str(path))
    dialog.go.click()
    settle(window)


def test_from_a_histogram_click_to_an_exported_file(open_window, towns, tmp_path):
    window = open_window(towns, "--feature", "score")
    chart = profiling(window).panel.chart
    assert chart.axis
    click_bar(window, chart, [bar.label for bar in chart.bars].index("0.5 to 0.53125"))
    assert all_numbers(window) == [32, 33]
    export(window, open_dialog(window), tmp_path / "part")
    scores = [record["score"].item() for record in viewer.open(tmp_path / "part.tfrecord")]
    assert scores == [32 / 64, 33 / 64]
    assert f"Wrote 2 records to {tmp_path / 'part.tfrecord'}." in window.notices.texts


def test_the_selection_goes_out_without_its_damaged_record(open_window, towns, tmp_path):
    window = open_window(towns, "--where", "_record >= 42")
    click_cell(window, 0, "label")
    click_cell(window, 2, "label", Qt.KeyboardModifier.ShiftModifier)
    export(window, open_dialog(window), out := tmp_path / "some.jsonl")
    assert [json.loads(line)["record"] for line in out.read_text().splitlines()] == [42, 44]
    assert any(text.endswith("Left out 1 damaged record.") for text in window.notices.texts)


def test_the_ending_follows_the_form(open_window, towns):
    window = open_window(towns)
    dialog = open_dialog(window)
    assert dialog.everything.isChecked() and not dialog.in_view.isEnabled()
    names = []
    for title in ("Parquet", "Folder of images", "CSV"):
        dialog.form.setCurrentText(title)
        names.append(dialog.target.rpartition("-export")[2])
    assert names == [".parquet", os.sep, ".csv"]


def test_a_file_is_replaced_only_when_asked(open_window, towns, tmp_path):
    (out := tmp_path / "a.csv").write_text("mine")
    window = open_window(towns)
    window.session.columns.choose({"score": False, "place/city": False})
    dialog = open_dialog(window)
    dialog.columns.setChecked(True)
    export(window, dialog, out)
    assert out.read_text() == "mine" and f"{out} exists." in window.notices.texts
    next(one for one in window.notices.findChildren(QPushButton) if one.text() == "Replace").click()
    settle(window)
    assert out.read_text().splitlines()[:3] == ["_record,label", "0,0", "1,1"]


def test_what_is_proposed_can_be_written(open_window, towns, tmp_path):
    np.save(towns / "extra.npy", np.arange(3))
    window = open_window(towns, "--where", "label = 9")
    dialog = open_dialog(window)
    assert not dialog.in_view.isEnabled()
    export(window, dialog, tmp_path / "all")
    assert len((tmp_path / "all.jsonl").read_text().splitlines()) == 59 + 3


def test_the_dialog_says_what_is_left_out_and_merged(open_window, towns):
    window = open_window(towns, "--where", "_record < 10")
    dialog = open_dialog(window)
    assert dialog.damage.text() == "Nothing, as no record is damaged."
    assert not dialog.splits.isVisible()
    dialog.everything.click()
    assert dialog.damage.text() == "1 damaged record (checksum mismatch)."
    assert dialog.splits.isVisible() and "merges the splits train and val" in dialog.splits.text()


def test_a_folder_of_pictures_keeps_its_splits(open_window, tmp_path):
    for split in ("train", "val"):
        (folder := tmp_path / "pets" / split / "cat").mkdir(parents=True)
        (folder / "a.png").write_bytes(png(np.zeros((4, 4, 3), np.uint8)))
    window = open_window(tmp_path / "pets")
    dialog = open_dialog(window)
    assert dialog.splits.text() == "The splits train and val stay apart."
    assert dialog.path.text().endswith("pets-export" + os.sep)
    export(window, dialog, f"{tmp_path / 'out'}{os.sep}")
    assert sorted(one.parts[-3] for one in tmp_path.glob("out/*/cat/a.png")) == ["train", "val"]


def test_shuffled_shards_keep_the_splits(open_window, towns, tmp_path):
    window = open_window(towns)
    dialog = open_dialog(window)
    dialog.form.setCurrentText("Shards of TFRecord")
    assert dialog.count.isVisible() and "stay apart" in dialog.splits.text()
    dialog.count.setValue(2)
    dialog.order.setCurrentText("Shuffled")
    export(window, dialog, out := tmp_path / "clean")
    assert len(list(out.iterdir())) == 4
    for split, kept in (("train", slice(40)), ("val", slice(40, None))):
        wanted = [one.payload for one in viewer.open(towns)[kept] if one.status == "ok"]
        written = [one.payload for one in viewer.open(out / f"{split}@2")]
        assert written != wanted and sorted(written) == sorted(wanted)


def test_the_order_of_the_view_can_be_kept(open_window, towns, tmp_path):
    window = open_window(towns)
    order = "list_position([7, 2, 5], _record)"
    layout = ColumnLayout(added=(order,))
    window.session.change(condition="_record IN (2, 5, 7)", columns=layout, order=Sort(order))
    settle(window)
    dialog = open_dialog(window)
    dialog.order.setCurrentText("As in the view")
    export(window, dialog, out := tmp_path / "a.jsonl")
    assert [json.loads(line)["record"] for line in out.read_text().splitlines()] == [7, 2, 5]


@pytest.mark.parametrize(("leave_out", "written"), [(True, 7), (False, 8)])
def test_faulty_content_goes_as_the_dialog_says(open_window, tmp_path, leave_out, written):
    images = [png(picture(16, 16, n))[: -40 if n == 2 else None] for n in range(8)]
    source = write_tfrecord(tmp_path / "a.tfrecord", [example({"image": one}) for one in images])
    window = open_window(source)
    action(window, "Deep Check").trigger()
    settle(window)
    dialog = open_dialog(window)
    assert dialog.faulty.isVisible() and dialog.faulty.isChecked()
    assert dialog.faulty.text() == "1 record with faulty content (bad image)"
    dialog.faulty.setChecked(leave_out)
    export(window, dialog, out := tmp_path / "b.tfrecord")
    assert len(viewer.open(out)) == written


def test_a_file_that_gives_no_record_is_named_before_and_after(open_window, towns, tmp_path):
    (towns / "train-1.tfrecord").write_text("<!DOCTYPE html><html>Sign in</html>")
    window = open_window(towns)
    dialog, said = open_dialog(window), "No record can be read from train-1.tfrecord."
    assert dialog.damage.text().endswith(said)
    export(window, dialog, tmp_path / "a.jsonl")
    assert any(said in text for text in window.notices.texts)


def test_the_sources_compression_is_offered_first(open_window, tmp_path):
    plain = tfrecord([example({"id": number}) for number in range(3)])
    (source := tmp_path / "a.tfrecord.xz").write_bytes(lzma.compress(plain))
    window = open_window(source)
    export(window, open_dialog(window), tmp_path / "part")
    assert lzma.decompress((tmp_path / "part.tfrecord.xz").read_bytes()) == plain


def test_a_whole_dataset_is_proposed_as_shards(open_window, towns):
    dialog = open_dialog(open_window(towns))
    assert dialog.form.currentText() == "Shards of TFRecord"
    assert dialog.target.endswith(f"{towns.name}-export{os.sep}")


def test_an_export_is_not_named_after_a_split_that_it_may_not_come_from(open_window, towns):
    files = sorted(towns.iterdir())
    for paths, name in (([towns], "towns"), (files, "records"), (files[1:], "val")):
        dialog = open_dialog(open_window(*paths, "--where", "label = 1"))
        assert os.path.basename(dialog.target) == f"{name}-export.tfrecord"
        dialog.reject()


def test_the_dialog_follows_marks_from_elsewhere(open_window, towns):
    dialog = open_dialog(open_window(towns))
    viewer.open(towns).mark([1, 2], tag="rejected")
    wait_until(dialog.rejected_ones.isVisible)
    assert dialog.rejected_ones.text() == "2 rejected records"
