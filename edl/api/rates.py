"""How often a key may call. Each web process counts for itself, in memory, so that counting is free."""

import threading
import time
from collections import Counter

from django.conf import settings

from edl.api.errors import ApiError


class Rates:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._ends = 0.0
        self._calls: Counter[str] = Counter()

    def count(self, key: str) -> None:
        now, most = time.monotonic(), settings.LOADBAY_API_CALLS_PER_MINUTE
        with self._lock:
            if now >= self._ends:
                self._ends, self._calls = now + 60, Counter()
            self._calls[key] += 1
            if most and self._calls[key] > most:
                detail = f"A key may make {most:,} calls a minute. Wait, or send more items in each call."
                raise ApiError(429, detail, retry_after=self._ends - now)


rates = Rates()
