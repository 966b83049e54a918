"""A result that is no longer wanted never arrives."""

import threading

import pytest
from PySide6.QtCore import QMetaObject, QObject, Qt, QTimer

from glassboost_app.jobs import Job, Jobs, JobSlot
from glassboost_app.state.latest_result import LatestResult


@pytest.fixture
def jobs(qapp):
    owner = QObject()
    yield (jobs := Jobs(owner))
    jobs.close()


def test_a_new_job_in_a_slot_drops_the_reports_and_the_result_of_the_one_before(jobs, qtbot):
    slot, seen, has_reported = JobSlot(jobs), [], threading.Event()

    def first():
        yield "report"
        has_reported.set()
        return "first"

    slot.start(Job(first, seen.append, progress=seen.append))
    assert has_reported.wait(10)
    slot.start(Job(lambda: "second", seen.append))
    qtbot.waitUntil(lambda: jobs.idle)
    assert seen == ["second"] and not slot.is_busy and not slot.was_interrupted


def test_a_request_is_not_repeated_for_the_same_key_until_the_result_is_cleared(jobs, qtbot):
    latest = LatestResult(jobs, jobs)
    for value in ("first", "again"):
        latest.request(lambda value=value: value, key=1)
        qtbot.waitUntil(lambda: latest.settled)
    assert latest.result == "first"
    latest.clear()
    latest.request(lambda: "afresh", key=1)
    qtbot.waitUntil(lambda: latest.settled)
    assert latest.result == "afresh"


def test_a_hidden_page_forgets_a_run_that_is_no_longer_selected(user, table):
    user.open(table, "left")
    user.train()
    page = user.go_to("Evaluate")
    assert page.answer.result
    user.go_to("Data")
    user.project.selection.select_run(None)
    assert page.answer.result is None


def test_results_that_arrive_together_leave_room_for_other_events(jobs, qtbot):
    seen = []

    def done(name):
        seen.append(name)
        QMetaObject.invokeMethod(between, "start", Qt.ConnectionType.QueuedConnection)

    between = QTimer(singleShot=True, interval=60_000)
    first = jobs.start(Job(lambda: "first", done))
    jobs._threads[first].join()
    second = jobs.start(Job(lambda: None, lambda _: seen.append(between.isActive())))
    jobs._threads[second].join()
    qtbot.waitUntil(lambda: jobs.idle)
    assert seen == ["first", True]
