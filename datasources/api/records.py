"""Reading and editing a dataset's records."""

from typing import Any

import msgspec
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.response import Response

from datasources.api.datasets import DatasetView
from datasources.datasets.records import Page, page_of
from datasources.datasets.searching import containing
from datasources.datasets.table import DatasetTable
from datasources.safety.editing import edit_or_refuse
from edl import values
from edl.api import shapes
from edl.api.base import Call, Scope, checked
from edl.api.paging import PageQuery, page
from edl.api.submitting import answer
from edl.values import FieldType

_MOST_CELLS = 200_000


class RecordQuery(PageQuery):
    key = serializers.CharField(
        required=False, trim_whitespace=False, help_text="One record's key. Of several fields, a JSON array."
    )
    search = serializers.CharField(default="", help_text="Text that some field holds.")


class KeyQuery(serializers.Serializer):
    key = serializers.CharField(trim_whitespace=False, help_text="Of several fields, a JSON array.")


class RecordEdit(serializers.Serializer):
    values = serializers.DictField(default=dict, help_text="The fields to set. Null clears one.")
    lock = serializers.ListField(child=serializers.CharField(), default=list, help_text="Kept from feeds.")
    unlock = serializers.ListField(child=serializers.CharField(), default=list)


class Records(DatasetView):
    scopes = {"PATCH": Scope.STEER}

    @extend_schema(parameters=[KeyQuery], request=RecordEdit, responses=shapes.RequestSerializer)
    def patch(self, call: Call, key: str) -> Response:
        """Edit one record by hand, and lock or unlock its fields. A bad value changes nothing."""
        dataset, record = self.find(key), self.parameters(KeyQuery)["key"]
        edit = checked(RecordEdit, call.data)
        return answer(edit_or_refuse(dataset, record, edit.pop("values"), by=self.caller.name, **edit))

    @extend_schema(
        parameters=[RecordQuery],
        responses=inline_serializer(
            "RecordPage",
            {
                "next": serializers.URLField(allow_null=True),
                "results": serializers.ListField(child=serializers.DictField()),
            },
        ),
    )
    def get(self, call: Call, key: str) -> Response:
        """List a dataset's records in key order."""
        table, query = DatasetTable(self.find(key)), self.parameters(RecordQuery)
        limit = min(query["limit"], _MOST_CELLS // max(len(table.columns), 1))
        found = page_of(
            table,
            limit + 1,
            after=query.get("cursor"),
            key=query.get("key"),
            where=containing(table, query["search"]),
        )
        return page(call, _records(found)[:limit], found.keys[limit - 1] if len(found) > limit else None)


def _records(found: Page) -> list[dict[str, Any]]:
    columns = []
    for field, column in found.values.items():
        type = found.table.columns[field].type
        cells = (values.to_text(column, type) if type == FieldType.DATETIME else column).to_list()
        columns.append([cell and msgspec.Raw(cell) for cell in cells] if type == FieldType.JSON else cells)
    return [dict(zip(found.values, row, strict=True)) for row in zip(*columns, strict=True)]
