"""Undo on a Request's page. It starts as a dry run, which Apply then carries out."""

from itertools import islice

from django.contrib import messages
from django.http import HttpRequest, HttpResponseRedirect
from django.utils.html import format_html

from datasources.admin.records import record_link
from datasources.models import Dataset
from datasources.safety.undoing import Undo, changed_datasets, left_alone, undo
from edl.admin import Panel, button, link
from edl.admin.requests import RequestAdmin
from edl.models import Request
from edl.states import Stage

PER_PAGE = 50


def _can_undo(row: Request) -> bool:
    return row.stage == Stage.DONE and bool(changed_datasets(row))


@RequestAdmin.extend
@button("Undo…", when=_can_undo, in_list=False)
def preview_undo(self: RequestAdmin, request: HttpRequest, row: Request) -> HttpResponseRedirect:
    first, *others = undo(row, dry_run=True, by=request.user.get_username())
    messages.info(request, f"This shows what undoing {row} would do. Press Apply to do it.")
    for other in others:
        messages.warning(
            request, format_html("It changed another dataset too. Apply {} as well.", link(other))
        )
    return HttpResponseRedirect(self.url("change", first.pk))


def undo_panel(request: HttpRequest, row: Request) -> str:
    """Links an undo and its Request to each other, and lists the records that the undo has left alone."""
    if Undo.verb not in row.pinned:
        undos = Request.objects.filter(origin=f"undo:{row.pk}", dry_run=False).only("pk")
        last = undos.order_by("pk").last()
        return format_html('<p class="lb-card">Its undo is {}.</p>', link(last)) if last else ""
    undone = format_html('<p class="lb-card">The undo of {}.</p>', link(Request(pk=row.pinned[Undo.verb])))
    panel = Panel(request, "left", PER_PAGE)
    dataset = Dataset.objects.filter(pk__in=row.pinned.get("datasets", ())).first()
    keys = islice(left_alone(row), panel.start, panel.stop)
    rows = [[record_link(dataset, key)] for key in keys] if dataset else []
    return format_html(
        "{}{}",
        undone,
        panel.render("Left alone, having been supplied again or changed since", ["Record"], rows),
    )


RequestAdmin.panels.insert(0, undo_panel)
