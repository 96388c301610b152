"""PostgreSQL, Redis, gunicorn, prefork workers and beat, as deploy/ runs them, with short leases."""

import os
import signal
from contextlib import contextmanager

import httpx
from django.db import connections

from tests.installation import LOADBAY, Installation
from tests.servers.process import HOST, free_port
from tests.waiting import until

LEASE_SECONDS = 2
QUICK = {"LOADBAY_LEASE_SECONDS": str(LEASE_SECONDS), "LOADBAY_SWEEP_SECONDS": "0.3"}
_WORKERS = {
    "sweep": ("loadbay.sweep", 1),
    "a": ("loadbay.short,loadbay.batches", 1),
    "b": ("loadbay.short,loadbay.batches", 2),
}


class Stack:
    def __init__(self, postgres, redis, database, folder, timing=QUICK, workers=_WORKERS):
        self.workers = workers
        self.postgres, self.redis, self.database = postgres, redis, database
        env = {"CELERY_BROKER_URL": redis.url, "SECRET_KEY": "the key of the test cluster"}
        self.installation = Installation(database.env | env | timing, folder)
        self.url = f"http://{HOST}:{free_port()}"
        self.programs = {}
        self.api = None

    def start(self):
        self.start_web()
        self.start_beat()
        for name in self.workers:
            self.start_worker(name)
        key = self.installation.run("api-key", "cluster", check=True).stdout.strip()
        headers = {"Authorization": f"Token {key}"}
        self.api = httpx.Client(base_url=f"{self.url}/api/v1", headers=headers, timeout=30, trust_env=False)
        self.installation.wait_for(self.programs["web"], self.url)

    def start_web(self):
        address = self.url.removeprefix("http://")
        self._start(
            "web", "gunicorn", "project.wsgi", f"--bind={address}", "--threads=4", "--no-control-socket"
        )

    def start_beat(self):
        self._start("beat", "celery", "--app=project.celery", "beat")

    def start_listener(self):
        self._start("listener", "loadbay", "listen")

    def start_worker(self, name):
        queues, processes = self.workers[name]
        options = [f"--queues={queues}", f"--concurrency={processes}", f"--hostname={name}", "--pool=prefork"]
        self._start(name, "celery", "--app=project.celery", "worker", *options)

    def close(self):
        if self.api:
            self.api.close()
        self.installation.close()

    def submit(self, process, items):
        """Submit through the API, and return the Request's id."""
        reply = self.api.post(f"/processes/{process}/requests", json=items)
        assert reply.status_code == 202, reply.text
        return reply.json()["id"]

    def kill_worker_of(self, pid):
        """Kill the whole `celery worker` that has this child, as a lost machine would, and return its name."""
        name = next(name for name in self.workers if self.programs[name].pid == os.getpgid(pid))
        os.killpg(self.programs[name].pid, signal.SIGKILL)
        self.programs[name].wait()
        return name

    def crash_postgres(self):
        """Stop it with no checkpoint, so that it has to recover."""
        self.postgres.process.send_signal(signal.SIGQUIT)
        until(lambda: self.postgres.process.poll() is not None)
        self.postgres.stop()
        connections.close_all()

    def output(self, *names):
        return "\n".join(self.installation.output(self.programs[name]) for name in names or self.programs)

    def _start(self, name, program, *arguments):
        self.programs[name] = self.installation.start(*arguments, program=LOADBAY.with_name(program))


@contextmanager
def frozen(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)
