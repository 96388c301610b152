"""Looking at a connector's runs. A run is a Request of its Process."""

from collections import defaultdict
from typing import Any

from django.db.models import QuerySet

from connectors.models import Connector, Revision, WindowLog
from connectors.running import PINNED
from connectors.running.plans import labels
from edl.documents import request_document
from edl.engine.summaries import waiting_for
from edl.models import Request
from edl.states import Status

LOGGED_ERRORS = 100


def runs_of(connector: Connector) -> QuerySet[Request]:
    return Request.objects.filter(process=connector.process_id).select_related("process").order_by("-pk")


def run_document(request: Request) -> dict[str, Any]:
    """The Request's JSON, with `runId`, `revision`, `log`, and in `pipes` the counts and time of each.

    A retry's items are counted again in each pipe that they pass.
    """
    revision = Revision.objects.get(process=request.process_id, number=request.pinned[PINNED])
    totals: dict[str, list[float]] = defaultdict(lambda: [0, 0, 0, 0])
    log = [(request.requested_at, "INFO", "Submitted.")]
    last = None
    for window in (
        WindowLog.objects.filter(request=request)
        .select_related("revision")
        .defer("revision__descriptor")
        .order_by("pk")
    ):
        if window.revision_id != last:
            log.append((window.at, "INFO", f"Running revision {window.revision.number}."))
        last = window.revision_id
        if window.message:
            log.append((window.at, "WARNING", window.message))
        for label, counts in window.pipes.items():
            totals[label] = [total + count for total, count in zip(totals[label], counts, strict=True)]
    latest = request.executed_at or log[-1][0]
    errors = request.lines.filter(status=Status.ERROR).order_by("position").values_list("error", flat=True)
    log += [(latest, "ERROR", error) for error in errors[:LOGGED_ERRORS]]
    if message := request.response or waiting_for(request):
        log.append((latest, "ERROR" if request.status == Status.ERROR else "INFO", message))
    return request_document(request) | {
        "runId": request.pk,
        "revision": revision.number,
        "pipes": _counted(revision.descriptor["pipes"], totals, ""),
        "log": [{"time": time.isoformat(), "level": level, "message": text} for time, level, text in log],
    }


def _counted(
    stored: list[dict[str, Any]], totals: dict[str, list[float]], prefix: str
) -> list[dict[str, Any]]:
    found = []
    for label, pipe in zip(labels(stored), stored, strict=True):
        counts = dict(zip(("in", "out", "rejected", "seconds"), totals[prefix + label], strict=True))
        entry = {
            "name": pipe["name"],
            "label": label,
            "version": pipe["version"],
            "branch": pipe.get("branch", ""),
        }
        if inner := _counted(pipe.get("pipes", []), totals, f"{prefix}{label} / "):
            counts |= {name: sum(member[name] for member in inner) for name in ("rejected", "seconds")}
            counts["in"], entry["pipes"] = inner[0]["in"], inner
        found.append(entry | counts | {"seconds": round(counts["seconds"], 6)})
    return found
