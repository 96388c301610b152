"""Celery's tasks and beat, as threads of this process.

A Celery worker has one pool for all its queues and is one to a process. Here each queue has threads
of its own, so that batches starve neither short work nor the sweep.
"""

import logging
import os
import threading
from contextlib import suppress
from functools import partial
from queue import Empty
from typing import Any

from celery.signals import after_task_publish
from django.conf import settings
from django.db import close_old_connections
from kombu.exceptions import OperationalError

from edl.alerts.watcher import start_watcher
from edl.background import keep_running
from edl.engine.wakeups import BATCH_QUEUE, SHORT_QUEUE, SWEEP_QUEUE, Broker
from edl.monitoring.pulses import BEAT, QUEUES, keep_pulsing
from project.beat import Scheduler
from project.celery import app

logger = logging.getLogger("loadbay.server")

_LOOK_SECONDS = 1


def start_workers(stop: threading.Event, threads: int | None = None) -> list[threading.Thread]:
    """`threads` is the number for batches, and again for short work."""
    threads = threads or min(max(os.cpu_count() or 1, 2), 4)
    Broker.in_this_process = True
    app.loader.import_default_modules()
    app.finalize()
    started = [
        keep_running("beat", _beat, stop),
        keep_running("pulse", partial(keep_pulsing, [BEAT, *QUEUES]), stop),
        *start_watcher(stop),
    ]
    for queue, count in ((SWEEP_QUEUE, 1), (SHORT_QUEUE, threads), (BATCH_QUEUE, threads)):
        consume = partial(_consume, queue, _bell(queue))
        started += [keep_running(f"{queue}-{number + 1}", consume, stop) for number in range(count)]
    return started


def _bell(queue: str) -> threading.Semaphore | None:
    """The memory broker can only be polled. Every message is sent from here, so it can ring instead."""
    if not settings.CELERY_BROKER_URL.startswith("memory:"):
        return None
    bell = threading.Semaphore(0)

    def ring(routing_key: str = "", **_: Any) -> None:
        if routing_key == queue:
            bell.release()

    after_task_publish.connect(ring, weak=False, dispatch_uid=queue)
    return bell


def _consume(name: str, bell: threading.Semaphore | None, stop: threading.Event) -> None:
    with app.connection_for_read() as broker:
        try:
            # Kombu can take from SQS without an acknowledgement only inside a Celery worker's event loop.
            no_ack = broker.transport.driver_type != "sqs"
            queue = broker.SimpleQueue(app.amqp.queues[name], no_ack=no_ack, accept=["json"])
            if not no_ack:
                queue.consumer.qos(prefetch_count=1)
            while not stop.is_set():
                if bell:
                    bell.acquire(timeout=_LOOK_SECONDS)
                with suppress(Empty):
                    message = queue.get(block=not bell, timeout=_LOOK_SECONDS)
                    if not no_ack:
                        message.ack()
                    _run(message)
        except (OperationalError, *broker.connection_errors, *broker.channel_errors) as error:
            logger.warning("Waiting for the broker (%s).", type(error).__name__)
            broker.collect()


def _run(message: Any) -> None:
    arguments, keywords, _ = message.payload
    close_old_connections()
    try:
        app.tasks[message.headers["task"]](*arguments, **keywords)
    except Exception:
        logger.exception("The task %s failed.", message.headers["task"])


def _beat(stop: threading.Event) -> None:
    scheduler = Scheduler(app, max_interval=_LOOK_SECONDS)
    while not stop.wait(max(scheduler.tick(), 0)):
        pass
