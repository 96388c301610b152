"""Reading a dataset's records."""

from typing import Any

import msgspec
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.response import Response

from datasources.datasets.records import Page, page_of
from datasources.datasets.table import DatasetTable
from datasources.models import Dataset
from edl import values
from edl.api.base import ApiView, Call
from edl.api.paging import PageQuery, page
from edl.errors import NotFound
from edl.values import FieldType

_MOST_CELLS = 200_000


class RecordQuery(PageQuery):
    key = serializers.CharField(
        required=False, trim_whitespace=False, help_text="One record's key. Of several fields, a JSON array."
    )
    search = serializers.CharField(default="", help_text="Text that some field holds.")


class Records(ApiView):
    names = "dataset"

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
        if (dataset := self.caller.owned(Dataset.objects.filter(key=key)).first()) is None:
            raise NotFound(f'There is no dataset "{key}".')
        query, table = self.parameters(RecordQuery), DatasetTable(dataset)
        limit = min(query["limit"], _MOST_CELLS // max(len(table.columns), 1))
        found = page_of(
            table, limit + 1, after=query.get("cursor"), key=query.get("key"), search=query["search"]
        )
        return page(call, _records(found)[:limit], found.keys[limit - 1] if len(found) > limit else None)


def _records(found: Page) -> list[dict[str, Any]]:
    columns = []
    for field, column in found.values.items():
        type = found.table.columns[field].type
        cells = (values.to_text(column, type) if type == FieldType.DATETIME else column).to_list()
        columns.append([cell and msgspec.Raw(cell) for cell in cells] if type == FieldType.JSON else cells)
    return [dict(zip(found.values, row, strict=True)) for row in zip(*columns, strict=True)]
