"""Beat's scheduler. Due times are in the database, so it needs no file."""

from celery import beat


class Scheduler(beat.Scheduler):
    def adjust(self, n: float, drift: float = 0) -> float:
        """Celery would wake 10 ms early, and spin until the time has come: once for every sweep."""
        return n
