"""What this app runs inside `loadbay serve`."""

import threading

from edl.background import background_thread, waited_for
from scheduler.listeners.supervisor import Supervisor


@background_thread
@waited_for
def listeners(stop: threading.Event) -> None:
    Supervisor().run(stop)
