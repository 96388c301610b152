"""One record's trail, the same for the admin, the API and the command."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from itertools import islice
from typing import Any

import polars as pl
from django.db.models import QuerySet

from datasources.datasets.records import key_values, page_of, snapshot
from datasources.datasets.retyping import RETYPE
from datasources.datasets.table import DatasetTable
from datasources.models import Dataset, Source
from datasources.safety.editing import Edit, locked_fields
from datasources.safety.undoing import Undo
from datasources.trail.history import CREATE, Event, events, lock_events
from datasources.trail.parts import Sent, trail_parts
from edl import values
from edl.errors import NotFound
from edl.models import Line, Request
from edl.states import OPEN

MOST_ERRORS, MOST_DELIVERIES = 100, 200
#: Stands for a creation where retention has taken what the Request found before.
EARLIEST = "earliest"


def trail_of(dataset: Dataset, key: str, *, skip: int = 0, limit: int | None = 100) -> dict[str, Any]:
    """A record that is there, was deleted, or was only ever rejected. Values are text, or None."""
    with snapshot():
        table = DatasetTable(dataset)
        key, now, last = spelt_key(table, key), None, (None, None)
        if len(found := page_of(table, 1, key=key)):
            now = {name: values.to_text(v, table.columns[name].type)[0] for name, v in found.values.items()}
            last = found.requests[0], found.positions[0]
        end = limit and skip + limit
        changes, locks = events(table, key, now, last), lock_events(table, key)
        history = list(_in_order(*(_described(list(islice(some, end))) for some in (changes, locks))))[
            skip:end
        ]
        own = Line.objects.filter(target__client=dataset.client_id, target__name=dataset.target)
        errors = open_errors(own, key)
        if now is None and not history and not errors and not skip:
            raise NotFound(f'The dataset "{dataset.key}" has no record "{key}".')
        sent = [each for part in trail_parts for each in part().deliveries(dataset, key, MOST_DELIVERIES)]
        return {
            "dataset": dataset.key,
            "key": key,
            "record": now,
            "locked": locked_fields(table, key) if now else [],
            "changes": history,
            "errors": errors,
            "deliveries": sent_documents(sent),
        }


def spelt_key(table: DatasetTable, key: str) -> str:
    """The key as history, errors and deliveries have it: 7 for the integer 007."""
    key = key.replace("\0", "")
    return table.key_texts(key_values(table, pl.Series([key])))[0] if table.name else key


def open_errors(lines: QuerySet[Line], key: str) -> list[dict[str, Any]]:
    found = lines.filter(key=key, status__in=OPEN).order_by("-pk")
    columns = ("pk", "request", "request__input_name", "error")
    names = ("line", "request", "input_name", "message")
    return [dict(zip(names, row, strict=True)) for row in found.values_list(*columns)[:MOST_ERRORS]]


def sent_documents(sent: Iterable[Sent]) -> list[dict[str, Any]]:
    return [asdict(each) for each in sorted(sent, key=lambda each: each.at, reverse=True)]


def _in_order(changes: list[dict[str, Any]], locks: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """The changes keep their own order, since some have no time."""
    for change in changes:
        while locks and (change["action"] == EARLIEST or (change["at"] and locks[0]["at"] >= change["at"])):
            yield locks.pop(0)
        yield change
    yield from locks


def _described(history: list[Event]) -> list[dict[str, Any]]:
    rows = Request.objects.select_related("process").defer("report", "response", "context", "remembered")
    requests = rows.in_bulk({event.request for event in history if event.request})
    origins = {pk: _origin(request) for pk, request in requests.items()}
    documents = []
    for event in history:
        request, document = requests.get(event.request), asdict(event)
        if event.action == CREATE:
            document["at"] = request and request.started_at
            if request is None or (request.history_purged_at and request.updated):
                document["action"] = EARLIEST
        documents.append(document | {"origin": origins.get(event.request or 0)})
    return documents


def _origin(request: Request) -> dict[str, Any]:
    kind, _, id = request.origin.partition(":")
    source = Source.objects.filter(pk=id).first() if kind == "source" else None
    by_hand = Edit.verb in request.pinned
    return {
        "process": request.process.key,
        "source": source and source.key,
        "input_name": "" if by_hand else request.input_name,
        "noun": request.reading.get("noun", "Item").lower(),
        "submitted_by": request.submitted_by,
        "by_hand": by_hand,
        "retype": RETYPE in request.pinned,
        "undo_of": request.pinned.get(Undo.verb),
        "made_by": ", ".join(filter(None, (part().made_by(request) for part in trail_parts))),
    }


def whence(change: dict[str, Any]) -> str:
    """Where one of a trail's changes came from, in words."""
    if (origin := change["origin"]) is None:
        return "Its Request is no longer stored." if change["request"] else "Loadbay has no record of it."
    if origin["by_hand"] or origin["undo_of"]:
        what = "Edited by hand" if origin["by_hand"] else f"Undo of Request {origin['undo_of']}"
    elif origin["retype"]:
        what = "The field was retyped"
    elif change["position"]:
        what = f"{origin['input_name'] or 'The input'}, {origin['noun']} {change['position']}"
    else:
        what = f"Not in {origin['input_name'] or 'the input'}"
    source, by = origin["source"], origin["submitted_by"]
    return ", ".join(
        filter(None, [what, source and f"source {source}", origin["made_by"], by and f"by {by}"])
    )


LABELS = {
    "create": "Created",
    "update": "Changed",
    "delete": "Deleted",
    "remove": "Removed",
    "outside": "Changed outside Loadbay",
    "lock": "Locked",
    "unlock": "Unlocked",
    EARLIEST: "Earliest known",
}
UNCERTAIN = "A later change from outside Loadbay may have replaced the new values shown here."
