"""The Error inbox: the causes, the errors of one cause, and their download."""

from typing import Any
from urllib.parse import urlencode

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase, HttpResponseRedirect
from django.template.loader import render_to_string
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.html import format_html

from edl.access import STEER, visible
from edl.admin.display import badge, link, moment, table
from edl.admin.lists import as_number, page_number
from edl.admin.navigation import Menu, Section, show_page, site_page
from edl.admin.requests import RequestAdmin
from edl.admin.widgets import StyledForm
from edl.errors import LoadbayError
from edl.inbox.errands import Done, apply_to_group
from edl.inbox.groups import VALUES_SAMPLED, WHOLE, Group, common_values, groups_of, lines_of, processes_of
from edl.inbox.remedies import Remedy
from edl.models import Cause, Intervention, Process, Request
from edl.processor import processor_for
from edl.wording import counted

VIEW = "edl.view_line"
PER_PAGE, _PROCESSES, _IN_A_PANEL = 50, 10, 10
_FILTERS = {"request": "request", "process": "request__process"}
_DID = {"retry": "will run again", "discard": "discarded", "replace": "changed, and will run again"}


class ReplaceForm(StyledForm):
    old = forms.CharField(label="Replace", required=False, strip=False, help_text="The whole value, exactly.")
    new = forms.CharField(label="With", required=False, help_text="Leave it empty for no value.")


def show(request: HttpRequest, page: str, **context: Any) -> TemplateResponse:
    context["may_steer"] = request.user.has_perm(STEER)
    return show_page(request, f"edl/inbox/{page}.html", **context)


def address(name: str, *args: Any, **query: Any) -> str:
    return reverse(f"admin:{name}", args=args) + (f"?{urlencode(query)}" if query else "")


def _filters(request: HttpRequest) -> dict[str, int]:
    return {name: as_number(request.GET[name]) for name in _FILTERS if name in request.GET}


def _causes(request: HttpRequest) -> QuerySet[Cause]:
    chosen = {_FILTERS[name]: pk for name, pk in _filters(request).items()}
    return visible(Cause.objects.filter(**chosen), request.user)


def _narrowed_to(request: HttpRequest) -> list[Any]:
    rows: dict[str, Any] = {"request": Request.objects.only("pk"), "process": Process.objects.all()}
    return [visible(rows[name], request.user).filter(pk=pk).first() for name, pk in _filters(request).items()]


def _kind(cause: Cause) -> str:
    return badge(cause.get_kind_display(), "warning" if cause.kind == Cause.Kind.HELD else "bad")


def _listed(groups: list[Group], filters: dict[str, int]) -> list[dict[str, Any]]:
    return [
        {
            "group": group,
            "kind": _kind(group.cause),
            "url": address("inbox_cause", group.cause.digest, **filters),
        }
        for group in groups
    ]


@site_page("inbox/", "inbox", permission=VIEW, menu=Menu(Section.OVERVIEW, "inbox", 10, "Error inbox"))
def inbox(request: HttpRequest) -> HttpResponseBase:
    number = page_number(request.GET.get("p", ""))
    groups = groups_of(_causes(request), (number - 1) * PER_PAGE, number * PER_PAGE + 1)
    return show(
        request,
        "causes",
        title="Error inbox",
        rows=_listed(groups[:PER_PAGE], _filters(request)),
        narrowed=_narrowed_to(request),
        previous=number - 1,
        next=len(groups) > PER_PAGE and number + 1,
    )


@site_page("inbox/<int:digest>/", "inbox_cause", permission=VIEW)
def one_cause(request: HttpRequest, digest: int) -> HttpResponseBase:
    causes, filters = _causes(request).filter(digest=digest), _filters(request)
    if request.method == "POST":
        _act(request, causes)
        return HttpResponseRedirect(request.get_full_path() if causes.exists() else address("inbox"))
    if not (groups := groups_of(causes)):
        messages.info(request, "No error with that cause is open any more.")
        return HttpResponseRedirect(address("inbox"))
    cause = groups[0].cause
    after = as_number(request.GET.get("from", "")), as_number(request.GET.get("after", ""))
    context = (_lines if cause.kind in (Cause.Kind.ITEM, Cause.Kind.LINE) else _requests)(causes, after)
    if cause.kind == Cause.Kind.ITEM and is_mendable(cause.request):
        context["downloads"] = [
            (key, address("inbox_download", cause=digest, **filters | {"process": process}))
            for process, key in processes_of(causes, _PROCESSES)
        ]
        if cause.field:
            context["values"] = values = common_values(causes)
            context["sampled"] = groups[0].size > VALUES_SAMPLED and VALUES_SAMPLED
            context["form"] = ReplaceForm(initial={"old": values[0][0] if values else ""})
            context["form"].fields["old"].widget.attrs["list"] = "values"
    context |= {"group": groups[0], "kind": _kind(cause), "narrowed": _narrowed_to(request)}
    return show(request, "cause", title="Error inbox", **context)


def is_mendable(request: Request) -> bool:
    try:
        return processor_for(request).mendable
    except LoadbayError:
        return False


def _lines(causes: QuerySet[Cause], after: tuple[int, int]) -> dict[str, Any]:
    shown = ("request__input_name", "position", "error", "key", "single", "due_at")
    lines = list(lines_of(causes, PER_PAGE + 1, after).select_related("request").only(*shown))
    last = lines[PER_PAGE - 1] if len(lines) > PER_PAGE else None
    return {"lines": lines[:PER_PAGE], "more": last and {"from": last.request_id, "after": last.pk}}


def _requests(causes: QuerySet[Cause], after: tuple[int, int]) -> dict[str, Any]:
    shown = ("request", "request__process__key", "request__input_name", "request__requested_at", "example")
    rows = list(causes.filter(request__gt=after[0]).order_by("request").values_list(*shown)[: PER_PAGE + 1])
    cells = [
        [link(Request(pk=pk)), key, name, moment(at), text] for pk, key, name, at, text in rows[:PER_PAGE]
    ]
    return {
        "requests": table(["Request", "Process", "Input", "Requested", "Message"], cells),
        "more": len(rows) > PER_PAGE and {"from": rows[PER_PAGE - 1][0]},
    }


def _act(request: Any, causes: QuerySet[Cause]) -> None:
    action, form = request.POST.get("action"), ReplaceForm(request.POST)
    if not request.user.has_perm(STEER) or action not in _DID:
        raise PermissionDenied
    if not form.is_valid():
        messages.error(request, " ".join(str(error) for errors in form.errors.values() for error in errors))
        return
    try:
        done = apply_to_group(causes, Remedy(action, request.user.get_username(), **form.cleaned_data))
    except LoadbayError as error:
        done = Done(refusals=[str(error)])
    for errand in done.errands:
        messages.info(request, format_html("This group is large. {} deals with it.", link(errand)))
    for refusal in done.refusals[:3]:
        messages.error(request, refusal)
    if done.size:
        messages.success(request, f"{counted(done.size, 'error')} {_DID[action]}.")
    elif not done.errands and not done.refusals:
        messages.warning(
            request, f"No open error here {'has that value' if action == 'replace' else 'is left'}."
        )


@site_page("inbox/download/", "inbox_download", permission=VIEW)
def download(request: HttpRequest) -> HttpResponseBase:
    from edl.inbox.workbooks import rejects_file

    causes = _causes(request)
    if "cause" in request.GET:
        causes = causes.filter(digest=as_number(request.GET["cause"]))
    try:
        return rejects_file(causes)
    except LoadbayError as error:
        messages.error(request, str(error))
        return HttpResponseRedirect(address("inbox"))


def history(interventions: QuerySet[Intervention] | list[Intervention]) -> str:
    def changes(done: Intervention) -> str:
        pairs = done.changes.items()
        return "; ".join(f'{field}: "{old or ""}" → "{new or ""}"' for field, (old, new) in pairs)

    rows = [
        [moment(done.at), done.by or "Loadbay", done.action, f"{done.size:,}", changes(done)]
        for done in interventions
    ]
    return table(["When", "Who", "What", "Errors", "Changes"], rows) if rows else ""


def errors_panel(request: HttpRequest, row: Request) -> str:
    """A Request's open errors by cause, and what people have done about them."""
    if not request.user.has_perm(VIEW):
        return ""
    parts = row.causes.exclude(kind__in=WHOLE)
    groups = groups_of(parts, 0, _IN_A_PANEL)
    has_rows = any(group.cause.kind == Cause.Kind.ITEM for group in groups) and is_mendable(row)
    context = {
        "rows": _listed(groups, {"request": row.pk}),
        "in_a_request": True,
        "all": address("inbox", request=row.pk),
        "download": has_rows and address("inbox_download", request=row.pk),
        "history": history(row.interventions.defer("lines").order_by("-pk")[:_IN_A_PANEL]),
    }
    return render_to_string("edl/inbox/panel.html", context)


RequestAdmin.panels.insert(0, errors_panel)
