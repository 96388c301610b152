import signal
import threading
import time
from argparse import ArgumentParser
from contextlib import suppress
from typing import Any

from django.db import connections

from edl.background import join_waited_for, start_background_threads
from edl.engine.heartbeat import heartbeat
from edl.engine.stopping import stop_process
from edl.management import base
from edl.models import Organization
from project.home import secret_key_risk
from project.server.administrator import USERNAME, create_administrator

_GRACE_SECONDS = 2


class Command(base.Command):
    help = "Runs the web server, the workers and the scheduler in one process."
    logs_tracebacks = True
    patience = 60

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="the address; 127.0.0.1 if left out")
        parser.add_argument("--port", type=int, default=8000, help="8000 if left out")
        parser.add_argument("--threads", type=int, metavar="N", help="for batches, and again for short work")

    def prepare(self, organization: Organization) -> None:
        """Called when the port is ours, before anything runs."""

    def handle(self, *args: Any, host: str, port: int, threads: int | None, **options: Any) -> None:
        from project.server.web import listen
        from project.server.workers import start_workers

        server, url = listen(host, port)
        self.prepare(Organization.objects.named())
        if password := create_administrator():
            self.stdout.write(f"Administrator: {USERNAME}\nPassword: {password}")
            self.stdout.flush()
            self.stderr.write("The password is shown only now. To set another: loadbay changepassword admin")
        if risk := secret_key_risk():
            self.stderr.write(risk)
        connections.close_all()
        stop = threading.Event()

        def interrupt(*_: Any) -> None:
            stop.set()
            raise KeyboardInterrupt

        with suppress(KeyboardInterrupt):
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, interrupt)
            start_workers(stop, threads and max(threads, 1))
            background = start_background_threads(stop)
            self.stderr.write(f"Loadbay is running at {url} (Ctrl-C stops it).")
            server.run()  # When interrupted, it lets the calls in hand finish.
            join_waited_for(background)
            deadline = time.monotonic() + _GRACE_SECONDS
            while time.monotonic() < deadline and (
                heartbeat.leases() or any(thread.is_alive() for thread in background)
            ):
                time.sleep(0.05)
        self.stderr.write("Loadbay has stopped.")
        stop_process(0)
