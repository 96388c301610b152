"""A dataset's records: browsing by cursor, searching, and one record with its history."""

import json
from contextlib import suppress
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.html import format_html
from django.utils.http import urlencode
from django.utils.text import Truncator

from datasources.datasets.export import CONTENT_TYPES
from datasources.datasets.records import Page, page_of
from datasources.datasets.searching import search_stretch
from datasources.datasets.table import DatasetTable
from datasources.models import Change, Dataset
from edl import values
from edl.admin import ConfinedAdmin, badge, facts, link, moment, page, table
from edl.admin.display import MOST_CHARACTERS
from edl.admin.lists import as_number
from edl.errors import NotFound, Refused
from edl.models import Request

PER_PAGE, SHOWN_FIELDS, CHANGES_PER_PAGE = 50, 30, 25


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
                address = _query(q=text, after=rest, found=total % PER_PAGE)
                context["further" if total < PER_PAGE else "next"] = address
            context["nothing"] = rest is None and not total and "No record was found."
            with suppress(Refused):
                if after is None and len(exact := page_of(source, 1, key=text, fields=())):
                    context["exact"] = record_link(dataset, exact.keys[0], "Open the record with this key")
        else:
            found = page_of(source, PER_PAGE, after=after, before=before, fields=fields)
            for name, bound, key in (("previous", "before", 0), ("next", "after", -1)) if len(found) else ():
                cursor: dict[str, Any] = {bound: found.keys[key]}
                context[name] = len(page_of(source, 1, fields=(), **cursor)) and _query(**cursor)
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

    @page()
    def record(self, request: HttpRequest, dataset: Dataset) -> HttpResponse:
        source, key = DatasetTable(dataset), _given(request, "key") or ""
        found = page_of(source, 1, key=key)
        key = found.keys[0] if len(found) else key
        history = _history(source, key, as_number(request.GET.get("older", "")))
        if not len(found) and not history:
            raise NotFound(f'The dataset "{dataset.key}" has no such record.')
        context: dict[str, Any] = {"title": f"Record {Truncator(key).chars(100)}", "history": history}
        if len(found):
            cells = [
                [name, source.columns[name].type, _value(column[0], MOST_CHARACTERS)]
                for name, column in _texts(found).items()
            ]
            context["body"] = table(["Field", "Type", "Value"], cells)
            context["origin"] = _origin(found.requests[0], found.positions[0])
        return self.render(request, "datasources/record.html", dataset, **context)

    def _rows(self, found: Page) -> list[list[str]]:
        rows = [[_short(cell, 80) for cell in row] for row in zip(*_texts(found).values(), strict=True)]
        return [
            [record_link(found.table.dataset, key, first), *rest]
            for key, (first, *rest) in zip(found.keys, rows, strict=True)
        ]


def record_link(dataset: Dataset, key: str, text: str = "") -> str:
    return link(reverse("admin:datasources_dataset_record", args=[dataset.pk]) + _query(key=key), text or key)


def _given(request: HttpRequest, name: str) -> str | None:
    return request.GET[name].replace("\0", "") if name in request.GET else None


def _query(**parameters: Any) -> str:
    return f"?{urlencode(parameters)}"


def _texts(found: Page) -> dict[str, list[str | None]]:
    types = found.table.columns
    return {name: values.to_text(column, types[name].type).to_list() for name, column in found.values.items()}


def _short(text: str | None, limit: int) -> str:
    return f"{text[:limit]}…" if text and len(text) > limit else text or ""


def _value(text: str | None, limit: int) -> str:
    return (
        badge("Empty")
        if text is None
        else format_html('<span class="lb-value">{}</span>', _short(text, limit))
    )


def _origin(request: int | None, position: int | None) -> str:
    return format_html("{}, position {}", link(Request(pk=request)), position) if request else ""


def _history(source: DatasetTable, key: str, older_than: int) -> str:
    changes = Change.objects.filter(dataset=source.dataset, key=key).order_by("-pk")
    found = list((changes.filter(pk__lt=older_than) if older_than else changes)[: CHANGES_PER_PAGE + 1])
    if not found:
        return ""
    names = {str(field.pk): name for name, field in source.fields.items()}
    rows = [
        [
            moment(change.changed_at),
            _origin(change.request_id, change.position),
            badge("Deleted", "bad") if change.deleted else badge("Changed", "busy"),
            facts({names.get(id, id): _value(text, 500) for id, text in json.loads(change.before).items()}),
            _origin(change.earlier_request, change.earlier_position),
        ]
        for change in found[:CHANGES_PER_PAGE]
    ]
    context = {
        "title": "History",
        "name": "history",
        "body": table(["When", "By", "What", "Earlier values", "Until then from"], rows),
        "next": len(found) > CHANGES_PER_PAGE and f"{_query(key=key, older=found[-2].pk)}#history",
    }
    return render_to_string("edl/panel.html", context)
