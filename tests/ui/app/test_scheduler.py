import socket

import pytest
from PySide6.QtWidgets import QInputDialog

from tests.support import recordscope
from tests.support.cluster import dead_address, running_cluster
from tests.support.copies import flawed_set
from tests.support.window import (
    action,
    all_numbers,
    click_notice,
    settle,
    shown_numbers,
    wait_until,
)
from tests.ui.export.test_export import export, open_dialog


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("dask"), workers=1) as running:
        yield running


@pytest.fixture
def data(tmp_path):
    return flawed_set(tmp_path / "set")


def type_address(window, text):
    action(window, "Work on a Cluster").trigger()
    dialog = window.findChildren(QInputDialog)[-1]
    dialog.setTextValue(text)
    dialog.accept()


def test_the_flag_sends_the_long_work_to_the_cluster(open_window, cluster, data, tmp_path):
    cluster.finished.clear()
    window = open_window(data, "--scheduler", cluster.address)
    place = window.status.cluster
    assert place.isVisible() and place.text().endswith(f"{cluster.address[6:]} · 1 worker")
    assert "16 records · no damage found" in window.status.summary.text()
    assert "errand" in cluster.finished and not window.notices.texts

    action(window, "Audit").trigger()
    settle(window)
    assert "Audited 16 records" in window.resolve("audit.controller:Auditing").panel.status.text()
    assert "inspect" in cluster.finished

    cluster.finished.clear()
    export(window, open_dialog(window), f"{tmp_path}/out/")
    assert window.notices.texts[-1].startswith("Wrote 15 records") and cluster.finished
    assert recordscope("check", tmp_path / "out", "--json").json["records"] == 15


def test_a_scheduler_is_taken_and_left_in_the_window(open_window, cluster, data):
    window = open_window(data)
    assert not window.status.cluster.isVisible()
    type_address(window, cluster.address.removeprefix("tcp://"))
    cluster.finished.clear()
    action(window, "Deep Check").trigger()
    settle(window)
    assert "inspect" in cluster.finished and "1 problem" in window.status.summary.text()

    type_address(window, " ")
    cluster.finished.clear()
    action(window, "Deep Check").trigger()
    settle(window)
    assert not cluster.finished and not window.status.cluster.isVisible()


def test_a_deep_check_at_launch_runs_there(open_window, cluster, data):
    cluster.finished.clear()
    flags = ["--deep", "--where", "len(_problems) > 0", "--scheduler", cluster.address]
    assert all_numbers(open_window(data, *flags)) == [10] and "inspect" in cluster.finished


def test_an_unreachable_scheduler_is_told_and_can_be_left(open_window, data):
    with dead_address() as address:
        window = open_window(data, "--scheduler", address)
    (text,) = window.notices.texts
    assert f"{address} cannot be reached" in text and "not working" in window.status.cluster.text()
    click_notice(window, "Work on This Machine")
    assert "16 records · no damage found" in window.status.summary.text()
    assert not window.notices.texts and not window.status.cluster.isVisible()


def test_rows_show_while_a_scheduler_stays_silent(open_window, data):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        window = open_window(data, "--scheduler", address, wait=False)
        wait_until(lambda: window.session and window.session.record)
        assert shown_numbers(window)[:3] == [0, 1, 2]
        window.close()


def test_what_is_no_address_is_told(open_window, data):
    window = open_window(data, "--scheduler", "tcp://me:hush@127.0.0.1:1")
    assert window.notices.texts == ["A scheduler's address takes no user name, password or query."]
    assert not window.status.cluster.isVisible() and window.session.dataset.done
