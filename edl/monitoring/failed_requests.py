"""Requests that are held, have failed or cannot go on, as one problem for each Process and cause."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from django.db.models import Case, Count, Max, Min, OuterRef, Q, QuerySet, Subquery, Sum, TextField, When
from django.db.models.functions import Left
from django.urls import reverse
from django.utils.http import urlencode

from edl.engine import readiness
from edl.engine.failures import HELD, REJECTED
from edl.models import Line, Request
from edl.monitoring import Problem, Scope, attention
from edl.monitoring.maps import process_node
from edl.states import OPEN, UNFINISHED, Status
from edl.wording import counted

#: The causes of one Process that are told apart. The rest share one problem.
MOST_CAUSES = 5
#: With the usual back-off, this many tries in a row take five minutes.
STUCK_AFTER = 19
#: Processors whose own app reports that they are stuck.
watched_elsewhere: set[str] = set()

_OTHERS = "others"
_FAILED = Q(status=Status.ERROR)


def _requests(pks: list[int]) -> dict[int, Any]:
    rows = Request.objects.filter(pk__in=pks).select_related("process", "organization")
    shown = ("input_name", "process__key", "process__name", "organization__client")
    rejects = Line.objects.filter(request=OuterRef("pk"), single__in=[False, True], status=Status.ERROR)
    # With every column of the index named, this reads one row.
    example = Subquery(rejects.order_by("request", "single", "status", "pk").values("error")[:1])
    said = Case(When(failure=REJECTED, then=example), default="response", output_field=TextField())
    return {row.pk: row for row in rows.annotate(said=Left(said, 400)).only(*shown)}


def _groups(scope: Scope) -> list[dict[str, Any]]:
    unsettled = scope.owned(Request.objects.filter(_FAILED | ~Q(failure=""), status__in=OPEN, dry_run=False))
    found: Any = unsettled.values("organization", "process", "failure").annotate(
        number=Count("pk", filter=_FAILED),
        items=Sum("rejected"),
        first=Min("pk"),
        last=Max("pk"),
        since=Min("executed_at"),
    )
    groups = []
    causes: dict[tuple[int, int], list[dict[str, Any]]] = defaultdict(list)
    for group in sorted(found, key=lambda group: group["first"]):
        kept = [] if group["failure"] in (HELD, REJECTED) else causes[group["organization"], group["process"]]
        if len(kept) > MOST_CAUSES:
            kept[-1]["number"] += group["number"]
            kept[-1]["last"] = max(kept[-1]["last"], group["last"])
            continue
        kept.append(group | {"failure": _OTHERS} if len(kept) == MOST_CAUSES else group)
        groups.append(kept[-1])
    return groups


def _path(group: dict[str, Any]) -> str:
    if group["failure"] == REJECTED:
        return f"{reverse('admin:inbox')}?process={group['process']}"
    if group["first"] == group["last"]:
        return reverse("admin:edl_request_change", args=[group["last"]])
    query = {f"{name}__id__exact": group[name] for name in ("organization", "process")}
    query |= {"status__exact": Status.ERROR.value}
    query |= {} if group["failure"] == _OTHERS else {"failure": group["failure"]}
    return f"{reverse('admin:edl_request_changelist')}?{urlencode(query)}"


@attention("edl.view_request")
def failed(scope: Scope) -> Iterator[Problem]:
    groups = _groups(scope)
    latest = _requests([group["last"] for group in groups])
    for group in groups:
        if not (last := latest.get(group["last"])):
            continue
        requests = counted(group["number"], "Request")
        if group["failure"] == HELD:
            kind, title = "held", f"{requests} held for a decision"
        elif group["failure"] == REJECTED:
            kind, title = "rejected", f"{counted(group['items'], 'item')} rejected in {requests}"
        else:
            kind, title = "failed", f"{requests} failed"
        named = f"{last} ({last.input_name})" if last.input_name else str(last)
        yield Problem(
            kind,
            f"{group['organization']}:{group['process']}:{group['failure']}",
            group["organization"],
            f"{last.process}: {title}",
            f"{named}: {(last.said or 'Its page has the details.').removeprefix('Held: ')}",
            _path(group),
            group["since"],
            process_node(last.organization.client_id, last.process_id),
            mending=not group["number"],
        )


@attention("edl.view_request")
def stuck(scope: Scope) -> Iterator[Problem]:
    """An outage is waited out for ever, so it would never show as a failure."""
    causes: dict[int, str] = {}
    waiting: list[tuple[QuerySet, str]] = [
        (Request.objects.filter(status__in=UNFINISHED), ""),
        (readiness.unfinished_lines(), "request__"),
        (readiness.unfinished_outputs(), "request__"),
    ]
    for rows, path in waiting:
        own = scope.owned(rows, f"{path}organization").filter(
            pauses__gte=STUCK_AFTER, **{f"{path}parked": ""}
        )
        own = own.exclude(**{f"{path}process__processor__in": watched_elsewhere})
        causes |= dict(own.values_list(f"{path}id", "error"))
    first: dict[str, Request] = {}
    for _, request in sorted(_requests(list(causes)).items()):
        first.setdefault(f"{request.organization_id}:{request.process_id}", request)
    for key, request in first.items():
        yield Problem(
            "stalled",
            key,
            request.organization_id,
            f"{request.process}: {request} cannot go on",
            f"It is tried again and again: {causes[request.pk][:400]}",
            reverse("admin:edl_request_change", args=[request.pk]),
            node=process_node(request.organization.client_id, request.process_id),
        )
