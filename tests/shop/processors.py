import os
import signal

import edl
import tests.shop.handlers
from tests.shop.gates import Gate
from tests.shop.models import Receipt


@edl.register("receipts")
class Receipts(edl.Processor):
    """Only inserts. After its write, an item can wait at a `gate`, be `bad`, or be `deadly` to its worker."""

    parallel = True

    def process_item(self, item):
        Receipt.objects.create(request=self.request.pk, number=item["number"])
        if item.get("gate"):
            Gate(item["gate"]).pass_through()
        if item.get("deadly"):
            os.kill(os.getpid(), signal.SIGKILL)
        if item.get("bad"):
            raise edl.Reject("This receipt is bad.")
        return edl.Fate.CREATED
