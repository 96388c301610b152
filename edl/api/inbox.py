"""The Error inbox: its causes, and fixing, retrying and discarding."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers as fields
from rest_framework.response import Response

from edl.api import shapes
from edl.api.base import Call, checked
from edl.api.requests import RequestView
from edl.data.sheets import XLSX_TYPE
from edl.documents import request_document
from edl.errors import NotFound
from edl.inbox.errands import apply_to_group
from edl.inbox.groups import groups_of
from edl.inbox.remedies import Remedy, discard_line, retry_line
from edl.models import Cause


class CauseQuery(fields.Serializer):
    request = fields.IntegerField(required=False, min_value=1, max_value=2**62, help_text="A Request's id.")
    process = fields.CharField(required=False, help_text="A Process's search key.")


class CausesQuery(CauseQuery):
    limit = fields.IntegerField(default=100, min_value=1, max_value=1000, help_text="The largest so many.")


class CauseSerializer(fields.Serializer):
    id = fields.IntegerField(source="cause.digest")
    kind = fields.CharField(source="cause.kind", help_text="item, line, output, request or held.")
    title = fields.CharField()
    example = fields.CharField(source="cause.example")
    size = fields.IntegerField(help_text="Items, or else outputs or Requests.")
    requests = fields.IntegerField()


class Replacement(fields.Serializer):
    old = fields.CharField(allow_blank=True, trim_whitespace=False)
    new = fields.CharField(allow_blank=True, trim_whitespace=False)


class DoneSerializer(fields.Serializer):
    size = fields.IntegerField(help_text="The errors that were dealt with at once.")
    refusals = fields.ListField(child=fields.CharField())
    errands = fields.ListField(
        child=fields.IntegerField(), help_text="Requests that deal with a large group."
    )


class Fix(fields.Serializer):
    values = fields.DictField(
        child=fields.CharField(allow_blank=True, trim_whitespace=False),
        help_text="New text by the input's field names. Empty text is null.",
    )


class _CausesView(RequestView):
    def causes(self, query: dict[str, Any]) -> QuerySet[Cause]:
        lookups = {"request": "request", "process": "request__process__key"}
        rows = Cause.objects.filter(**{lookups[name]: query[name] for name in lookups if name in query})
        return (
            rows.filter(request__in=self.caller.requests())
            if self.caller.key.limits
            else self.caller.owned(rows)
        )


class Causes(_CausesView):
    @extend_schema(parameters=[CausesQuery], responses=CauseSerializer(many=True))
    def get(self, call: Call) -> Response:
        """List the causes of open errors, the largest first."""
        query = self.parameters(CausesQuery)
        return Response(CauseSerializer(groups_of(self.causes(query), 0, query["limit"]), many=True).data)


class _Acting(_CausesView):
    action_name: Any
    Body: type[fields.Serializer] = shapes.NoQuery

    @extend_schema(parameters=[CauseQuery], request=None, responses={202: DoneSerializer})
    def post(self, call: Call, cause: int) -> Response:
        if not (causes := self.causes(self.parameters(CauseQuery)).filter(digest=cause)).exists():
            raise NotFound(f"No error with the cause {cause} is open.")
        done = apply_to_group(
            causes, Remedy(self.action_name, self.caller.name, **checked(self.Body, call.data))
        )
        errands = [errand.pk for errand in done.errands]
        return Response({"size": done.size, "refusals": done.refusals, "errands": errands}, status=202)


class RetryAll(_Acting):
    """Run every error with this cause again."""

    action_name = "retry"


class DiscardAll(_Acting):
    """Give up every error with this cause."""

    action_name = "discard"


@extend_schema(request=Replacement)
class ReplaceInAll(_Acting):
    """Replace one value of the cause's field, and run the items that had it again."""

    action_name, Body = "replace", Replacement


class FixLine(RequestView):
    @extend_schema(request=Fix, responses={202: shapes.RequestSerializer})
    def post(self, call: Call, id: int, line: int) -> Response:
        """Change a rejected item's values, and run it again."""
        self.parameters(shapes.NoQuery)
        found = self.find(id).lines.get(pk=line)
        fixed = retry_line(found, self.caller.name, checked(Fix, call.data)["values"])
        return Response(request_document(fixed), status=202)


class DiscardLine(RequestView):
    @extend_schema(request=None, responses=shapes.RequestSerializer)
    def post(self, call: Call, id: int, line: int) -> Response:
        """Give up one Line in Error. Its items count as skipped."""
        self.parameters(shapes.NoQuery)
        return Response(request_document(discard_line(self.find(id).lines.get(pk=line), self.caller.name)))


class Rejects(RequestView):
    @extend_schema(responses={(200, XLSX_TYPE): OpenApiTypes.BINARY})
    def get(self, call: Call, id: int) -> Any:
        """Download the rejected rows as xlsx. The corrected file can be submitted as it is."""
        from edl.inbox.workbooks import rejects_file

        self.parameters(shapes.NoQuery)
        return rejects_file(self.find(id).causes.all())
