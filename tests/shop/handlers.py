"""Handlers for the tests of routes and listeners."""

import threading
from pathlib import Path

import edl
from scheduler.routes.handlers import Handler
from tests.shop.gates import Gate
from tests.shop.models import Receipt


@edl.register("till")
class Till(Handler):
    """Writes a receipt. Then it can wait at a `gate`, and it fails while the file `broken` exists."""

    def handle(self, item):
        Receipt.objects.create(request=self.request.pk, number=item["number"] + self.props.get("add", 0))
        self.logger.debug("Receipt %s in %s", item["number"], threading.current_thread().name)
        if item.get("gate"):
            Gate(item["gate"]).pass_through()
        if item.get("broken") and Path(item["broken"]).exists():
            with Path(item["broken"]).open("a") as tries:
                tries.write("x")
            raise ValueError("The till is broken.")


@edl.register("cashing-up")
class CashingUp(Handler):
    """For a job. It writes one receipt, and can wait at the `gate` of its props."""

    def handle(self, item):
        Receipt.objects.create(request=self.request.pk, number=0)
        if gate := self.props.get("gate"):
            Gate(gate).pass_through()
