"""Running the health checks, side by side and within a time limit."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.db import connections

from edl.engine.failures import explain
from edl.errors import LoadbayError
from edl.monitoring.scopes import Monitor, Monitors, Scope

SECONDS = 5.0


class Fault(LoadbayError):
    """What a probe found wrong, with what to do if that differs from the probe's own advice."""

    def __init__(self, message: str, advice: str = "") -> None:
        super().__init__(message)
        self.advice = advice


@dataclass(frozen=True)
class Probe:
    subject: str
    #: Says what it found, or raises.
    run: Callable[[], str]
    advice: str
    #: It calls a storage's server, and so runs only when that is asked for.
    remote: bool = False


@dataclass(frozen=True)
class Finding:
    subject: str
    message: str
    #: What to do. Empty if all is well.
    advice: str = ""

    @property
    def ok(self) -> bool:
        return not self.advice


health_check = Monitors[Probe]()


def examine(scope: Scope, *, remote: bool, seconds: float = SECONDS) -> list[Finding]:
    """Run the checks. Listing them and running them each get `seconds`."""
    checks = health_check.within(scope)
    probes, findings = [], []
    for check, listed in zip(
        checks, _all([partial(_listed, c, scope) for c in checks], seconds), strict=True
    ):
        if isinstance(listed, Exception):
            findings.append(Finding(check.__name__.capitalize(), explain(listed), "Check the database."))
        else:
            probes += [probe for probe in listed if remote or not probe.remote]
    return run_probes(probes, seconds) + findings


def run_probes(probes: Sequence[Probe], seconds: float = SECONDS) -> list[Finding]:
    return [
        Finding(probe.subject, explain(result), getattr(result, "advice", "") or probe.advice)
        if isinstance(result, Exception)
        else Finding(probe.subject, result)
        for probe, result in zip(probes, _all([probe.run for probe in probes], seconds), strict=True)
    ]


def _listed(check: Monitor[Probe], scope: Scope) -> list[Probe]:
    return list(check(scope))


def _all(calls: Sequence[Callable[[], Any]], seconds: float) -> list[Any]:
    """Each call's result or exception. One that hangs is left behind, in a thread that delays no exit."""
    results: list[Any] = [Fault(f"It gave no answer in {seconds:g} seconds.")] * len(calls)

    def run(index: int) -> None:
        try:
            results[index] = calls[index]()
        except Exception as error:
            results[index] = error
        finally:
            connections.close_all()

    threads = [threading.Thread(target=run, args=[index], daemon=True) for index in range(len(calls))]
    deadline = time.monotonic() + seconds
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))
    return list(results)
