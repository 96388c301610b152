"""The list of runs, and a run with the Requests that it caused."""

from django.contrib import admin

from edl.admin import Menu, RequestPartAdmin, Section, badge, facts, link, moment, table
from scheduler.admin.job_display import outcome_of, props_list, range_of, status_badge
from scheduler.jobs.children import children_of
from scheduler.models import JobRun


@admin.register(JobRun)
class JobRunAdmin(RequestPartAdmin):
    menu = Menu(Section.SCHEDULES, "history", 11)
    list_display = ("started_at", "job", "state", "date_range", "outcome", "trigger")
    list_filter = ("job",)
    list_select_related = ("job", "request")
    search_fields = ("job__key",)
    fields = readonly_fields = ("summary", "caused")

    @admin.display(description="Status")
    def state(self, run: JobRun) -> str:
        return status_badge(run.status)

    def date_range(self, run: JobRun) -> str:
        return range_of(run)

    def outcome(self, run: JobRun) -> str:
        return outcome_of(run)

    @admin.display(description="Run")
    def summary(self, run: JobRun) -> str:
        return facts(
            {
                "Job": link(run.job),
                "Status": status_badge(run.status),
                "Outcome": outcome_of(run),
                "Request": link(run.request),
                "Started by": run.trigger,
                "Started": moment(run.started_at),
                "Ended": moment(run.ended_at),
                "Date range": range_of(run),
                "Props": props_list(run.props),
            }
        )

    @admin.display(description="Requests that it caused")
    def caused(self, run: JobRun) -> str:
        rows = [
            (link(child), badge(child.get_status_display()), child.process, child.response[:300])
            for child in children_of(run)[:200]
        ]
        return table(["Request", "Status", "Process", "Response"], rows) if rows else "None"
