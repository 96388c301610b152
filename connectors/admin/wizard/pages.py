"""The wizard's pages: the file, its columns, the dry run and the import."""

from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import HttpResponseBase, HttpResponseRedirect
from django.shortcuts import get_object_or_404
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.html import format_html

from connectors.admin.wizard.forms import FileForm, IntoForm, MatchForm, ReadingForm, ScheduleForm
from connectors.models import Connector, Draft
from connectors.pipes.loading import LoadDataset
from connectors.running.plans import Plan
from connectors.wizard import steps
from connectors.wizard.profiles import Profile
from connectors.wizard.scheduling import schedule, timetables
from datasources.models import Dataset, Source
from edl.access import SUBMIT, visible
from edl.admin import Menu, Section, link, site_page
from edl.admin.inbox import errors_panel
from edl.admin.lists import as_number
from edl.admin.reports import report_panel
from edl.admin.request_panels import reading_facts
from edl.engine.rehearsals import can_apply
from edl.errors import LoadbayError
from edl.models import Request
from edl.states import Stage

STEPS = ("File", "Columns", "Dry run", "Import")
MAY_MAP, MAY_MAKE = "connectors.add_connector", "datasources.add_dataset"
MAY_SCHEDULE = ("datasources.add_source", "datasources.view_storage", "scheduler.add_job")


def _show(request: Any, page: str, step: int, **context: Any) -> TemplateResponse:
    context |= {"title": "Import wizard", "steps": STEPS, "step": step}
    return TemplateResponse(
        request, f"connectors/wizard/{page}.html", admin.site.each_context(request) | context
    )


def _go(page: str, draft: Draft) -> HttpResponseRedirect:
    return HttpResponseRedirect(reverse(f"admin:wizard_{page}", args=[draft.pk]))


def _draft(request: Any, pk: int) -> Draft:
    return get_object_or_404(visible(Draft.objects.select_related("organization"), request.user), pk=pk)


@site_page(
    "import/", "wizard", permission=SUBMIT, menu=Menu(Section.INBOUND, "auto_fix_high", 5, "Import wizard")
)
def choose_file(request: Any) -> HttpResponseBase:
    form = FileForm(request.user, *((request.POST, request.FILES) if request.method == "POST" else ()))
    if form.is_valid():
        try:
            return _go("columns", steps.begin(form.owner(), form.cleaned_data["file"]))
        except LoadbayError as error:
            form.add_error(None, str(error))
    return _show(request, "file", 1, form=form)


@site_page("import/<int:pk>/", "wizard_columns", permission=SUBMIT)
def columns(request: Any, pk: int) -> HttpResponseBase:
    draft, action = _draft(request, pk), request.POST.get("action")
    if draft.applied_id:
        return _go("run", draft)
    reading = ReadingForm(request.user, draft, request.POST if action == "read" else None)
    context: dict[str, Any] = _matching(request, draft) if draft.profile else {}
    context |= {"draft": draft, "reading": reading}
    by, form = request.user.get_username(), context.get("form")
    try:
        if reading.is_valid():
            return _go("columns", steps.read(draft, reading.cleaned_data["format"], reading.options))
        if action == "saved" and context.get("saved"):
            steps.rehearse(draft, context["saved"], by, {})
            return _go("run", draft)
        if action == "match" and form is None:
            raise PermissionDenied
        if action == "match" and form and form.is_valid():
            connector = steps.save_mapping(draft, form.dataset or form.cleaned_data["name"], form.matches, by)
            choices = {name: request.POST[name] for name in (*form.fields, "into") if name in request.POST}
            steps.rehearse(draft, connector, by, choices)
            return _go("run", draft)
    except LoadbayError as error:
        messages.error(request, str(error))
    return _show(request, "columns", 2, **context)


def _matching(request: Any, draft: Draft) -> dict[str, Any]:
    profile, saved = Profile.of(draft.profile), steps.saved_mapping(draft)
    context: dict[str, Any] = {
        "profile": profile,
        "how_read": reading_facts(draft.format_options | profile.used),
        "saved": saved,
        "saved_link": saved and link(saved),
        "saved_into": saved and ", ".join(map(str, _datasets(saved))),
    }
    datasets = steps.datasets_for(draft)
    may_make = request.user.has_perm(MAY_MAKE)
    if not request.user.has_perm(MAY_MAP) or not (may_make or datasets.exists()):
        return context
    matching = request.POST.get("action") == "match"
    data = request.POST if matching else draft.choices if "into" not in request.GET else {}
    if (into := data.get("into", request.GET.get("into"))) is None:
        dataset = steps.likely_dataset(draft)
    else:
        dataset = datasets.filter(pk=as_number(into)).first()
    dataset = dataset or (None if may_make else datasets.first())
    return context | {
        "form": MatchForm(draft, dataset, data or None),
        "into": IntoForm(datasets, may_make, dataset),
        "matching": not saved or into is not None,
    }


def _datasets(connector: Connector) -> list[Dataset]:
    places = Plan(connector.revision.descriptor, connector.organization).of(LoadDataset)
    keys = [place.pipe.options["dataset"] for place in places]
    return list(Dataset.objects.filter(organization=connector.organization_id, key__in=keys))


@site_page("import/<int:pk>/run/", "wizard_run", permission=SUBMIT)
def run(request: Any, pk: int) -> HttpResponseBase:
    draft = _draft(request, pk)
    if (row := draft.applied or draft.dry_run) is None:
        return _go("columns", draft)
    if request.POST.get("action") == "apply":
        try:
            steps.apply(draft, request.user.get_username())
        except LoadbayError as error:
            messages.error(request, str(error))
        return _go("run", draft)
    connector = Connector.objects.filter(process=row.process_id).first()
    window: Any = admin.site.get_model_admin(Request)
    context = {
        "draft": draft,
        "row": row,
        "accepted": row.read - row.rejected - row.pending,
        "ended": row.stage == Stage.DONE,
        "progress": window.progress_card(row),
        "report": report_panel(row),
        "datasets": _datasets(connector) if connector else [],
    }
    if row.dry_run:
        return _show(request, "dry_run", 3, can_apply=can_apply(row), **context)
    if connector:
        context |= {"connector": link(connector)} | _scheduling(request, draft, connector)
    if context.pop("scheduled", False):
        return _go("run", draft)
    return _show(
        request, "import", 4, errors=errors_panel(request, row) if context["ended"] else "", **context
    )


def _scheduling(request: Any, draft: Draft, connector: Connector) -> dict[str, Any]:
    if source := Source.objects.filter(process=connector.process_id).first():
        return {"source": link(source)}
    if not timetables or not request.user.has_perms(MAY_SCHEDULE):
        return {}
    form = ScheduleForm(draft, request.POST if request.POST.get("action") == "schedule" else None)
    if form.is_valid():
        try:
            source, job = schedule(connector, **form.cleaned_data)
        except LoadbayError as error:
            form.add_error(None, str(error))
        else:
            messages.success(
                request, format_html("The job {} now imports the source {}.", link(job), link(source))
            )
            return {"scheduled": True}
    return {"schedule": form}
