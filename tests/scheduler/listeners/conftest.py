import threading
from contextlib import contextmanager

import pytest
from django.db import connections

from edl.models import Organization
from scheduler.listeners.supervisor import Supervisor
from scheduler.models import Listener
from tests.queues import kafka_cluster, kafka_queue, queue, redis_queue, sqs_queue  # noqa: F401


@pytest.fixture
def listening(db, settings):
    """`with listening():` runs the listeners in a thread of this process."""
    settings.LOADBAY_SWEEP_SECONDS = 0.05

    @contextmanager
    def run():
        def supervise():
            try:
                Supervisor().run(stop)
            finally:
                connections.close_all()

        stop = threading.Event()
        thread = threading.Thread(target=supervise)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    return run


@pytest.fixture
def new_listener(db, monkeypatch):
    def make(source, key="orders", **fields):
        monkeypatch.setenv("ORDERS_QUEUE", source.name)
        defaults = {"name": "ORDERS_QUEUE", "type": source.type, "connection": source.stored_connection()}
        defaults |= {"organization": Organization.objects.named(), "visibility_timeout": 1, "poll_wait": 0}
        return Listener.objects.create(key=key, **defaults | fields)

    return make
