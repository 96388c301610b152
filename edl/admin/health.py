"""The health page."""

from typing import Any

from django.http import HttpResponse
from django.utils.html import format_html_join

from edl.access import STEER
from edl.admin.display import badge, table
from edl.admin.navigation import Menu, Section, show_page, site_page
from edl.monitoring import Scope
from edl.monitoring.health import examine
from edl.wording import counted


def _with_code(text: str) -> str:
    parts = enumerate(text.split("`"))
    return format_html_join("", "<{0}>{1}</{0}>", (("code" if n % 2 else "span", part) for n, part in parts))


@site_page(
    "health/",
    "health",
    permission="edl.view_request",
    menu=Menu(Section.OVERVIEW, "monitor_heart", 80, "Health"),
)
def health(request: Any) -> HttpResponse:
    may_call = request.user.has_perm(STEER)
    called = may_call and request.method == "POST"
    findings = sorted(examine(Scope.of(request.user), remote=called), key=lambda found: found.ok)
    faults = sum(not found.ok for found in findings)
    rows = [
        (
            badge("OK", "good") if f.ok else badge("Fault", "bad"),
            f.subject,
            *map(_with_code, (f.message, f.advice)),
        )
        for f in findings
    ]
    context = {
        "title": "Health",
        "verdict": f"{counted(faults, 'check')} failed." if faults else "Every check passed.",
        "body": table(["Status", "Check", "Finding", "What to do" if faults else ""], rows),
        "may_call": may_call,
        "called": called,
    }
    return show_page(request, "edl/health.html", **context)
