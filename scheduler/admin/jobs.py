"""The Jobs window."""

from functools import cache
from itertools import islice
from typing import Any
from zoneinfo import available_timezones

from django import forms
from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from unfold.widgets import UnfoldAdminSelectWidget

from edl.access import SUBMIT, clients_of
from edl.admin import Menu, OwnedAdmin, Section, badge, button, facts, link, moment, page, table
from edl.admin.widgets import show_when
from edl.errors import Refused
from edl.processor import processors
from scheduler.admin.job_display import (
    in_utc,
    in_zone,
    line_by_line,
    outcome_of,
    range_of,
    runtime_facts,
    status_badge,
)
from scheduler.admin.job_settings import SettingsForm
from scheduler.jobs import schedules
from scheduler.jobs.documents import change_settings
from scheduler.jobs.runs import trigger
from scheduler.models import Job, JobRun, Route
from scheduler.models.jobs import ACTIONS
from scheduler.routes.handlers import handlers

LATEST_RUNS, NEXT_RUNS = 10, 3
_VERBS = {
    "source": "Import a source",
    "connector": "Run a connector",
    "process": "Run a Process",
    "stream": "Send a stream's changes",
    "route": "Call a route",
    "handler": "Call a handler",
}


class JobForm(forms.ModelForm):
    does = forms.ChoiceField(
        label="What it does",
        choices=list(_VERBS.items()),
        widget=UnfoldAdminSelectWidget,
        help_text="Each run is given a date range and the job's props.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial.setdefault("does", self.instance.action or "source")
        for name in self.fields.keys() & ACTIONS:
            show_when(self.fields[name], name, "does", name)

    def clean(self) -> Any:
        # The other fields are hidden, so nobody could empty them.
        for name in set(ACTIONS) - {self.cleaned_data.get("does")}:
            self.cleaned_data[name] = "" if name in ("route", "handler") else None
        return super().clean()


@admin.register(Job)
class JobAdmin(OwnedAdmin):
    menu = Menu(Section.SCHEDULES, "schedule", 10)
    form = JobForm
    change_form_template = "scheduler/job.html"
    list_display = ("key", "does", "starts", "next_run", "state", "last_end", "organization")
    search_fields = ("key",)
    fieldsets = (
        (None, {"fields": ("organization", "key", "does", *ACTIONS)}),
        ("When it runs", {"fields": ("cron", "time_zone", "after_source", "after_job", "paused")}),
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        links = [field.name for field in Job._meta.fields if field.is_relation]
        return super().get_queryset(request).select_related(*links).with_execution_start()  # type: ignore[attr-defined]

    def choices_for(self, db_field: Any, request: HttpRequest) -> QuerySet:
        rows = super().choices_for(db_field, request)
        if db_field.name == "process":
            return rows.filter(processor__in=[kind.search_key for kind in processors if kind.selectable])
        return rows

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "time_zone":
            choices = _zones()
        elif db_field.name == "handler":
            choices = [("", "---------"), *handlers.choices()]
        elif db_field.name == "route":
            clients = clients_of(request.user)
            names = Route.objects.filter(Q(client=None) | Q(client__in=clients)).values_list("key", "key")
            choices = [("", "---------"), *names.distinct()]
        else:
            return super().formfield_for_dbfield(db_field, request, **kwargs)
        return forms.ChoiceField(
            choices=choices,
            required=not db_field.blank,
            initial=db_field.get_default(),
            help_text=db_field.help_text,
            widget=UnfoldAdminSelectWidget,
        )

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        *going, keeping = super().get_deleted_objects(objs, request)
        running = JobRun.objects.open().filter(job__in=objs).select_related("job")
        return *going, keeping + [
            f"{run}: wait for it, or cancel Request {run.request_id}" for run in running
        ]

    @admin.display(description="What it does")
    def does(self, job: Job) -> str:
        if not job.action:
            return "-"
        target = getattr(job, job.action)
        return format_html("{}: {}", _VERBS[job.action], target if isinstance(target, str) else link(target))

    @admin.display(description="When it runs")
    def starts(self, job: Job) -> str:
        causes = [f"{schedules.in_words(job.cron)} ({job.time_zone})"] if job.cron else []
        causes += [f"After new data of {job.after_source}"] if job.after_source else []
        causes += [f"After {job.after_job} succeeds"] if job.after_job else []
        return "; ".join(causes) or "On request"

    @admin.display(description="Next run", ordering="due_at")
    def next_run(self, job: Job) -> str:
        return badge("Paused", "warning") if job.paused else in_zone(job.due_at, job) if job.due_at else "-"

    @admin.display(description="Status")
    def state(self, job: Any) -> str:
        return status_badge("RUNNING" if job.execution_start else job.last_run.get("status", ""))

    @admin.display(description="Last run ended")
    def last_end(self, job: Job) -> str:
        return in_utc(job.last_run.get("jobsEnd", ""))

    def render_change_form(self, request: HttpRequest, context: Any, *args: Any, **kwargs: Any) -> Any:
        if shown := kwargs.get("obj"):
            # The instance of a refused form holds what was typed.
            context |= self._panels(request, self.get_queryset(request).get(pk=shown.pk))
        return super().render_change_form(request, context, *args, **kwargs)

    def _panels(self, request: HttpRequest, job: Job) -> dict[str, Any]:
        runs = list(job.runs.select_related("request").order_by("-pk")[:LATEST_RUNS])
        coming = schedules.ticks(job.cron, job.time_zone, timezone.now()) if job.due_at else iter(())
        address = reverse("api:trigger", args=[job.client.key, job.organization.key, job.key])
        overview = {
            "Status": self.state(job),
            "One more run": job.remembered_trigger and f"Triggered by {job.remembered_trigger}",
            "What it does": self.does(job),
            "When it runs": self.starts(job),
            "Next runs": line_by_line(in_zone(tick, job) for tick in islice(coming, NEXT_RUNS))
            or self.next_run(job),
            "Trigger": f"PUT {request.build_absolute_uri(address)}",
        }
        rows = [
            (
                link(run, moment(run.started_at)),
                status_badge(run.status),
                range_of(run),
                outcome_of(run),
                run.trigger,
            )
            for run in runs
        ]
        return {
            "overview": facts({name: value for name, value in overview.items() if value}),
            "runtime": runtime_facts(job),
            "runs": rows and table(["Started", "Status", "Date range", "Outcome", "Started by"], rows),
            "all_runs": f"{reverse('admin:scheduler_jobrun_changelist')}?job__id__exact={job.pk}",
        }

    @button("Run now", permission=SUBMIT)
    def run_now(self, request: HttpRequest, job: Job) -> str:
        run = trigger(job, request.user.get_username())
        return (
            f"The run has started, as {run.request}." if run else "It is running. One more run will follow."
        )

    @page("Edit runtime settings", permission="change")
    def settings(self, request: HttpRequest, job: Job) -> Any:
        form = SettingsForm(job, request.POST if request.method == "POST" else None)
        if form.is_valid():
            try:
                change_settings(job, form.changes)
            except Refused as error:
                form.add_error(None, str(error))
            else:
                self.log_change(request, job, "Changed the runtime settings")
                return "The runtime settings are saved. The next run uses them."
        return self.render(request, "edl/form.html", job, title=f"Runtime settings of {job}", form=form)


@cache
def _zones() -> list[tuple[str, str]]:
    return [(zone, zone) for zone in ("UTC", *sorted(available_timezones() - {"UTC", "localtime"}))]
