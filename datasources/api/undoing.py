"""Undoing a Request."""

from itertools import islice

from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.response import Response

from datasources.safety.undoing import changed_datasets, left_alone, undo
from edl.api import shapes
from edl.api.base import Call, checked
from edl.api.paging import OffsetQuery, page_at
from edl.api.requests import RequestView
from edl.documents import request_document


class Undo(RequestView):
    @extend_schema(
        request=shapes.DryRun,
        responses={202: inline_serializer("Undos", {"results": shapes.RequestSerializer(many=True)})},
    )
    def post(self, call: Call, id: int) -> Response:
        """Take back what a Request changed. It adds a Request for each dataset."""
        request = self.find(id)
        options = self.parameters(shapes.DryRun) | checked(shapes.DryRun, call.data)
        for dataset in changed_datasets(request):
            self.caller.reach("dataset", dataset.key)
        undos = undo(request, by=self.caller.name, **options)
        return Response({"results": [request_document(each) for each in undos]}, status=202)


class LeftAlone(RequestView):
    @extend_schema(
        parameters=[OffsetQuery],
        responses=inline_serializer(
            "KeyPage",
            {
                "next": serializers.URLField(allow_null=True),
                "results": serializers.ListField(child=serializers.CharField()),
            },
        ),
    )
    def get(self, call: Call, id: int) -> Response:
        """List the keys of the records that an undo left alone, wholly or in part."""
        request, query = self.find(id), self.parameters(OffsetQuery)
        start = query.get("cursor", 0)
        return page_at(call, list(islice(left_alone(request), start, start + query["limit"] + 1)), query)
