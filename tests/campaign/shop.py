"""The stream's receiver."""

import threading

from tests.servers.receiver import Answer

FAILURES = ("500", "503", "429", "401", "hang up", "take and hang up", "take and 502", "take and stall")


class Shop:
    """Notes each call that it takes. While `failure` is set, it fails in that way."""

    def __init__(self):
        self.taken, self.failure, self.failed = [], "", 0
        self._lock = threading.Lock()

    def __call__(self, call):
        if len(call.body) < int(call.headers["Content-Length"]):  # Its sender died.
            return Answer(hang_up=True)
        with self._lock:
            failure = self.failure
            self.failed += bool(failure)
            if not failure or failure.startswith("take"):
                self.taken.append({"key": call.headers["Idempotency-Key"], "records": call.json()})
        if failure.endswith("hang up"):
            return Answer(hang_up=True)
        if failure.endswith("stall"):
            return Answer(delay=2.5)
        return Answer(int(failure[-3:] or 200))
