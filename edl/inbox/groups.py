"""Open errors, grouped by cause. Callers confine `Cause` rows to what their user may see."""

import re
from collections import Counter
from dataclasses import dataclass

from django.db.models import Count, Max, QuerySet, Sum

from edl.models import Cause, Line, OutputContent, Request
from edl.states import Status
from edl.wording import counted

VALUES_SAMPLED, _REQUESTS_SAMPLED = 1_000, 500
_NOUNS: dict[str, str] = {"item": "item", "line": "item", "output": "output"}
#: The kinds that are about a Request as a whole, and so have no Lines or outputs.
WHOLE = (Cause.Kind.REQUEST, Cause.Kind.HELD)


@dataclass(frozen=True)
class Group:
    #: That of the latest Request, which stands for all.
    cause: Cause
    size: int
    requests: int

    @property
    def title(self) -> str:
        """Such as "price is not a number". A first word in lower case follows on from a value."""
        field, text = self.cause.field, self.cause.text.removesuffix(".")
        if self.size == 1 and self.cause.kind != Cause.Kind.ITEM:
            return self.cause.example
        return f"{field}{' ' if re.match('[a-z]+( |$)', text) else ': '}{text}" if field else text

    @property
    def extent(self) -> str:
        noun, requests = _NOUNS.get(self.cause.kind), counted(self.requests, "Request")
        return f"{counted(self.size, noun)}, {requests}" if noun else requests


def groups_of(causes: QuerySet[Cause], start: int = 0, stop: int = 50) -> list[Group]:
    """The largest first, in two queries."""
    sums = causes.values_list("digest").annotate(total=Sum("size"), requests=Count("*"), last=Max("pk"))
    found = list(sums.order_by("-total", "digest")[start:stop])
    latest = Cause.objects.select_related("request__process").defer(
        *(f"request__{name}" for name in ("response", "error", "context", "pinned", "reading", "report"))
    )
    known = latest.in_bulk([last for *_, last in found])
    return [Group(known[last], size, requests) for _, size, requests, last in found if last in known]


def errors_of(cause: Cause) -> QuerySet:
    """The Lines, or else the outputs, that one Request has in Error for this cause."""
    model = OutputContent if cause.kind == Cause.Kind.OUTPUT else Line
    return model.objects.filter(digest=cause.digest, request=cause.request_id, status=Status.ERROR)


def lines_of(causes: QuerySet[Cause], most: int, after: tuple[int, int] = (0, 0)) -> QuerySet[Line]:
    """The first Lines of one group, by Request and id, that come after this Request and Line."""
    first = causes.filter(request__gte=after[0]).order_by("request").values_list("digest", "request", "size")
    digest, requests, enough = 0, [], 0
    for digest, request, size in first[: most + 1]:  # noqa: B007
        requests.append(request)
        if (enough := enough + size * (request != after[0])) >= most:
            break
    lines = Line.objects.filter(digest=digest, request__in=requests)
    if after[0]:
        # Asked apart, each part starts at its place in the index.
        parts = lines.filter(request=after[0], pk__gt=after[1]), lines.filter(request__gt=after[0])
        pks = [
            pk for part in parts for pk in part.order_by("request", "pk").values_list("pk", flat=True)[:most]
        ]
        lines = Line.objects.filter(pk__in=pks)
    return lines.order_by("request", "pk")[:most]


def processes_of(causes: QuerySet[Cause], most: int) -> list[tuple[int, str]]:
    """The id and key of the Processes that are most frequent among a group's latest Requests."""
    latest = list(causes.order_by("-request").values_list("request", flat=True)[:_REQUESTS_SAMPLED])
    found = Counter(Request.objects.filter(pk__in=latest).values_list("process", "process__key"))
    return [process for process, _ in found.most_common(most)]


def common_values(causes: QuerySet[Cause], most: int = 8) -> list[tuple[str, int]]:
    """The values at fault that are most frequent among the first items of a group."""
    return Counter(lines_of(causes, VALUES_SAMPLED).values_list("value", flat=True)).most_common(most)
