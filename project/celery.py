"""The Celery app: `celery -A project.celery worker`, and `celery -A project.celery beat`."""

import os
import ssl
import sys
import threading
from functools import partial
from typing import Any

import django
from celery import Celery, bootsteps
from celery.signals import beat_init, celeryd_init, setup_logging, worker_ready
from django.apps import apps
from django.conf import settings
from kombu.entity import Queue
from kombu.exceptions import OperationalError
from kombu.utils.url import parse_url

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "project.settings")
if not apps.ready:
    django.setup()

from edl.alerts.watcher import start_watcher
from edl.background import keep_running
from edl.engine.wakeups import BATCH_QUEUE, SHORT_QUEUE, SWEEP_QUEUE
from edl.monitoring.pulses import BEAT, keep_pulsing

app = Celery("loadbay", broker=settings.CELERY_BROKER_URL)
app.conf.update(
    task_queues=[Queue(name, routing_key=name) for name in (SWEEP_QUEUE, SHORT_QUEUE, BATCH_QUEUE)],
    task_default_queue=SHORT_QUEUE,
    task_ignore_result=True,
    worker_prefetch_multiplier=1,
    # No message waits at a busy worker while another is free.
    worker_disable_prefetch=settings.CELERY_BROKER_URL.startswith("redis"),
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    # A sender tries once, briefly, and leaves the rest to the sweep. Workers reconnect for ever.
    broker_connection_timeout=2,
    broker_transport_options={
        "socket_connect_timeout": 2,
        "socket_timeout": 2,
        "max_retries": 0,
        # Restoring messages is the sweep's job. Celery's own attempt kills the worker when Redis restarts.
        "ack_emulation": False,
    },
    task_publish_retry=False,
    worker_cancel_long_running_tasks_on_connection_loss=False,
    beat_scheduler="project.beat:Scheduler",
    beat_schedule={
        "purge": {"task": "edl.purge", "schedule": 3600, "options": {"queue": BATCH_QUEUE, "expires": 3600}},
        "sweep": {
            "task": "edl.sweep",
            "schedule": settings.LOADBAY_SWEEP_SECONDS,
            "options": {"queue": SWEEP_QUEUE, "expires": 10},
        },
    },
)
if settings.CELERY_BROKER_URL.startswith("sqs:"):
    # Kombu spells the queues with hyphens there. It would call a named host without TLS.
    app.conf.broker_transport_options["is_secure"] = parse_url(settings.CELERY_BROKER_URL)["port"] in (
        None,
        443,
    )
    app.conf.worker_enable_remote_control = False
# Left to itself, Kombu accepts any certificate of Redis, and one for any host name with AMQP.
if settings.CELERY_BROKER_URL.startswith("rediss:"):
    app.conf.broker_use_ssl = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
elif settings.CELERY_BROKER_URL.startswith("amqps:"):
    app.conf.broker_use_ssl = {"cert_reqs": ssl.CERT_REQUIRED, "server_hostname": None}
app.autodiscover_tasks()


class ReconnectAfterSending(bootsteps.Step):
    """A worker sends too, as when it greets the others. Celery exits if the broker goes away just then."""

    def __init__(self, consumer: Any, **_: object) -> None:
        consumer.connection_errors += (OperationalError,)


app.steps["consumer"].add(ReconnectAfterSending)


@setup_logging.connect
def keep_logging(**_: object) -> None:
    """With a receiver here, Celery leaves logging as the settings have it."""


@celeryd_init.connect
@beat_init.connect
def require_a_broker(**_: object) -> None:
    """On the memory broker, a process of its own would look healthy and never hear of any work."""
    if settings.CELERY_BROKER_URL.startswith("memory:"):
        sys.exit("Set CELERY_BROKER_URL to run workers and beat apart, or else use `loadbay serve`.")


@worker_ready.connect
def announce_worker(sender: Any, **_: object) -> None:
    queues = list(sender.app.amqp.queues.consume_from)
    keep_running("pulse", partial(keep_pulsing, queues), threading.Event())


@beat_init.connect
def announce_beat(**_: object) -> None:
    keep_running("pulse", partial(keep_pulsing, [BEAT]), threading.Event())
    start_watcher(threading.Event())
