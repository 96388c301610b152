"""The health of the installation itself."""

import shutil
import tempfile
import uuid
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection
from django.urls import reverse
from django.utils.module_loading import import_string

from edl.management.migrating import pending_migrations
from edl.monitoring import Fault, Probe, Problem, Scope, attention, health_check
from edl.monitoring.health import run_probes
from edl.monitoring.pulses import BEAT, QUEUES, SWEEP, WATCHER, Pulses
from edl.wording import counted

_GB = 10**9
_LEAST_FREE = _GB
_CELERY = "celery --app project.celery"
_FREE_SPACE = "Free some space, or keep history for fewer days and run `loadbay purge`."
_SERVE = "Start `loadbay serve`."


def _database() -> str:
    if pending := pending_migrations():
        raise Fault(f"It lacks {counted(len(pending), 'migration')}.", "Run `loadbay migrate`.")
    return f"{connection.display_name} answers, and is up to date."


DATABASE = Probe("Database", _database, "Start the database, and check DATABASE_URL.")


def _embedded() -> bool:
    return settings.CELERY_BROKER_URL.startswith("memory:")


def _start(command: str) -> str:
    return _SERVE if _embedded() else f"Start `{_CELERY} {command}`, or `loadbay serve`."


def _broker() -> str:
    if _embedded():
        return "None is needed: `loadbay serve` has its own."
    with import_string(settings.LOADBAY_CELERY_APP).connection_for_write() as broker:
        try:
            broker.ensure_connection(max_retries=0)
        except Exception as error:
            # Its message may quote the address, with the password.
            raise Fault(f"It cannot be reached ({type(error).__name__}).") from None
        return f"{broker.transport.driver_type.capitalize()} answers."


def _heard(pulses: Pulses, role: str) -> str:
    if role not in pulses.seen:
        raise Fault("It has never run.")
    seconds, holder = pulses.seen[role]
    ago = counted(int(seconds), "second") if seconds < 300 else counted(int(seconds / 60), "minute")
    if not pulses.alive(role):
        raise Fault(f"It was last heard {ago} ago, from {holder}.")
    return f"Heard {ago} ago, from {holder}."


def _working(pulses: Pulses) -> str:
    if pulses.stoppage:
        raise Fault(pulses.stoppage)
    return "Workers are running."


def _attachments() -> str:
    name = default_storage.save(f"health-{uuid.uuid4().hex}", ContentFile(b"."))
    default_storage.delete(name)
    return "A file can be stored."


def _disk(folder: Path) -> str:
    free = shutil.disk_usage(next(path for path in (folder, *folder.parents) if path.exists())).free
    if free < _LEAST_FREE:
        raise Fault(f"Only {free / _GB:.2f} GB are free for {folder}.")
    return f"{free / _GB:,.1f} GB are free for {folder}."


def _disks() -> list[Probe]:
    folders = {"data": settings.LOADBAY_HOME, "temporary files": Path(tempfile.gettempdir())}
    if isinstance(place := settings.STORAGES["default"].get("OPTIONS", {}).get("location"), Path):
        folders |= {} if place.is_relative_to(settings.LOADBAY_HOME) else {"attachments": place}
    return [
        Probe(f"Disk for {name}", partial(_disk, folder), _FREE_SPACE) for name, folder in folders.items()
    ]


@health_check()
def server(scope: Scope) -> Iterator[Probe]:
    pulses = Pulses.read()
    if not scope.system:
        yield Probe("Workers", partial(_working, pulses), "Tell whoever runs this installation.")
        return
    yield DATABASE
    yield Probe("Broker", _broker, "Start the broker, and check CELERY_BROKER_URL.")
    for queue in QUEUES:
        yield Probe(f"Worker for {queue}", partial(_heard, pulses, queue), _start(f"worker --queues {queue}"))
    yield Probe("Beat", partial(_heard, pulses, BEAT), _start("beat"))
    advice = "It needs beat, the broker and a free worker. Give all the same CELERY_BROKER_URL."
    yield Probe("Sweep", partial(_heard, pulses, SWEEP), _SERVE if _embedded() else advice)
    yield Probe("Alert watcher", partial(_heard, pulses, WATCHER), _start("beat"))
    advice = "Check LOADBAY_ATTACHMENTS, and that this user may write there."
    yield Probe("Attachments", _attachments, advice, remote=True)
    yield from _disks()


@attention()
def stopped(scope: Scope) -> Iterator[Problem]:
    """One incident, whichever part is missing: without beat or the broker, the sweep stops too."""
    if why := Pulses.read().stoppage:
        title, detail = "Loadbay has stopped working", f"{why} The health page says what to do."
        yield Problem("stopped", "work", None, title, detail, reverse("admin:health"), fleeting=True)


@attention()
def full_disks(scope: Scope) -> Iterator[Problem]:
    faults = [found for found in run_probes(_disks(), 2) if not found.ok] if scope.system else []
    if faults:
        title, detail = "A disk needs attention", " ".join(fault.message for fault in faults)
        yield Problem("system", "disk", None, title, detail, reverse("admin:health"), fleeting=True)
