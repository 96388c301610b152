"""The list of imports, and how one is shown."""

from typing import Any

from django.contrib import admin
from django.db.models import Prefetch, QuerySet
from django.http import HttpRequest
from django.utils.html import format_html, format_html_join

from datasources.models import Import
from edl.admin import ReadOnlyAdmin, badge, link
from edl.models import Request
from edl.states import Status

MOST_REQUESTS = 8


def with_requests(imports: QuerySet[Import]) -> QuerySet[Import]:
    shown = ("status", "origin", "input_name", "response", "error", "parked")
    return imports.prefetch_related(Prefetch("requests", Request.objects.only(*shown).order_by("pk")))


def status_of(run: Import) -> str:
    if run.status != Status.SUCCESS or any(map(_holds_data, run.requests.all())):
        return badge(str(run.status.label))
    if "clearedBy" in run.context:
        return badge("Cleared", "warning")
    return badge("Nothing new" if run.note else "Purged")


def _holds_data(request: Request) -> bool:
    return request.origin.startswith("source:")


def outcome_of(run: Import, most: int | None = MOST_REQUESTS) -> str:
    """A fetch or an archiving that went well is left out, since the data's own Requests say more."""
    telling = [r for r in run.requests.all() if _holds_data(r) or r.status != Status.SUCCESS]
    telling.sort(key=lambda request: request.status != Status.ERROR)
    lines = [_line(request) for request in telling[:most]]
    if len(telling) > len(lines):
        lines.append(link(run, f"{len(telling) - len(lines):,} more"))
    return format_html_join("", "<p>{}</p>", ([line] for line in [*lines, run.note] if line))


def _line(request: Request) -> str:
    name = request.input_name if _holds_data(request) else request.origin.partition(":")[0]
    said = request.response or request.parked or request.error or f"{request.get_status_display()}."
    return format_html("{} ({}): {}", link(request), name, said[:500])


@admin.register(Import)
class ImportAdmin(ReadOnlyAdmin):
    list_display = ("started_at", "source", "state", "outcome", "submitted_by")
    list_filter = ("source",)
    list_select_related = ("source",)
    ordering = ("-pk",)
    sortable_by = ()
    fields = ("source", "started_at", "submitted_by", "force", "since", "until", "state", "whole_outcome")

    def get_queryset(self, request: HttpRequest) -> Any:
        return with_requests(super().get_queryset(request))

    @admin.display(description="Status")
    def state(self, run: Import) -> str:
        return status_of(run)

    @admin.display(description="Outcome")
    def outcome(self, run: Import) -> str:
        return outcome_of(run)

    @admin.display(description="Outcome")
    def whole_outcome(self, run: Import) -> str:
        return outcome_of(run, 1000)
