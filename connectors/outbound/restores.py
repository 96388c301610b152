"""Noticing that the database was restored, and so has forgotten calls that the destination has had.

Two things outside the backup show it. A stream counts its rounds of calls both in the database and in a file,
and a restore leaves the file ahead. And a restored database is another one: PostgreSQL gives it new
identifiers, and a folder that was copied back has files with a new change time.
"""

import logging
import os
import threading
from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from django.db import connection
from django.utils import timezone

from connectors.models import StreamState
from edl.engine.transactions import brief_transaction

logger = logging.getLogger("loadbay.streams")

#: A dump's restore makes new objects, and a recovery to a point in time begins a new timeline.
_OBJECTS = """
    SELECT oid, %s::regclass::oid, has_function_privilege('pg_control_system()', 'EXECUTE')
        AND has_function_privilege('pg_control_checkpoint()', 'EXECUTE')
    FROM pg_database WHERE datname = current_database()"""
_CLUSTER = "SELECT system_identifier, timeline_id FROM pg_control_system(), pg_control_checkpoint()"


class _File(NamedTuple):
    rounds: int
    #: Its change time, which no copy can keep.
    changed: int


_MISSING = _File(-1, 0)


def was_restored(state: StreamState) -> bool:
    """The answer is certain only while the state is locked, or the stream is not sending."""
    file = _read_file(state)
    if file and file.rounds > state.rounds:
        return True
    if not state.place:
        return False
    if connection.vendor == "postgresql":
        # Processes may connect as different roles, of which only some may read the cluster's identifiers.
        return any(known != found for known, found in zip(state.place, _postgresql_place(), strict=False))
    noted = _File(*state.place)
    # The file counts more rounds than were noted if a worker has died between writing the two.
    return file is not None and file.rounds <= noted.rounds and file != noted


def start_anew(state: StreamState) -> None:
    """Note the restore, and count in a new file: other machines' old files would show it again."""
    forget(state)
    state.token, state.place, state.restored_at = StreamState().token, [], timezone.now()
    state.save(update_fields=["token", "place", "restored_at"])
    logger.warning('The database was restored or moved, so the stream "%s" sends everything.', state.stream)


def note_place(state: StreamState) -> None:
    """Store what identifies this copy of the database, unless that is stored. The state must be locked."""
    if not state.place:
        _write_file(state)


def count_round(stream: int) -> None:
    """Call this before a round of calls. The database counts first, so no crash leaves the file ahead."""
    states = StreamState.objects.select_for_update(no_key=True)
    with brief_transaction():
        state = states.get(stream=stream)
        state.rounds += 1
        state.save(update_fields=["rounds"])
    with brief_transaction():
        _write_file(states.get(stream=stream))


def forget(state: StreamState) -> None:
    """Remove the file, once the transaction has committed."""
    path = _path(state)
    connection.on_commit(lambda: path.unlink(missing_ok=True), robust=True)


def _path(state: StreamState) -> Path:
    sqlite = connection.vendor == "sqlite"
    folder = Path(connection.settings_dict["NAME"]).parent if sqlite else settings.LOADBAY_HOME
    return folder / "streams" / state.token.hex


def _read_file(state: StreamState) -> _File | None:
    """None if it cannot be opened just now, as when the process has too many open files."""
    try:
        with _path(state).open() as file:
            return _File(int(file.read()), os.fstat(file.fileno()).st_ctime_ns)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return _MISSING
    except OSError:
        return None


def _write_file(state: StreamState) -> None:
    path = _path(state)
    draft = path.with_suffix(f".{os.getpid()}-{threading.get_ident()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("w") as file:
            file.write(str(state.rounds))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        # A container may have no folder to write to. PostgreSQL's identifiers serve without one.
        logger.debug("A stream's count was not written to %s: %s", path, error)
    if connection.vendor == "sqlite":
        state.place = list(_read_file(state) or ())
    elif not state.place:
        state.place = _postgresql_place()
    state.save(update_fields=["place"])


def _postgresql_place() -> list[int]:
    with connection.cursor() as cursor:
        cursor.execute(_OBJECTS, [StreamState._meta.db_table])
        *place, may_ask = cursor.fetchone()
        if may_ask:
            cursor.execute(_CLUSTER)
            place += cursor.fetchone()
    return place
