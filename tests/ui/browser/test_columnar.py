import pyarrow as pa

from tests.support import flipped
from tests.support.media import sound
from tests.support.tables import hub_table, saved_table, write_table
from tests.support.window import all_numbers, pixels, shown_column, type_filter


def test_a_hub_table_shows_its_pictures_and_class_names_and_is_filtered(open_window, tmp_path):
    window = open_window(write_table(tmp_path, "plain.parquet", hub_table(6)))
    assert window.session.feature == "image"
    assert "wasp" in shown_column(window, "label")[1]
    assert pixels(window.preview).std() > 10
    type_filter(window, "label = 1 AND caption IS NOT NULL")
    assert all_numbers(window) == [1]


def test_a_bad_page_leaves_the_other_columns_in_view(open_window, tmp_path):
    path = write_table(tmp_path, "checked.parquet", table := hub_table(6), rows=3)
    data = path.read_bytes()
    path.write_bytes(flipped(data, data.index(table["image"][4]["bytes"].as_py()) + 40))
    window = open_window(path)
    assert "caption 5" in shown_column(window, "caption")
    type_filter(window, "_status = 'damaged'")
    assert all_numbers(window) == [3, 4, 5]


def test_columns_keep_their_stored_order(open_window, tmp_path):
    table = pa.table({"z": [1], "a": [2], "m": [3]})
    window = open_window(write_table(tmp_path, "plain.parquet", table))
    assert window.session.columns.every == ["z", "a", "m"]


def test_a_saved_table_shows_its_sounds_and_the_keys_of_its_folders(open_window, tmp_path):
    for year in (2023, 2024):
        (folder := tmp_path / f"year={year}").mkdir()
        write_table(folder, "stream.arrow", saved_table([sound("flac")]))
    window = open_window(tmp_path)
    assert "FLAC" in shown_column(window, "audio")[0]
    type_filter(window, "year > 2023")
    assert all_numbers(window) == [1]
