"""A process that freezes under no lease, such as a web server, keeps its locks only for a while."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from django.db import Error, connection, transaction

from connectors.outbound.dispatch import dispatch
from edl.engine.failures import is_outage
from edl.engine.submission import submit
from edl.engine.transactions import brief_transaction
from scheduler.jobs.runs import trigger
from tests.jobs import make_job
from tests.loading import make_dataset, make_process
from tests.sources import make_source, send
from tests.streams import make_stream

CALLS = {
    "submit": lambda _: partial(submit, make_process("receipts"), [{"number": 1}]),
    "push": lambda _: partial(send, make_source("push"), "APPEND", [{"sku": "A"}]),
    "trigger": lambda _: partial(trigger, make_job(handler="cashing-up"), "Test"),
    "dispatch": lambda receiver: partial(dispatch, make_stream(receiver, dataset=make_dataset()).pk),
}


@pytest.mark.parametrize("prepare", CALLS.values(), ids=CALLS)
def test_a_frozen_caller_lets_the_next_one_through_and_wakes_to_an_outage(
    postgresql, settings, receiver, prepare
):
    call, frozen, thaw = prepare(receiver), threading.Event(), threading.Event()
    call()  # Now the rows to lock exist.

    def freeze_at_the_first_lock(execute, statement, *arguments):
        result = execute(statement, *arguments)
        if "edl_target" in statement or ("FOR " in statement and " UPDATE" in statement):
            frozen.set()
            thaw.wait(60)
        return result

    def freeze():
        try:
            with connection.execute_wrapper(freeze_at_the_first_lock):
                call()
        finally:
            connection.close()

    settings.LOADBAY_LEASE_SECONDS = 0.3
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(freeze)
        try:
            assert frozen.wait(20)
            settings.LOADBAY_LEASE_SECONDS = 15
            with transaction.atomic():
                connection.cursor().execute("SET LOCAL lock_timeout = '10s'")
                call()
        finally:
            thaw.set()
    assert isinstance(first.exception(), Error)
    assert is_outage(first.exception())


def test_a_transaction_around_a_brief_one_may_take_as_long_as_it_likes(postgresql):
    with transaction.atomic(), brief_transaction(), connection.cursor() as cursor:
        cursor.execute("SHOW idle_in_transaction_session_timeout")
        assert cursor.fetchone() == ("0",)
