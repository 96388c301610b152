"""Running a connector, and following its runs."""

from typing import Any

from django.http import HttpRequest
from django.urls import reverse
from drf_spectacular.utils import extend_schema
from rest_framework.response import Response

from connectors.api import shapes
from connectors.api.connectors import ConnectorView
from connectors.feeding import find_run, run_from_source
from connectors.runs import run_document, runs_of
from edl.api.base import Call, Scope
from edl.api.paging import page_of_rows
from edl.api.schema import describe_data
from edl.api.shapes import RequestSerializer, StatusQuery, page_shape
from edl.api.submitting import submit_body
from edl.documents import request_document
from edl.models import Request


class Start(ConnectorView):
    scopes = {"POST": Scope.SUBMIT}

    @describe_data({202: shapes.Started}, shapes.SourceQuery)
    def post(self, call: Call, key: str) -> Response:
        """Run a connector on the body or, with none, on its source."""
        connector = self.find(key)
        if _is_empty(call._request):
            source = self.parameters(shapes.SourceQuery).get("source", "")
            run = run_from_source(connector, source, by=self.caller.name)
        else:
            run = submit_body(self, connector.process, connector.organization)
        location = reverse("api:run", args=[key, run.pk])
        return Response({"runId": run.pk}, status=202, headers={"Location": location})


class Runs(ConnectorView):
    @extend_schema("connectors_runs_list", [StatusQuery], responses=page_shape(shapes.RunSummary))
    def get(self, call: Call, key: str) -> Response:
        """List a connector's runs, the newest first."""
        runs, query = (
            runs_of(self.find(key)).select_related("organization__client"),
            self.parameters(StatusQuery),
        )
        runs = runs.filter(status=query["status"]) if "status" in query else runs
        return page_of_rows(call, runs, query, _summary, newest_first=True)


class OneRun(ConnectorView):
    @extend_schema(responses=shapes.Run)
    def get(self, call: Call, key: str, id: int) -> Response:
        """Read a run's log, and the counts and time of each pipe."""
        run = find_run(connector := self.find(key), id)
        if run.process_id == connector.process_id:
            return Response(run_document(run))
        return Response(_summary(run) | {"revision": None, "pipes": [], "log": []})


class RunStatus(ConnectorView):
    @extend_schema(responses=RequestSerializer)
    def get(self, call: Call, key: str, id: int) -> Response:
        """Read a run's Request."""
        return Response(request_document(find_run(self.find(key), id)))


def _summary(run: Request) -> dict[str, Any]:
    return {"runId": run.pk} | request_document(run)


def _is_empty(request: HttpRequest) -> bool:
    """Many clients send `{}` where they mean no body."""
    length = str(request.META.get("CONTENT_LENGTH") or "")
    if not length:
        return "HTTP_TRANSFER_ENCODING" not in request.META
    return length in ("0", "1", "2", "3", "4") and request.body.strip() in (b"", b"{}")
