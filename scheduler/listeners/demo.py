"""The demo's listener and route, with some messages that went through and some that did not."""

import json

from django.db import transaction

from datasources.demo import DATASET
from edl.engine.inline import work_on
from edl.models import Organization
from scheduler.listeners.brokers.types import Message
from scheduler.listeners.intake import lanes_of, submit_messages
from scheduler.listeners.pool import unfinished
from scheduler.models import FailedMessage, Listener, Route

_ROUTE = "demo.order.created"


def populate_listeners(organization: Organization) -> None:
    Route.objects.get_or_create(
        client=organization.client, key=_ROUTE, defaults={"handler": "log-only", "props": {"channel": "web"}}
    )
    with transaction.atomic():
        # It is off, since the demo has no queue to read. Its messages are handed over as a reader would.
        listener, created = Listener.objects.get_or_create(
            key="demo-queue",
            defaults={
                "organization": organization,
                "enabled": False,
                "name": "DEMO_QUEUE",
                "type": "redis",
                "connection": {"url": {"env": "DEMO_QUEUE_URL"}},
                "retry": 0,
                "props": {"process": f"load-{DATASET}"},
            },
        )
        if created:
            dead = submit_messages(listener, _messages(organization.client.key), lanes_of(listener))
            FailedMessage.objects.bulk_create(dead)
    for request in unfinished(listener).order_by("pk"):
        work_on(request, timeout=60)


def _messages(account: str) -> list[Message]:
    order = {"name": _ROUTE, "accountId": account, "payload": {"order": "W-1001", "sku": "K-00101"}}
    bodies = [
        json.dumps({"sku": "K-00101", "stock": 17}),
        json.dumps({"sku": "K-00102", "stock": "a few"}),
        json.dumps(order),
        json.dumps(order | {"accountId": "another-shop"}),
        '{"sku": "K-00103", "sto',
    ]
    return [Message(f"demo-{number}", body.encode()) for number, body in enumerate(bodies, 1)]
