"""Lists come in pages. A cursor holds the last key of a page, so rows that come or go shift nothing."""

import base64
from collections.abc import Callable
from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from edl.api.errors import ApiError

_NO_CURSOR = "This is not a cursor of this list. Take it from `next`."


class PageQuery(serializers.Serializer):
    """Subclass it for a list's filters."""

    limit = serializers.IntegerField(default=100, min_value=1, max_value=1000, help_text="Entries in a page.")
    cursor = serializers.CharField(required=False, help_text="From the previous page's `next`.")

    def validate_cursor(self, cursor: str) -> str:
        try:
            return base64.b64decode(cursor + "=" * (-len(cursor) % 4), b"-_", validate=True).decode()
        except ValueError:
            raise serializers.ValidationError(_NO_CURSOR) from None


class OffsetQuery(PageQuery):
    """For a list that is worked out from its start, and so has no key to go on from."""

    def validate_cursor(self, cursor: str) -> Any:
        if not ((offset := super().validate_cursor(cursor)).isdecimal() and len(offset) < 10):
            raise serializers.ValidationError(_NO_CURSOR)
        return int(offset)


def page_at(call: Request, found: list[Any], query: dict[str, Any]) -> Response:
    """`found` starts at an `OffsetQuery`'s cursor, and has one entry past the limit if there are more."""
    limit = query["limit"]
    return page(call, found[:limit], str(query.get("cursor", 0) + limit) if len(found) > limit else None)


def page(call: Request, results: list[Any], last: str | None) -> Response:
    """`last` is the key after which the next page starts, or None on the last page."""
    following = None
    if last is not None:
        cursor = base64.urlsafe_b64encode(last.encode()).decode().rstrip("=")
        following = replace_query_param(call.build_absolute_uri(), "cursor", cursor)
    return Response({"next": following, "results": results})


def page_of_rows(
    call: Request, rows: QuerySet, query: dict[str, Any], show: Callable[[Any], Any], *, newest_first: bool
) -> Response:
    if (after := query.get("cursor")) is not None:
        if not (after.isdecimal() and len(after) < 19):
            raise ApiError(400, f"cursor: {_NO_CURSOR}")
        rows = rows.filter(pk__lt=int(after)) if newest_first else rows.filter(pk__gt=int(after))
    limit = query["limit"]
    found = list(rows.order_by("-pk" if newest_first else "pk")[: limit + 1])
    last = str(found[limit - 1].pk) if len(found) > limit else None
    return page(call, [show(row) for row in found[:limit]], last)
