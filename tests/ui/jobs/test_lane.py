import threading

from PySide6.QtCore import QObject

from tests.support.window import wait_until
from viewer.core.cancel import check_cancelled
from viewer.ui.jobs.lane import Lane


def test_a_newer_request_stops_the_older_and_drops_its_answers(qapp):
    owner, started, answers = QObject(), threading.Event(), []
    lane = Lane(owner)

    def endless():
        lane.post(lambda: answers.append("outdated"))
        started.set()
        while True:
            check_cancelled()

    lane.submit(endless, answers.append)
    started.wait()
    lane.submit(lambda: "skipped", answers.append)
    lane.submit(
        threading.current_thread,
        lambda worker: answers.append((worker, threading.current_thread())),
    )
    wait_until(lambda: not lane.busy)
    ((worker, receiver),) = answers
    assert worker is not receiver is threading.main_thread()


def test_a_failure_reaches_its_handler(qapp):
    owner, failures = QObject(), []
    lane = Lane(owner)
    lane.submit(lambda: 1 / 0, None, failures.append)
    wait_until(lambda: not lane.busy)
    assert [type(one) for one in failures] == [ZeroDivisionError]
