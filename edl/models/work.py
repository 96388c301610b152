"""What Requests, Lines and outputs share: a status, and a lease for the worker that has them."""

from typing import Any, TypeVar

from django.db import connection, models
from django.db.models import Q

from edl.states import Move, Status

W = TypeVar("W", bound="Work")

_NOW = {"postgresql": "statement_timestamp()", "sqlite": "strftime('%%Y-%%m-%%d %%H:%%M:%%f', 'now')"}


class WorkQuerySet(models.QuerySet[W]):
    def move(self, move: Move, **changes: Any) -> int:
        """Make the move on the rows whose status allows it, and return how many there were."""
        return self.filter(status__in=move.sources).update(status=move.destination, **changes)

    def free(self) -> Any:
        """What is due, and that no living worker has. All times are the database's."""
        table, now = self.model._meta.db_table, _NOW[connection.vendor]
        return self.extra(
            where=[f"coalesce({table}.{time} <= {now}, TRUE)" for time in ("lease_until", "due_at")]
        )


class Work(models.Model):
    status = models.CharField(max_length=10, choices=Status, default=Status.INITIAL)
    #: Rises with every claim. A worker's writes count only while its attempt is the current one.
    attempt = models.PositiveIntegerField(default=0, db_default=0, editable=False)
    lease_until = models.DateTimeField(null=True, editable=False)
    due_at = models.DateTimeField("next try", null=True, editable=False)
    woken_at = models.DateTimeField(null=True, editable=False)
    #: Leases that ran out, and pauses for an outage, since work last went forward.
    crashes = models.PositiveIntegerField(default=0, db_default=0, editable=False)
    pauses = models.PositiveIntegerField(default=0, db_default=0, editable=False)
    error = models.TextField("error message", default="", db_default="", editable=False)

    objects = WorkQuerySet.as_manager()

    class Meta:
        abstract = True
        constraints = [
            models.CheckConstraint(condition=Q(status__in=Status.values), name="%(class)s_status_known")
        ]

    def can(self, move: Move) -> bool:
        return move.allowed_from(self.status)
