"""A Request is one run of a Process. A Target is the queue in which Requests take turns."""

import operator
from datetime import datetime
from functools import cached_property, reduce
from typing import Any

from django.db import connection, models
from django.db.models import F, Q
from django.utils import timezone

from edl.models.processes import Process
from edl.models.tenants import Client, Organization
from edl.models.work import Work
from edl.states import IN_QUEUE, Stage

#: What can become of an item. Whatever was read and is none of these is pending.
FATES = ("created", "updated", "unchanged", "deleted", "processed", "skipped", "rejected")
SETTLED = reduce(operator.add, map(F, FATES))


class Target(models.Model):
    client = models.ForeignKey(Client, models.CASCADE, related_name="+")
    name = models.CharField(max_length=300)
    #: Turns are handed out under this row's lock, so their order is the order of their commits.
    last_turn = models.BigIntegerField(default=0)
    #: The latest arrival whose Lines are gone. What is older can no longer learn what it supplied.
    purged_through = models.BigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["client", "name"], name="target_unique")]

    def __str__(self) -> str:
        return self.name


def _count() -> models.PositiveBigIntegerField:
    return models.PositiveBigIntegerField(default=0, editable=False)


class Request(Work):
    organization = models.ForeignKey(Organization, models.PROTECT, related_name="+")
    process = models.ForeignKey(Process, models.PROTECT, related_name="requests")
    stage = models.CharField(max_length=10, choices=Stage, default=Stage.READ)
    requested_at = models.DateTimeField("request date", default=timezone.now)
    started_at = models.DateTimeField("start date", null=True)
    executed_at = models.DateTimeField("execution date", null=True)
    #: Set when retention first removes any of its history. It can no longer be undone.
    history_purged_at = models.DateTimeField("history purged", null=True, editable=False)
    submitted_by = models.CharField(max_length=200, blank=True)
    #: What it came from, such as "source:12". Empty for a direct submission.
    origin = models.CharField(max_length=100, blank=True)
    idempotency_key = models.CharField(max_length=255, blank=True)
    context = models.JSONField("context data", default=dict, blank=True)
    #: What the processor fixed at submission, such as a revision.
    pinned = models.JSONField(default=dict, blank=True)
    response = models.TextField(blank=True)
    dry_run = models.BooleanField(default=False, help_text="It shows what would happen, and changes nothing.")
    held = models.BooleanField(default=False, help_text="A guard stopped it before anything was applied.")
    #: The same for Requests that failed in the same way. It stays while a retry runs.
    failure = models.CharField(max_length=16, default="", db_default="", editable=False)
    released_by = models.CharField(max_length=200, blank=True)
    #: `holds`, each with its guard, reason and evidence. For a dry run also `fields` and `changes`.
    report = models.JSONField(default=dict, blank=True)

    input_name = models.CharField(max_length=255, blank=True)
    input_type = models.CharField("content type", max_length=255, blank=True)
    input_size = models.PositiveBigIntegerField(default=0)
    #: Kept only with an idempotency key, to tell a repeat from another input under the same key.
    input_digest = models.CharField(max_length=64, blank=True)
    storage_location = models.CharField(max_length=120, blank=True)
    #: The storage location's name for the input. Empty when none is stored.
    input_reference = models.CharField(max_length=500, blank=True)
    format = models.CharField("type of data", max_length=120, blank=True)
    format_options = models.JSONField(default=dict, blank=True)
    #: What its supplier had shown when this Request was read. See `edl.suppliers`.
    remembered = models.JSONField(default=dict, blank=True)
    #: What reading found out, as `edl.data.findings.Findings`. Empty until the input is read whole.
    reading = models.JSONField(default=dict, blank=True)
    read_share = models.FloatField(default=0)

    target = models.ForeignKey(Target, models.PROTECT, null=True, related_name="requests", db_index=False)
    #: Its first turn, which says which of two items is the newer. A retry gets a later `turn`.
    arrival = models.BigIntegerField(default=0)
    turn = models.BigIntegerField(default=0)
    #: Why it has given up its turn until it is resumed. Empty for a Request that is not parked.
    parked = models.TextField(blank=True)

    read = _count()
    created = _count()
    updated = _count()
    unchanged = _count()
    deleted = _count()
    processed = _count()
    skipped = _count()
    rejected = _count()
    #: Records that a full feed lacked. They were never read, so they stand outside the sum.
    removed = _count()

    #: Its processor while validations look at it, just before its turn begins.
    starting: Any = None

    class Meta(Work.Meta):
        verbose_name = "EDL Request"
        constraints = [
            *Work.Meta.constraints,
            models.CheckConstraint(condition=Q(read__gte=SETTLED), name="request_counts_add_up"),
            models.UniqueConstraint(
                fields=["organization", "process", "idempotency_key"],
                condition=~Q(idempotency_key=""),
                name="request_idempotency_key_unique",
            ),
        ]
        indexes = [
            models.Index(fields=["stage", "id"], name="request_stage"),
            models.Index(fields=["status", "id"], name="request_status"),
            models.Index(fields=["requested_at"], name="request_date"),
            models.Index(fields=["origin", "id"], name="request_origin"),
            models.Index(fields=["input_reference"], name="request_input"),
            models.Index(fields=["target", "arrival"], name="request_arrival"),
            models.Index(fields=["target", "stage", "turn"], name="request_queue"),
        ]

    def __str__(self) -> str:
        return f"Request {self.pk}"

    @cached_property
    def found(self) -> dict[str, Any]:
        """What its processors have looked up. A small Request goes through all its steps as one instance."""
        return {}

    @property
    def pending(self) -> int:
        return self.read - sum(getattr(self, fate) for fate in FATES)

    @property
    def came_back(self) -> bool:
        """Whether it has had to queue again, so that newer Requests may have been applied before it."""
        return self.turn != self.arrival

    @property
    def this_turn(self) -> tuple[int, datetime, int]:
        """A key for what holds during one turn. The date is in it since a restored database reuses ids."""
        return self.pk, self.requested_at, self.turn

    @property
    def share_done(self) -> float:
        """Of the reading, and after that of the items."""
        return self.read_share if self.stage == Stage.READ else 1 - self.pending / max(self.read, 1)

    @property
    def counts(self) -> dict[str, int]:
        return {name: getattr(self, name) for name in ("read", *FATES, "pending")}

    def places(self) -> "list[Request | Seat]":
        """What holds its target, arrival and turn in each of its queues."""
        return [self, *self.seats.all()] if self.target_id else []

    def ahead(self) -> int | None:
        """The id of one of the Requests that this one waits for, if there are any."""
        if self.target_id is None:
            return None
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT {one_ahead('r')} FROM edl_request r WHERE r.id = %s", [self.pk])
            return (cursor.fetchone() or [None])[0]


class Seat(models.Model):
    """A Request's place in the queue of a further target. Its numbers are that target's."""

    request = models.ForeignKey(Request, models.CASCADE, related_name="seats", db_index=False)
    target = models.ForeignKey(Target, models.PROTECT, related_name="seats", db_index=False)
    arrival = models.BigIntegerField()
    #: Emptied when the Request ends, so that those who wait need not look through the past.
    turn = models.BigIntegerField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["request", "target"], name="seat_unique")]
        indexes = [models.Index(fields=["target", "turn"], name="seat_queue")]

    def __str__(self) -> str:
        return f"Turn {self.turn} of Request {self.request_id}"


def in_queue() -> "models.QuerySet[Request]":
    return Request.objects.filter(stage__in=IN_QUEUE, parked="")


def one_ahead(request: str) -> str:
    """SQL for the id of any Request that the one with this alias waits for, in any of its queues, or null."""
    stages = [f"'{stage}'" for stage in IN_QUEUE]
    each_stage = f"(VALUES ({'), ('.join(stages)})) v"

    def before(place: str) -> str:
        # Stage by stage, and in the index's order. Otherwise PostgreSQL reads past every ended Request.
        own = (
            f"SELECT o.id FROM edl_request o WHERE o.target_id = {place}.target_id AND o.stage = v.column1"
            f" AND o.turn < {place}.turn AND o.parked = '' ORDER BY o.turn LIMIT 1"
        )
        seated = (
            "SELECT o.id FROM edl_seat s CROSS JOIN edl_request o WHERE o.id = s.request_id"
            f" AND s.target_id = {place}.target_id AND s.turn < {place}.turn"
            f" AND o.stage IN ({', '.join(stages)}) AND o.parked = '' ORDER BY s.turn LIMIT 1"
        )
        return f"(SELECT min(({own})) FROM {each_stage}), ({seated})"

    further = f"SELECT min(coalesce({before('m')})) FROM edl_seat m WHERE m.request_id = {request}.id"
    return f"coalesce({before(request)}, ({further}))"
