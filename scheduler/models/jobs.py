"""Jobs, and their runs."""

from datetime import datetime
from typing import Any

from django.core.exceptions import ValidationError
from django.db import connection, models, transaction
from django.db.models import F, OuterRef, Q, Subquery
from django.utils import timezone

from connectors.models import Connector, Stream
from datasources.models import Source
from edl.errors import NotFound
from edl.models import Organization, Owned, Process, Request
from edl.models.keys import validate_key
from edl.states import OPEN
from scheduler.jobs import schedules
from scheduler.jobs.date_ranges import DateRange, Marks

#: A job has exactly one of these fields, which says what it runs.
ACTIONS = ("source", "connector", "process", "stream", "route", "handler")
#: Starts the `submitted_by` of what a run causes, so that the end of any other Request costs no query.
SIGNATURE = "Job "
#: Runs change these at any time. Only `Job.store` writes them, under the row's lock.
_RUNTIME = (
    *("due_at", "remembered_trigger", "remembered_manual"),
    *("previous_end", "custom_start", "custom_end", "props", "last_run"),
)
_SCHEDULE = ("cron", "time_zone", "paused")


class JobQuerySet(models.QuerySet["Job"]):
    def named(self, key: str, organization: Organization) -> "Job":
        if job := self.filter(organization=organization, key=key).first():
            return job
        raise NotFound(f'There is no job "{key}".')

    def locked(self, pk: int) -> "Job":
        if job := self.select_for_update(no_key=True).filter(pk=pk).first():
            return job
        raise NotFound("The job has been deleted.")

    def with_execution_start(self) -> "JobQuerySet":
        running = JobRun.objects.open().filter(job=OuterRef("pk"))
        return self.annotate(execution_start=Subquery(running.values("started_at")))


def _link(model: Any, help_text: str, related_name: str = "+") -> Any:
    return models.ForeignKey(
        model, models.PROTECT, null=True, blank=True, related_name=related_name, help_text=help_text
    )


class Job(Owned):
    key = models.CharField(
        "name", max_length=120, validators=[validate_key], help_text="Names the job in YAML and URLs."
    )
    name = None  # type: ignore[assignment]

    source = _link(Source, "What is new in it is imported.")
    connector = _link(Connector, "The sources that feed it are imported.")
    process = _link(Process, "The sources that feed it are imported. With none, it runs on one empty item.")
    stream = _link(Stream, "Every change until now is sent.")
    route = models.CharField(max_length=120, blank=True, help_text="Names a handler and its props.")
    handler = models.CharField(max_length=120, blank=True, help_text="The code that runs.")

    cron = models.CharField(
        max_length=200,
        blank=True,
        validators=[schedules.validate_cron],
        help_text="Minute, hour, day, month and weekday: 0 3 * * * is every day at 03:00. Empty for none.",
    )
    time_zone = models.CharField(
        max_length=64,
        default="UTC",
        validators=[schedules.validate_zone],
        help_text="Whose clocks the cron line follows. Date ranges are always in UTC.",
    )
    after_source = _link(Source, "Run whenever new data from this source has been loaded.")
    after_job = _link("self", "Run whenever this other job has succeeded.", "followers")
    paused = models.BooleanField(default=False, help_text="Only Run now and the API start a paused job.")

    due_at = models.DateTimeField("next run", null=True, editable=False)
    #: Who or what triggered it during the run that is open.
    remembered_trigger = models.CharField(max_length=200, blank=True, editable=False)
    #: Whether that trigger came from Run now or the API. Pausing the job drops any other.
    remembered_manual = models.BooleanField(default=False, editable=False)
    previous_end = models.DateTimeField(null=True, editable=False)
    custom_start = models.DateTimeField(null=True, editable=False)
    custom_end = models.DateTimeField(null=True, editable=False)
    props = models.JSONField(default=dict, blank=True, editable=False)
    #: The document's `lastRun`, which outlives the purge of the run's Request.
    last_run = models.JSONField(default=dict, blank=True, editable=False)

    objects = JobQuerySet.as_manager()

    class Meta(Owned.Meta):
        constraints = [
            *Owned.Meta.constraints,
            models.CheckConstraint(
                condition=Q(custom_start=None, custom_end=None)
                | Q(custom_start__isnull=False, custom_end__isnull=False, custom_start__lte=F("custom_end")),
                name="job_custom_range_in_order",
            ),
        ]
        indexes = [models.Index(fields=["due_at"], name="job_due")]

    def __str__(self) -> str:
        return self.key

    def save(self, *args: Any, **kwargs: Any) -> None:
        """Save the definition. What runs have written since this instance was read stays."""
        with transaction.atomic():
            stored = None if self._state.adding else Job.objects.locked(self.pk)
            for name in _RUNTIME if stored else ():
                setattr(self, name, getattr(stored, name))
            if any(getattr(stored, name, None) != getattr(self, name) for name in _SCHEDULE):
                self.due_at = self.next_tick(timezone.now())
            if self.paused and not self.remembered_manual:
                self.remembered_trigger = ""
            super().save(*args, **kwargs)
        if stored and stored.key != self.key:
            # Its later runs know the loads that they must take on by this.
            left = Request.objects.filter(organization=self.organization_id, status__in=OPEN)
            left.filter(submitted_by=stored.signature).update(submitted_by=self.signature)

    def store(self, **changes: Any) -> None:
        Job.objects.filter(pk=self.pk).update(**changes)
        vars(self).update(changes)

    def next_tick(self, after: datetime) -> datetime | None:
        if self.paused or not self.cron:
            return None
        return next(schedules.ticks(self.cron, self.time_zone, after), None)

    @property
    def action(self) -> str:
        return next((name for name in ACTIONS if getattr(self, name)), "")

    @property
    def origin(self) -> str:
        """Marks the Requests that are its runs."""
        return f"job:{self.pk}"

    @property
    def signature(self) -> str:
        return SIGNATURE + self.key

    @property
    def marks(self) -> Marks:
        start, end = self.custom_start, self.custom_end
        return Marks(self.previous_end, DateRange(start, end) if start and end else None)

    def store_marks(self, marks: Marks) -> None:
        start, end = (marks.custom.start, marks.custom.end) if marks.custom else (None, None)
        self.store(previous_end=marks.previous_end, custom_start=start, custom_end=end)

    def clean(self) -> None:
        from scheduler.jobs.actions import check_action

        super().clean()
        if self.organization_id is None:
            return
        for name in (*ACTIONS, "after_source", "after_job"):
            if getattr(getattr(self, name), "organization_id", None) not in (None, self.organization_id):
                raise ValidationError({name: "This belongs to another organization."})
        check_action(self)
        self._refuse_cycle()

    def _refuse_cycle(self) -> None:
        if self.after_job_id and connection.in_atomic_block:
            # Two edits at once could otherwise each close one half of a circle.
            Organization.objects.select_for_update(no_key=True).get(pk=self.organization_id)
        chain, earlier = {self.pk: self.key}, self.after_job_id
        while earlier and earlier not in chain:
            pk = earlier
            chain[pk], earlier = Job.objects.values_list("key", "after_job").get(pk=pk)
        if earlier:
            circle = " after ".join([*chain.values(), chain[earlier]])
            raise ValidationError({"after_job": f"These jobs would start each other for ever: {circle}."})


class JobRunQuerySet(models.QuerySet["JobRun"]):
    def open(self) -> "JobRunQuerySet":
        return self.filter(ended_at=None)


class JobRun(models.Model):
    """What a run was given, and how it ended. A Request that is retried is one more run."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="runs", db_index=False)
    request = models.ForeignKey(Request, models.CASCADE, related_name="+")
    trigger = models.CharField("started by", max_length=200)
    start = models.DateTimeField("range start")
    end = models.DateTimeField("range end")
    custom = models.BooleanField("custom date range", default=False)
    props = models.JSONField(default=dict)
    started_at = models.DateTimeField("started")
    ended_at = models.DateTimeField("ended", null=True)
    successful = models.BooleanField(default=False)
    response = models.TextField(blank=True)
    #: Set in the transaction that queues the children, of which there may be none.
    launched = models.BooleanField(default=False)
    #: For a stream, whose Requests are its own: the mark up to which it has been asked to send.
    stream_mark = models.BigIntegerField(null=True)
    children = models.ManyToManyField(Request, related_name="+")

    objects = JobRunQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["job"], condition=Q(ended_at=None), name="job_one_run_at_a_time")
        ]
        indexes = [models.Index(fields=["job", "id"], name="run_of_job")]

    def __str__(self) -> str:
        return f"Run {self.pk} of {self.job}"

    @property
    def status(self) -> str:
        return "RUNNING" if self.ended_at is None else "SUCCESSFUL" if self.successful else "FAILED"

    @property
    def context(self) -> dict[str, Any]:
        """The Context Data of its Request and its children."""
        dates = {"start": self.start.isoformat(), "end": self.end.isoformat()}
        return {"job": self.job.key, **dates, "props": self.props}
