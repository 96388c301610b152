"""A stream under random changes, a failing receiver and killed workers."""

import os
import random
import signal
import threading
import time

from connectors.outbound.status import standing_of
from connectors.outbound.steering import send_due
from tests.cluster.stack import QUICK
from tests.loading import make_dataset, records, run
from tests.servers.receiver import Answer
from tests.streams import Shop, delete, make_stream
from tests.waiting import until

TIMEOUT = 1


class Troubled:
    """A shop that fails before or after it has taken a call, and can kill the worker that is calling."""

    def __init__(self, installation):
        self.shop, self.installation, self.chance = Shop(), installation, random.Random(1)
        self.faults = ["fail", "busy", "stall", "hang up", "refuse"] * 3
        self.chance.shuffle(self.faults)
        self.kill, self.lock, self.stalled = threading.Event(), threading.Lock(), 0

    def __call__(self, call):
        with self.lock:
            if self.kill.is_set():
                os.kill(self.installation.server.pid, signal.SIGKILL)
                self.kill.clear()
                return self.shop(call)
            fault = self.faults.pop() if self.faults and self.chance.random() < 0.4 else ""
            self.stalled += fault == "stall"
        if fault == "stall":
            time.sleep(1.2 * TIMEOUT)
        answer = {"fail": Answer(500), "busy": Answer(429), "refuse": Answer(409)}.get(fault) or self.shop(
            call
        )
        with self.lock:
            self.stalled -= fault == "stall"
        return Answer(hang_up=True) if fault == "hang up" else answer


def test_the_receiver_ends_up_equal_to_the_dataset(each_installation, receiver):
    chance, products = random.Random(7), make_dataset(sku="text", stock="integer")
    receiver.default = troubled = Troubled(each_installation)
    tuning = {"batch": True, "batch_limit": 5, "grouping_timeout_ms": 50, "batch_release_timeout_ms": 50}
    stream = make_stream(
        {"url": receiver.url, "timeout": TIMEOUT}, dataset=products, max_retries=10, **tuning
    )
    each_installation.env |= QUICK | {"LOADBAY_FIRST_PAUSE_SECONDS": "0.02"}
    skus = [f"P{number}" for number in range(40)]

    def change():
        # With so few values, records often return to a state that was sent before.
        run(products, [{"sku": sku, "stock": chance.randrange(3)} for sku in chance.sample(skus, 12)])
        delete(products, *chance.sample(skus, 4))

    for _ in range(2):
        each_installation.serve()
        for _ in range(3):
            change()
        troubled.kill.set()
        until(lambda: change() or each_installation.server.poll() is not None, timeout=60, interval=0.2)
    change()
    each_installation.serve()
    until(lambda: change() or not troubled.faults, timeout=60, interval=0.2)
    mark = send_due(stream).mark
    until(lambda: send_due(stream, mark).done and not troubled.stalled, timeout=60, interval=0.2)

    assert troubled.shop.records == {record["sku"]: record for record in records(products)}
    assert standing_of(stream).failures == 0
