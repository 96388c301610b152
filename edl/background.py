"""Threads that run for as long as a server does. An app declares its own in its `background.py`."""

import logging
import threading
from collections.abc import Callable

from django.db import connections
from django.utils.module_loading import autodiscover_modules

logger = logging.getLogger("loadbay.server")

Loop = Callable[[threading.Event], None]
_RESTART_SECONDS = 2
_loops: list[Loop] = []
_waited_for: set[str] = set()


def background_thread(loop: Loop) -> Loop:
    """Register a function that runs until its argument is set. It is started again if it ends sooner."""
    _loops.append(loop)
    return loop


def waited_for(loop: Loop) -> Loop:
    """Mark a function that has a time limit of its own for stopping. A server waits until it returns."""
    _waited_for.add(loop.__name__)
    return loop


def join_waited_for(threads: list[threading.Thread]) -> None:
    for thread in threads:
        if thread.name in _waited_for:
            thread.join()


def start_background_threads(stop: threading.Event) -> list[threading.Thread]:
    autodiscover_modules("background")
    return [keep_running(loop.__name__, loop, stop) for loop in _loops]


def keep_running(name: str, loop: Loop, stop: threading.Event) -> threading.Thread:
    def run() -> None:
        while not stop.is_set():
            try:
                loop(stop)
            except (Exception, SystemExit):
                logger.exception("The thread %s failed, and starts again.", name)
            finally:
                connections.close_all()
            stop.wait(_RESTART_SECONDS)

    thread = threading.Thread(target=run, name=name, daemon=True)
    thread.start()
    return thread
