"""A record's trail, and finding a key anywhere."""

from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.response import Response

from datasources.api.datasets import DatasetView
from datasources.api.records import KeyQuery
from datasources.trail.finding import find_key
from datasources.trail.trails import trail_of
from edl.api.base import ApiView, Call
from edl.api.paging import OffsetQuery, page_at


class TrailQuery(KeyQuery, OffsetQuery):
    pass


def _lists(*names: str) -> dict[str, serializers.Field]:
    return {name: serializers.ListField(child=serializers.DictField()) for name in names}


class Trail(DatasetView):
    @extend_schema(
        parameters=[TrailQuery],
        responses=inline_serializer(
            "Trail",
            {
                "dataset": serializers.CharField(),
                "key": serializers.CharField(),
                "record": serializers.DictField(
                    allow_null=True, help_text="Its values as text, unless it is gone."
                ),
                "locked": serializers.ListField(child=serializers.CharField()),
                **_lists("changes", "errors", "deliveries"),
                "next": serializers.URLField(allow_null=True, help_text="Has the older changes."),
            },
        ),
    )
    def get(self, call: Call, key: str) -> Response:
        """Read a record's changes, open errors and deliveries, the newest first."""
        dataset, query = self.find(key), self.parameters(TrailQuery)
        trail = trail_of(dataset, query["key"], skip=query.get("cursor", 0), limit=query["limit"] + 1)
        changes = page_at(call, trail["changes"], query).data
        return Response(trail | {"changes": changes["results"], "next": changes["next"]})


class Find(ApiView):
    @extend_schema(
        parameters=[KeyQuery], responses=inline_serializer("Found", _lists("records", "errors", "deliveries"))
    )
    def get(self, call: Call) -> Response:
        """Find a key in all datasets, open errors and deliveries."""
        caller = self.caller
        organizations = [caller.within] if caller.within else caller.client.organizations.all()
        return Response(find_key([each.pk for each in organizations], self.parameters(KeyQuery)["key"]))
