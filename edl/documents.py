"""A Request as JSON, the same for the commands and the API."""

from datetime import datetime
from typing import Any

from edl.engine.summaries import waiting_for
from edl.models import Request


def request_document(request: Request) -> dict[str, Any]:
    """Plain JSON values. For a list, select the related `process` and `organization__client`."""
    return {
        "id": request.pk,
        "process": request.process.key,
        "status": str(request.status),
        "response": request.response,
        "counts": request.counts,
        "removed": request.removed,
        "dry_run": request.dry_run,
        "held": request.held,
        "report": request.report,
        "waiting_for": waiting_for(request) or None,
        "client": request.organization.client.key,
        "organization": request.organization.key,
        "requested_at": _moment(request.requested_at),
        "started_at": _moment(request.started_at),
        "executed_at": _moment(request.executed_at),
        "input_name": request.input_name,
        "reading": request.reading.get("used", {}) | {"conventions": request.reading.get("conventions", {})},
        "context": request.context,
    }


def _moment(moment: datetime | None) -> str | None:
    return moment.isoformat() if moment else None
