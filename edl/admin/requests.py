"""The EDL Request window."""

import json
from collections.abc import Callable
from typing import Any

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.defaultfilters import filesizeformat
from django.template.loader import render_to_string
from django.utils.html import format_html

from edl.access import SUBMIT
from edl.admin.actions import button, page
from edl.admin.base import ReadOnlyAdmin
from edl.admin.display import MOST_CHARACTERS, badge, link, text_block
from edl.admin.lists import as_number, searched_once
from edl.admin.navigation import Menu, Section
from edl.admin.reports import report_panel
from edl.admin.request_panels import how_it_was_read, lines_panel, outputs_panel
from edl.engine import steering
from edl.engine.rehearsals import apply_dry_run, can_apply
from edl.engine.summaries import waiting_for
from edl.errors import LoadbayError
from edl.inputs.locations import storage_locations
from edl.inputs.previews import is_kept, start_of
from edl.models import Process, Request
from edl.monitoring.pulses import Pulses
from edl.states import Move, Stage

#: A remote storage may fetch a whole file to give its start, so a larger one is shown only when asked for.
SHOWN_AT_ONCE = 32 << 20
PREVIEW_BYTES = 4_000


def _can_start_over(row: Request) -> bool:
    has_input = bool(row.input_reference) or not row.process.has_input
    return row.can(Move.REPROCESS) and has_input and not row.dry_run and not row.held


def _can_retry(row: Request) -> bool:
    return row.can(Move.RETRY) and not row.dry_run and not row.held


@admin.register(Request)
class RequestAdmin(ReadOnlyAdmin):
    #: Each returns the HTML of a part of a Request's page. Other apps add theirs.
    panels: list[Callable[[HttpRequest, Request], str]] = [
        lambda _, row: report_panel(row),
        lines_panel,
        outputs_panel,
    ]

    menu = Menu(Section.PROCESSING, "sync_alt", 10)
    change_form_template = "edl/request.html"
    list_display = (
        "number",
        "state",
        "process",
        "input_name",
        "items",
        "rejects",
        "organization",
        "requested_at",
    )
    list_filter = ("status", "held", "dry_run", "requested_at", "process", "organization")
    list_lookups = ("origin", "stage", "failure")
    search_fields = ("input_name",)
    search_help_text = "Number, file, Process or submitter"
    ordering = ("-pk",)
    sortable_by = ("number",)
    fieldsets = (
        ("Details", {"fields": ("process", "organization", "submitted_by", "requested_at", "executed_at")}),
        ("Input", {"fields": ("request_data", "how_read", "context_data")}),
    )
    help_texts = {
        "process": "What is done with the items.",
        "organization": "Only its members see this Request.",
        "submitted_by": "The user, key or command that added it.",
        "requested_at": "When it was added.",
        "executed_at": "When it ended.",
        "request_data": "The input, as it arrived.",
        "how_read": "Decided once, and used by every Line and retry.",
        "context_data": "What all of its items share.",
    }

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        large = ("response", "error", "context", "pinned", "remembered", "reading", "report")
        return super().get_queryset(request).select_related("process", "organization").defer(*large)

    def get_search_results(self, request: HttpRequest, queryset: QuerySet, search_term: str) -> Any:
        if not (term := search_term.strip()):
            return queryset, False
        processes = Process.objects.filter(Q(key__icontains=term) | Q(name__icontains=term))
        found = Q(input_name__icontains=term) | Q(submitted_by__icontains=term) | Q(process__in=processes)
        return searched_once(queryset, found | Q(pk=as_number(term))), False

    def render_change_form(self, request: HttpRequest, context: Any, *args: Any, **kwargs: Any) -> Any:
        row = kwargs["obj"]
        context |= {
            "title": str(row),
            "subtitle": None,
            "progress": self.progress_card(row),
            "panels": [panel(request, row) for panel in self.panels],
        }
        return super().render_change_form(request, context, *args, **kwargs)

    # Columns and fields

    @admin.display(description="Request", ordering="pk")
    def number(self, row: Request) -> str:
        return str(row)

    @admin.display(description="Status")
    def state(self, row: Request) -> str:
        if row.parked or row.held:
            return badge("Held" if row.held else "Parked", "warning")
        status = badge(row.get_status_display())
        return format_html("{} {}", badge("Dry run"), status) if row.dry_run else status

    @admin.display(description="Items")
    def items(self, row: Request) -> str:
        return f"{row.read:,}"

    @admin.display(description="Rejected")
    def rejects(self, row: Request) -> str:
        return f"{row.rejected:,}" if row.rejected else "-"

    @admin.display(description="Request data")
    def request_data(self, row: Request) -> str:
        if not row.process.has_input and not row.input_size:
            return "The Process takes no input."
        # The theme asks for each field twice.
        if "shown_input" not in row.__dict__:
            if not is_kept(row):
                start = "It is not stored."
            elif row.input_size > SHOWN_AT_ONCE:
                start = link(self.url("preview", row.pk), "Show its start")
            else:
                start = _start(row, PREVIEW_BYTES)
            name, size = row.input_name or "Unnamed", filesizeformat(row.input_size)
            row.__dict__["shown_input"] = format_html("<p>{}, {}</p>{}", name, size, start)
        return row.__dict__["shown_input"]

    @admin.display(description="How it was read")
    def how_read(self, row: Request) -> str:
        return how_it_was_read(row)

    @admin.display(description="Context data")
    def context_data(self, row: Request) -> str:
        return text_block(json.dumps(row.context, indent=2, ensure_ascii=False) if row.context else "")

    # Buttons and pages

    @button("Apply", permission=SUBMIT, when=can_apply, in_list=False)
    def apply(self, request: HttpRequest, row: Request) -> HttpResponseRedirect:
        applied = apply_dry_run(row, submitted_by=request.user.get_username())
        return HttpResponseRedirect(self.url("change", applied.pk))

    @button("Process anyway", when=lambda row: row.held, confirm="Apply it, in spite of what holds it?")
    def release(self, request: HttpRequest, row: Request) -> str:
        return f"{steering.release_request(row, request.user.get_username())} was released."

    @button("Process", when=_can_retry)
    def process_errors(self, request: HttpRequest, row: Request) -> str:
        steering.reprocess_request(row)
        return f"What failed in {row} will run again."

    @button("Reprocess everything", when=_can_start_over, confirm="Read the input and apply all of it again?")
    def reprocess(self, request: HttpRequest, row: Request) -> str:
        steering.reprocess_request(row, only_errors=False)
        return f"All of {row} will run again."

    @button("Discard", when=Move.DISCARD, danger=True, confirm="Give up what failed? What was applied stays.")
    def discard(self, request: HttpRequest, row: Request) -> str:
        return f"{steering.discard_request(row)} was discarded."

    @button("Cancel", when=Move.CANCEL, danger=True, confirm="Stop for good? What was applied stays.")
    def cancel(self, request: HttpRequest, row: Request) -> str:
        return f"{steering.cancel_request(row)} was cancelled."

    @page("Download the input", when=is_kept)
    def download(self, request: HttpRequest, row: Request) -> FileResponse:
        with storage_locations[row.storage_location]().local(row.input_reference) as path:
            name, binary = row.input_name or f"request-{row.pk}", "application/octet-stream"
            return FileResponse(path.open("rb"), as_attachment=True, filename=name, content_type=binary)

    @page(when=is_kept)
    def preview(self, request: HttpRequest, row: Request) -> HttpResponse:
        return self.render(
            request, "edl/page.html", row, title="Request data", body=_start(row, MOST_CHARACTERS)
        )

    @page()
    def progress(self, request: HttpRequest, row: Request) -> HttpResponse:
        """Polled by the page, which loads anew once the Request has ended."""
        return HttpResponse(
            self.progress_card(row), headers={"HX-Refresh": "true"} if row.stage == Stage.DONE else {}
        )

    def progress_card(self, row: Request) -> str:
        counts = row.counts | ({"removed": row.removed} if row.removed else {})
        context = {
            "state": self.state(row),
            "running": row.stage != Stage.DONE,
            # One without items, such as a job's, only waits for others.
            "measured": row.stage != Stage.DONE and (row.stage == Stage.READ or row.read > 0),
            "stage": row.get_stage_display(),
            "percent": int(row.share_done * 100),
            "waiting": waiting_for(row, Pulses.read().stoppage if row.stage != Stage.DONE else ""),
            "counts": [(name, number, f"{number:,}") for name, number in counts.items()],
            "response": not row.held and row.response and text_block(row.response),
            "error": row.stage == Stage.DONE and row.error not in row.response and row.error,
            "poll": self.url("progress", row.pk),
        }
        return render_to_string("edl/progress.html", context)


def _start(row: Request, size: int) -> str:
    try:
        text = start_of(row, size)
    except LoadbayError as error:
        return str(error)
    return (
        "It is not text. Download it to see it."
        if text is None
        else text_block(text, cut=row.input_size > size)
    )
