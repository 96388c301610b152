"""An import as JSON, the same for the command and the API."""

from typing import Any

from django.db.models import Prefetch

from datasources.models import Import
from edl.documents import request_document
from edl.models import Request


def import_document(run: Import) -> dict[str, Any]:
    # One reading of the Requests serves the status and the list, so that the two agree.
    requests = Request.objects.select_related("process", "organization__client").order_by("pk")
    run = Import.objects.prefetch_related(Prefetch("requests", requests)).get(pk=run.pk)
    return {
        "id": run.pk,
        "source": run.source.key,
        "status": str(run.status),
        "note": run.note,
        "requests": [request_document(request) for request in run.requests.all()],
    }
