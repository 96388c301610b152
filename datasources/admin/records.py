"""A dataset's records: browsing by cursor, and searching."""

from contextlib import suppress
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.http import urlencode

from datasources.datasets.export import CONTENT_TYPES
from datasources.datasets.records import Page, page_of
from datasources.datasets.searching import search_stretch
from datasources.datasets.table import DatasetTable
from datasources.models import Dataset
from edl import values
from edl.admin import ConfinedAdmin, link, page
from edl.admin.display import shortened
from edl.admin.lists import as_number
from edl.errors import Refused

PER_PAGE, SHOWN_FIELDS = 50, 30


class RecordPages(ConfinedAdmin):
    @page("Records")
    def records(self, request: HttpRequest, dataset: Dataset) -> HttpResponse:
        source, text = DatasetTable(dataset), request.GET.get("q", "").strip()[:200]
        after, before = _given(request, "after"), _given(request, "before")
        fields = list(dict.fromkeys([*source.key, *source.columns]))[:SHOWN_FIELDS]
        context: dict[str, Any] = {}
        if text:
            earlier = min(as_number(request.GET.get("found", "")), PER_PAGE - 1)
            found, rest = search_stretch(source, text, PER_PAGE - earlier, after, fields)
            total = earlier + len(found)
            if rest is not None:
                address = query(q=text, after=rest, found=total % PER_PAGE)
                context["further" if total < PER_PAGE else "next"] = address
            context["nothing"] = rest is None and not total and "No record was found."
            with suppress(Refused):
                if after is None and len(exact := page_of(source, 1, key=text, fields=())):
                    context["exact"] = record_link(dataset, exact.keys[0], "Open the record with this key")
        else:
            found = page_of(source, PER_PAGE, after=after, before=before, fields=fields)
            for name, bound, key in (("previous", "before", 0), ("next", "after", -1)) if len(found) else ():
                cursor: dict[str, Any] = {bound: found.keys[key]}
                context[name] = len(page_of(source, 1, fields=(), **cursor)) and query(**cursor)
            context["nothing"] = not len(found) and "There are no records here."
        return self.render(
            request,
            "datasources/records.html",
            dataset,
            title="Records",
            headers=fields,
            rows=self._rows(found),
            text=text,
            hidden=len(source.columns) - len(fields),
            formats=list(CONTENT_TYPES),
            **context,
        )

    def _rows(self, found: Page) -> list[list[str]]:
        rows = [[shortened(cell, 80) for cell in row] for row in zip(*_texts(found).values(), strict=True)]
        return [
            [record_link(found.table.dataset, key, first), *rest]
            for key, (first, *rest) in zip(found.keys, rows, strict=True)
        ]


def record_url(dataset: Dataset, key: str) -> str:
    return reverse("admin:datasources_dataset_record", args=[dataset.pk]) + query(key=key)


def record_link(dataset: Dataset, key: str, text: str = "") -> str:
    return link(record_url(dataset, key), text or key)


def _given(request: HttpRequest, name: str) -> str | None:
    return request.GET[name].replace("\0", "") if name in request.GET else None


def query(**parameters: Any) -> str:
    return f"?{urlencode(parameters)}"


def _texts(found: Page) -> dict[str, list[str | None]]:
    types = found.table.columns
    return {name: values.to_text(column, types[name].type).to_list() for name, column in found.values.items()}
