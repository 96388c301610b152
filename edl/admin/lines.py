"""The Request Lines and Output Content windows."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.db.models.functions import Left
from django.http import HttpRequest

from edl.admin.actions import button
from edl.admin.base import RequestPartAdmin
from edl.admin.display import MOST_CHARACTERS, badge, link, text_block
from edl.admin.lists import as_number
from edl.admin.navigation import Menu, Section
from edl.data.cells import to_json
from edl.engine.steering import process_lines
from edl.models import Line, OutputContent, Request
from edl.states import Move

SHOWN_ITEMS = 100


class WorkAdmin(RequestPartAdmin):
    list_filter = ("status",)
    list_lookups = ("request",)
    search_fields = ("request__id",)
    search_help_text = "A Request's number"
    #: Columns that may hold megabytes. A list leaves them out.
    large: tuple[str, ...] = ()

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return (
            super().get_queryset(request).annotate(short_error=Left("error", 200)).defer("error", *self.large)
        )

    def get_search_results(self, request: HttpRequest, queryset: QuerySet, search_term: str) -> Any:
        return queryset.filter(request=as_number(search_term)) if search_term.strip() else queryset, False

    @admin.display(description="Status")
    def state(self, row: Any) -> str:
        return badge(row.get_status_display())

    @admin.display(description="Request")
    def parent(self, row: Any) -> str:
        return link(Request(pk=row.request_id))

    @admin.display(description="Error message")
    def message(self, row: Any) -> str:
        return row.short_error or "-"

    @admin.display(description="Error message")
    def whole_message(self, row: Any) -> str:
        return row.error[:MOST_CHARACTERS] or "-"


@admin.register(Line)
class LineAdmin(WorkAdmin):
    menu = Menu(Section.PROCESSING, "format_list_numbered", 20)
    list_display = ("__str__", "state", "parent", "position", "size", "message")
    large = ("data", "item", "value", "cause", "unapplied", "superseded")
    fields = ("parent", "state", "position", "size", "whole_message", "attempt", "due_at", "linedata")
    help_texts = {
        "parent": "The Request that it is part of.",
        "state": "A batch ends in Success even if it had rejected items. Each of those is a Line of its own.",
        "position": "The row, or index, of its first item in the input.",
        "size": "How many items it holds.",
        "whole_message": "Why it failed, or paused.",
        "attempt": "How often it has been handed to a worker, or taken from one.",
        "due_at": "When a paused Line is tried again.",
        "linedata": "The items as they arrived, one to a line.",
    }

    def get_ordering(self, request: HttpRequest) -> Any:
        """One Request's Lines come in the order of their index. By id, all newer Lines are read first."""
        of_one = request.GET.get("request") or request.GET.get("q", "").strip()
        return ("single", "status", "pk") if of_one else super().get_ordering(request)

    @admin.display(description="Linedata")
    def linedata(self, line: Line) -> str:
        if (batch := line.batch()) is None:
            return "The items are no longer stored."
        items = batch.slice(0, max(1, min(SHOWN_ITEMS, 5000 // max(len(batch.fields), 1)))).items()
        return text_block("\n".join(to_json(dict(item)) for item in items), cut=len(batch) > len(items))

    @button("Process", when=Move.RETRY, together=True)
    def process(self, request: HttpRequest, lines: list[Line]) -> str:
        process_lines(lines)
        return f"{lines[0] if len(lines) == 1 else f'{len(lines):,} Lines'} will run again."


@admin.register(OutputContent)
class OutputContentAdmin(WorkAdmin):
    menu = Menu(Section.OUTBOUND, "outbox", 80)
    list_display = ("__str__", "state", "parent", "output", "executed_at", "message")
    list_select_related = ("output",)
    large = ("content", "reply")
    fields = (
        "parent",
        "from_line",
        "output",
        "state",
        "executed_at",
        "whole_message",
        "due_at",
        "sent",
        "answer",
    )
    help_texts = {
        "parent": "Its Process button sends a failed output again.",
        "from_line": "The Line whose items it carries.",
        "output": "The sequence number and type of the Configuration's output.",
        "state": "Each output of each Line is tried by itself.",
        "executed_at": "When it was sent.",
        "whole_message": "Why it failed, or paused.",
        "due_at": "When a paused output is tried again.",
        "sent": "What was sent, if the Output Type stores it.",
        "answer": "What the receiver answered.",
    }

    @admin.display(description="Request line")
    def from_line(self, row: OutputContent) -> str:
        return link(Line.objects.filter(pk=row.line_id or 0).only("pk").first())

    @admin.display(description="Content")
    def sent(self, row: OutputContent) -> str:
        return text_block(row.content)

    @admin.display(description="Reply")
    def answer(self, row: OutputContent) -> str:
        return text_block(row.reply)
