"""The Celery app: `celery -A project.celery worker`, and `celery -A project.celery beat`."""

import os

import django
from celery import Celery
from django.apps import apps
from django.conf import settings
from kombu import Queue

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "project.settings")
if not apps.ready:
    django.setup()

from edl.engine.wakeups import BATCH_QUEUE, SHORT_QUEUE, SWEEP_QUEUE

app = Celery("loadbay", broker=settings.CELERY_BROKER_URL)
app.conf.update(
    task_queues=[Queue(name, routing_key=name) for name in (SWEEP_QUEUE, SHORT_QUEUE, BATCH_QUEUE)],
    task_default_queue=SHORT_QUEUE,
    task_ignore_result=True,
    worker_prefetch_multiplier=1,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    beat_schedule={
        "sweep": {
            "task": "edl.sweep",
            "schedule": settings.LOADBAY_SWEEP_SECONDS,
            "options": {"queue": SWEEP_QUEUE, "expires": 10},
        }
    },
)
app.autodiscover_tasks()
