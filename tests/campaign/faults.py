"""The faults: a plan that follows from the seed, and carrying it out."""

import os
import random
import signal
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from tests.campaign.premises import WORKERS
from tests.campaign.shop import FAILURES
from tests.cluster.stack import LEASE_SECONDS

AT_ONCE = 3
#: A plan deals these out in shuffled rounds. The first round has each once.
_PER_ROUND = {
    ("kill", "worker"): 1,
    ("kill child", "worker"): 4,
    ("freeze", "worker"): 2,
    ("freeze child", "worker"): 3,
    ("kill", "beat"): 1,
    ("freeze", "beat"): 1,
    ("kill", "listener"): 1,
    ("freeze", "listener"): 2,
    ("kill", "web"): 1,
    ("freeze", "web"): 1,
    ("restart", "broker"): 1,
    ("restart", "queue"): 1,
    ("restart", "postgres"): 1,
    ("crash", "postgres"): 1,
    ("fail", "receiver"): 3,
    ("fill", "disk"): 2,
}
KINDS = len(_PER_ROUND)


@dataclass(frozen=True)
class Fault:
    action: str
    target: str
    after: float
    seconds: float
    failure: str = ""

    def __str__(self):
        return f"{self.action} {self.target} for {self.seconds:.1f} s {self.failure}".strip()


def plan(seed, count, pace=1):
    chance, kinds, faults = random.Random(seed), [], []
    one_round = list(_PER_ROUND)
    while len(kinds) < count:
        kinds += chance.sample(one_round, len(one_round))
        one_round = [kind for kind, times in _PER_ROUND.items() for _ in range(times)]
    for action, target in kinds[:count]:
        # About half of the freezes outlast a lease.
        longest = 2 * LEASE_SECONDS if action.startswith(("freeze", "fail", "fill")) else 0.8
        faults.append(
            Fault(
                action,
                chance.choice([*WORKERS, "sweep"]) if target == "worker" else target,
                after=pace * chance.uniform(0.2, 2),
                seconds=chance.uniform(0.2, longest),
                failure=chance.choice(FAILURES) if target == "receiver" else "",
            )
        )
    return faults


def inflict(site, faults, tell):
    """Faults overlap, but each waits until its target is back from the one before."""
    places, targets = threading.Semaphore(AT_ONCE), defaultdict(threading.Lock)

    def suffer(fault):
        try:
            if fault.target in site.programs:
                site.revive_the_dead(fault.target)
            with _ACTIONS[fault.action](site, fault):
                time.sleep(fault.seconds)
        finally:
            targets[fault.target].release()
            places.release()

    with ThreadPoolExecutor(AT_ONCE) as pool:
        started = []
        for number, fault in enumerate(faults, 1):
            time.sleep(fault.after)
            places.acquire()
            targets[fault.target].acquire()
            tell(f"Fault {number}: {fault}")
            started.append(pool.submit(suffer, fault))
    for each in started:
        each.result()


@contextmanager
def frozen(site, *names):
    for name in names:
        site.signal(name, signal.SIGSTOP)
    try:
        yield
    finally:
        for name in names:
            site.signal(name, signal.SIGCONT)


@contextmanager
def _killed(site, fault):
    site.kill(fault.target)
    yield
    site.revive(fault.target)


@contextmanager
def _child_signalled(site, name, number):
    site.wait_until_up(name)
    for pid in site.children(name):
        with suppress(ProcessLookupError):
            os.kill(pid, number)
    try:
        yield
    finally:
        site.signal(name, signal.SIGCONT)


@contextmanager
def _restarted(site, fault):
    server = {"broker": site.redis, "queue": site.queue, "postgres": site.postgres}[fault.target]
    if fault.action == "crash":
        server.process.send_signal(signal.SIGQUIT)  # No checkpoint, so it has to recover.
        server.process.wait()
    elif server is not site.postgres:
        server.process.kill()
    server.stop()
    yield
    server.start()


@contextmanager
def _failing(site, fault):
    site.shop.failure = fault.failure
    yield
    site.shop.failure = ""


_ACTIONS = {
    "kill": _killed,
    "freeze": lambda site, fault: frozen(site, fault.target),
    "kill child": lambda site, fault: _child_signalled(site, fault.target, signal.SIGKILL),
    "freeze child": lambda site, fault: _child_signalled(site, fault.target, signal.SIGSTOP),
    "restart": _restarted,
    "crash": _restarted,
    "fail": _failing,
    "fill": lambda site, fault: site.disk.full(),
}
