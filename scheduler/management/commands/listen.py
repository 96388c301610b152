import signal
import threading
from argparse import ArgumentParser
from typing import Any

from edl.engine.stopping import stop_process
from edl.errors import NotFound, Refused
from edl.management import base
from scheduler.models import Listener, Setup


class Command(base.Command):
    help = "Runs the queue listeners, and works on their messages, until it is stopped."
    logs_tracebacks = True
    patience = 60

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("ids", nargs="*", metavar="LISTENER", help="only these; all if left out")

    def handle(self, *args: Any, ids: list[str], **options: Any) -> None:
        from scheduler.listeners.supervisor import Supervisor

        self.patiently(lambda: self.check_listeners(ids))
        stop = threading.Event()

        def interrupt(*_: Any) -> None:
            if stop.is_set():
                stop_process(1)
            stop.set()

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, interrupt)
        self.stderr.write("Loadbay is listening (Ctrl-C stops it).")
        Supervisor(ids).run(stop)
        self.stderr.write("The listeners have stopped.")
        stop_process(0)

    def check_listeners(self, ids: list[str]) -> None:
        """One listener that cannot start stops no other, unless it was asked for by name."""
        from scheduler.listeners.readiness import queue_of, switched_off

        setup, listeners, faults = Setup.current(), Listener.objects.in_bulk(field_name="key"), []
        if unknown := [id for id in ids if id not in listeners]:
            raise NotFound(
                f'There is no listener "{unknown[0]}". There are: {", ".join(listeners) or "none"}.'
            )
        wanted = [listeners[id] for id in ids or listeners if not switched_off(listeners[id], setup)]
        for listener in wanted:
            try:
                queue_of(listener)
            except Refused as error:
                faults.append(f"Listener {listener}: {error}")
        if faults and (ids or len(faults) == len(wanted)):
            raise Refused(" ".join(faults))
