"""What the home page shows, in the order of its urgency."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from django.http import HttpResponse
from django.template.loader import render_to_string
from django.urls import reverse

from edl.access import SUBMIT
from edl.admin import site_page
from edl.models import AlertChannel, Organization, Request
from edl.monitoring import Problem, Scope
from edl.monitoring.maps import map_of
from edl.monitoring.problems import problems_in
from project.dashboard.charts import PERIODS, charts_of
from project.dashboard.layout import lay_out
from project.dashboard.running import running_in

_VIEW = "edl.view_request"
_PROBLEMS_SHOWN = 8
_MILD = ("held", "late", "paused")


@dataclass(frozen=True)
class Notice:
    problem: Problem
    tone: str
    #: Its organization, for a user who has several.
    owner: str


def dashboard(request: Any) -> dict[str, Any]:
    if not request.user.has_perm(_VIEW):
        return {"has_no_role": True}
    scope = Scope.of(request.user)
    notices = list(_notices(scope, [problem for problem in problems_in(scope) if not problem.mending]))
    tones = {notice.problem.node: notice.tone for notice in reversed(notices)}
    context = {
        "notices": notices[:_PROBLEMS_SHOWN],
        "more_notices": notices[_PROBLEMS_SHOWN:],
        "map": lay_out(*map_of(scope), tones),
        "import_path": request.user.has_perm(SUBMIT) and reverse("admin:wizard"),
        "lacks_channel": request.user.has_perm("edl.add_alertchannel")
        and not scope.owned(AlertChannel.objects.filter(enabled=True)).exists(),
    }
    if not scope.owned(Request.objects.all()).exists():
        return context | {"is_new": True}
    period = PERIODS.get(request.GET.get("period", ""), PERIODS["day"])
    charts = {"charts": charts_of(scope, period), "period": period, "periods": PERIODS}
    return context | charts | running_in(scope)


def _notices(scope: Scope, problems: Sequence[Problem]) -> Iterator[Notice]:
    owners = {row.pk: row for row in scope.owned(Organization.objects.select_related("client"), "pk")}
    for problem in problems:
        owner = owners.get(problem.organization or 0) if len(owners) > 1 else None
        tone = "warning" if problem.kind in _MILD else "bad"
        yield Notice(problem, tone, f"{owner.client}, {owner}" if owner else "")


@site_page("running/", "running", permission=_VIEW)
def running(request: Any) -> HttpResponse:
    """Polled by the home page."""
    return HttpResponse(render_to_string("project/running.html", running_in(Scope.of(request.user))))
