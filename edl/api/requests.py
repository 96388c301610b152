"""Submitting, following and steering Requests."""

from collections.abc import Callable
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework.response import Response

from edl.api import shapes
from edl.api.base import ApiView, Call, Scope, checked
from edl.api.paging import page_of_rows
from edl.api.schema import takes_data
from edl.api.submitting import answer, submit_body
from edl.documents import request_document
from edl.engine import steering
from edl.engine.rehearsals import apply_dry_run
from edl.errors import NotFound
from edl.models import Process, Request

_FILTERS = {
    "status": "status",
    "process": "process__key",
    "idempotency_key": "idempotency_key",
    "held": "held",
    "dry_run": "dry_run",
    "since": "requested_at__gte",
    "before": "requested_at__lt",
}


def _filters(query: dict[str, Any]) -> dict[str, Any]:
    return {lookup: query[name] for name, lookup in _FILTERS.items() if name in query}


class Submission(ApiView):
    scopes = {"POST": Scope.SUBMIT}
    names = "Process"

    @takes_data
    def post(self, call: Call, key: str) -> Response:
        """Submit the body to a Process."""
        organization = self.caller.organization
        return answer(submit_body(self, Process.objects.named(key, organization), organization))


class RequestView(ApiView):
    scopes = {"POST": Scope.STEER}
    takes_limited_keys = True
    refusal_status = 409

    def find(self, id: int) -> Request:
        if found := self.caller.requests().filter(pk=id).first():
            return found
        raise NotFound(f"There is no Request {id}.")


class Requests(RequestView):
    @extend_schema(
        "requests_list", [shapes.RequestQuery], responses=shapes.page_shape(shapes.RequestSerializer)
    )
    def get(self, call: Call) -> Response:
        """List Requests, the newest first."""
        query = self.parameters(shapes.RequestQuery)
        rows = self.caller.requests().filter(**_filters(query))
        return page_of_rows(call, rows, query, request_document, newest_first=True)


class OneRequest(RequestView):
    @extend_schema(responses=shapes.RequestSerializer)
    def get(self, call: Call, id: int) -> Response:
        """Read a Request."""
        return Response(request_document(self.find(id)))


class Lines(RequestView):
    @extend_schema(parameters=[shapes.StatusQuery], responses=shapes.page_shape(shapes.LineSerializer))
    def get(self, call: Call, id: int) -> Response:
        """List a Request's Lines. Those in Error are its rejected items."""
        query = self.parameters(shapes.StatusQuery)
        rows = self.find(id).lines.filter(**_filters(query)).defer("data", "item", "unapplied")
        return page_of_rows(call, rows, query, shapes.LineSerializer().to_representation, newest_first=False)


class Outputs(RequestView):
    @extend_schema(
        "requests_outputs_list", [shapes.StatusQuery], responses=shapes.page_shape(shapes.OutputSerializer)
    )
    def get(self, call: Call, id: int) -> Response:
        """List a Request's outputs."""
        query = self.parameters(shapes.StatusQuery)
        rows = self.find(id).outputs.filter(**_filters(query)).select_related("output")
        show = shapes.OutputSerializer().to_representation
        return page_of_rows(call, rows.defer("content", "reply"), query, show, newest_first=False)


class OneOutput(RequestView):
    @extend_schema(responses=shapes.OutputContentSerializer)
    def get(self, call: Call, id: int, output: int) -> Response:
        """Read an output, with what it sent and the reply."""
        return Response(shapes.OutputContentSerializer(self.find(id).outputs.get(pk=output)).data)


class Reprocess(RequestView):
    @extend_schema(request=shapes.Reprocess, responses={202: shapes.RequestSerializer})
    def post(self, call: Call, id: int) -> Response:
        """Run again what failed, or all of the stored input."""
        request = self.find(id)
        options = self.parameters(shapes.Reprocess) | checked(shapes.Reprocess, call.data)
        return Response(request_document(steering.reprocess_request(request, **options)), status=202)


class ProcessLine(RequestView):
    @extend_schema(request=None, responses={202: shapes.RequestSerializer})
    def post(self, call: Call, id: int, line: int) -> Response:
        """Run one Line in Error again."""
        self.parameters(shapes.NoQuery)
        found = self.find(id).lines.only("request").get(pk=line)
        return Response(request_document(steering.process_line(found)), status=202)


class Release(RequestView):
    @extend_schema(request=None, responses={202: shapes.RequestSerializer})
    def post(self, call: Call, id: int) -> Response:
        """Process a held Request anyway."""
        self.parameters(shapes.NoQuery)
        return Response(
            request_document(steering.release_request(self.find(id), self.caller.name)), status=202
        )


class Apply(RequestView):
    scopes = {"POST": Scope.SUBMIT}

    @extend_schema(request=None, responses={202: shapes.RequestSerializer})
    def post(self, call: Call, id: int) -> Response:
        """Run a dry run's input in earnest. Asking again gives the same Request."""
        self.parameters(shapes.NoQuery)
        if (dry_run := self.find(id)).submitted_by != self.caller.name:
            self.caller.require(Scope.STEER)
        return answer(apply_dry_run(dry_run, submitted_by=self.caller.name))


class _Voiding(RequestView):
    void: Callable[[Request], Request]

    @extend_schema(request=None, responses=shapes.RequestSerializer)
    def post(self, call: Call, id: int) -> Response:
        self.parameters(shapes.NoQuery)
        return Response(request_document(self.void(self.find(id))))


class Discard(_Voiding):
    """Void a Request in Error. What it has applied stays."""

    void = staticmethod(steering.discard_request)


class Cancel(_Voiding):
    """Void a Request that is queued or running. What it has committed stays."""

    void = staticmethod(steering.cancel_request)
