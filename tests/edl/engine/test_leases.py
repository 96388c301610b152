import itertools
import threading
import time

import pytest
from django.db import InterfaceError, connections, transaction

import edl
from edl.engine.leases import in_seconds
from edl.engine.worker import MAX_CRASHES, perform
from edl.models import Line
from tests.loading import counts, finish


def read(process, items):
    request = edl.add_request(process, items)
    perform("request", request.pk)
    return request, request.lines.get()


def in_thread(function, *arguments):
    def work():
        try:
            function(*arguments)
        finally:
            connections.close_all()

    thread = threading.Thread(target=work)
    thread.start()
    return thread


def test_a_worker_that_lost_its_lease_commits_nothing(ledger, process_with):
    def stage(self, batch):
        if (line := Line.objects.get()).attempt == 1:
            Line.objects.filter(pk=line.pk).update(attempt=2, lease_until=in_seconds(-1))
        return batch

    process = process_with({"stage": stage, "process_batch": lambda self, batch: ledger.write(1)})
    request, line = read(process, [{"n": 1}])
    perform("line", line.pk)
    assert (ledger.numbers(), counts(request)) == ([], {"read": 1, "pending": 1})
    assert (finish(request).status, ledger.numbers()) == ("SUCCESS", [1])


def test_one_line_given_to_many_workers_runs_once(ledger, process_with):
    request, line = read(process_with({"process_item": lambda self, item: ledger.write(1)}), [{"n": 1}])
    for thread in [in_thread(perform, "line", line.pk) for _ in range(5)]:
        thread.join()
    assert (ledger.numbers(), counts(request)) == ([1], {"read": 1, "processed": 1})


def test_a_long_item_keeps_its_lease_alive(process_with, settings):
    settings.LOADBAY_LEASE_SECONDS = 0.3
    leases = set()

    def stage(self, batch):
        deadline = time.monotonic() + 20
        while len(leases) < 3 and time.monotonic() < deadline:
            leases.add(Line.objects.get().lease_until)
            time.sleep(0.05)

    _, line = read(process_with({"stage": stage, "process_batch": lambda self, batch: None}), [{"n": 1}])
    perform("line", line.pk)
    assert len(leases) == 3


def test_a_line_whose_workers_keep_dying_ends_in_error(process_with):
    request, _ = read(process_with({"process_item": lambda self, item: None}), [{"n": 1}, {"n": 2}])
    Line.objects.update(crashes=MAX_CRASHES - 1, lease_until=in_seconds(-1))
    assert "worker died" in finish(request).response
    assert counts(request) == {"read": 2, "rejected": 2}


def test_cancelling_stops_at_the_next_commit(ledger, process_with):
    def stage(self, batch):
        if batch.positions[0] == 3:
            edl.cancel_request(self.request)
        return batch.positions[0]

    members = {"stage": stage, "process_batch": lambda self, position: ledger.write(position)}
    request = finish(edl.add_request(process_with(members, commit_items=1), [{"n": 0}] * 5))
    assert (request.status, ledger.numbers()) == ("VOIDED", [1, 2])
    assert counts(request) == {"read": 5, "processed": 2, "skipped": 3}


def test_a_callback_that_fails_after_the_commit_runs_no_item_again(ledger, process_with):
    def process_item(self, item):
        ledger.write(item["n"])
        transaction.on_commit(lambda: 1 / 0)

    process = process_with({"process_item": process_item}, commit_items=2)
    request = finish(edl.add_request(process, [{"n": n} for n in range(4)]))
    assert (ledger.numbers(), counts(request)) == ([0, 1, 2, 3], {"read": 4, "processed": 4})


@pytest.mark.parametrize("lost", [1, 2, 3])
def test_a_commit_whose_reply_is_lost_counts_once(ledger, process_with, monkeypatch, lost):
    process = process_with({"process_item": lambda self, item: ledger.write(item["n"])}, commit_items=1)
    request, line = read(process, [{"n": 1}, {"n": 2}])
    commit, commits = connections["default"].commit, itertools.count(1)

    def unanswered():
        commit()
        if next(commits) == lost:
            raise InterfaceError("The connection was lost.")

    monkeypatch.setattr(connections["default"], "commit", unanswered)
    request = finish(request)
    line.refresh_from_db()
    assert (ledger.numbers(), counts(request)) == ([1, 2], {"read": 2, "processed": 2})
    assert (request.status, request.error, line.error) == ("SUCCESS", "", "")
