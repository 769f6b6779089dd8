import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support import example, field, tensor_proto, tfrecord
from tests.support.window import all_numbers, current_number, settle, type_filter, wait_until
from viewer.ui.app import following


@pytest.fixture(autouse=True)
def quick_polls(monkeypatch):
    monkeypatch.setattr(following, "POLL_MS", 20)


def records(numbers):
    return tfrecord([example({"n": [number]}) for number in numbers])


def append(window, path, data, rows):
    with path.open("ab") as file:
        file.write(data)
    wait_until(lambda: window.session.dataset.rows == rows)
    settle(window)


def follow(window):
    window.action("follow").trigger()
    wait_until(lambda: window.session.dataset.followed)


def test_it_keeps_to_the_last_record_and_shows_a_cut_one_as_being_written(open_window, tmp_path):
    (path := tmp_path / "a.tfrecord").write_bytes(records(range(6))[:-5])
    window = open_window(path)
    session, status = window.session, window.statusBar().summary
    follow(window)
    wait_until(lambda: "1 record being written" in status.text())
    assert "no damage found" in status.text()
    session.move_to(4)
    append(window, path, records(range(6))[-5:] + records([6, 7]), 8)
    assert window.session is session and current_number(window) == 7
    session.move_to(2)
    append(window, path, records([8, 9])[:-5], 9)
    assert current_number(window) == 2
    window.action("follow").trigger()
    wait_until(lambda: "1 damaged" in status.text())


def test_the_filter_and_the_selection_stay(open_window, tmp_path, monkeypatch):
    (first := tmp_path / "b.tfrecord").write_bytes(records(range(6)))
    window = open_window(tmp_path)
    type_filter(window, "n % 2 = 0")
    window.session.move_to(0)
    window.session.move_to(1, extend=True)
    follow(window)
    append(window, tmp_path / "a.tfrecord", records([10, 11]), 8)
    append(window, first, records([6, 7]), 10)
    assert all_numbers(window) == [0, 2, 4, 6, 8]
    assert window.session.selection.ranges == [range(2)]


def test_a_parquet_shard_is_being_written_until_it_is_closed(open_window, tmp_path):
    table = pa.table({"n": [1, 2]})
    pq.write_table(table, tmp_path / "a.parquet")
    with pq.ParquetWriter(tmp_path / "b.parquet", table.schema) as writer:
        writer.write_table(table)
        window = open_window(tmp_path)
        status = window.statusBar().summary
        type_filter(window, "n = 2")
        follow(window)
        wait_until(lambda: "1 file being written" in status.text())
        assert "no damage found" in status.text()
    wait_until(lambda: window.session.dataset.rows == 4)
    settle(window)
    assert all_numbers(window) == [1, 3] and "being written" not in status.text()


def test_a_rewritten_file_ends_it(open_window, tmp_path):
    (path := tmp_path / "a.tfrecord").write_bytes(records(range(6)))
    window = open_window(path)
    follow(window)
    path.write_bytes(records(range(10, 20)))
    wait_until(lambda: not window.action("follow").isChecked())
    assert window.session.dataset.rows == 6


def test_curves_grow(open_window, tmp_path):
    def events(steps):
        values = (field(1, "loss") + field(8, tensor_proto(np.float32(step))) for step in steps)
        return tfrecord(
            [
                field(1, 1.7e9) + field(2, n) + field(5, field(1, v))
                for n, v in zip(steps, values, strict=True)
            ]
        )

    (path := tmp_path / "events.out.tfevents.1").write_bytes(events(range(1, 5)))
    window = open_window(path)
    follow(window)
    append(window, path, events(range(5, 9)), 8)
    wait_until(lambda: window.preview.view.moment.own.steps.tolist() == list(range(1, 9)))
    assert current_number(window) == 0
