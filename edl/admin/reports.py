"""A Request's report as HTML: why it is held, and what a dry run would do."""

from typing import Any

from django.template.loader import render_to_string
from django.utils.html import format_html

from edl.admin.display import badge, facts, link, table, value
from edl.engine.rehearsals import ACTIONS, changes_by_action, holds_of, rejects_of
from edl.models import Request
from edl.states import Stage

SHOWN_REJECTS, SHOWN_FIELDS = 50, 30
_TONES = {"create": "good", "update": "busy", "leave": "warning"}


def report_panel(row: Request) -> str:
    """Empty for a Request that no guard has stopped, and for a dry run that has not ended."""
    context: dict[str, Any] = {"row": row, "holds": holds_of(row)}
    if row.dry_run and row.stage == Stage.DONE and "changes" in row.report:
        noun = row.reading.get("noun", "Item")
        fields = sorted(row.report["fields"].items(), key=lambda entry: -entry[1])
        context |= {
            "rehearsed": True,
            "applied": (pk := row.report.get("applied_as")) and link(Request(pk=pk)),
            "fields": fields and table(["Field", "Records"], [[name, f"{n:,}"] for name, n in fields]),
            "rejects": rejects_of(row, SHOWN_REJECTS),
            "groups": [
                {
                    "badge": badge(ACTIONS[action], _TONES.get(action, "bad")),
                    "shown": len(changes),
                    "total": f"{total:,}",
                    "cut": total > len(changes),
                    "open": action in ("update", "leave") or len(changes) <= 10,
                    "table": table([noun, "Key", "Values"], map(_cells, changes)),
                }
                for action, total, changes in changes_by_action(row)
            ],
        }
    return render_to_string("edl/report.html", context) if context["holds"] or "groups" in context else ""


def changed_fields(action: str, fields: dict[str, dict[str, Any]], most: int = SHOWN_FIELDS) -> str:
    """Each field's value before and after. A record that comes or goes has only one of them."""

    def shown(before: str | None, after: str | None) -> str:
        if action == "update":
            return format_html("{} → {}", value(before, 300), value(after, 300))
        return value(before if after is None else after, 300)

    pairs = {name: shown(both["before"], both["after"]) for name, both in list(fields.items())[:most]}
    return facts(pairs | ({"…": f"{len(fields) - most:,} more"} if len(fields) > most else {}))


def _cells(change: dict[str, Any]) -> list[Any]:
    return [change["position"] or "-", change["key"], changed_fields(change["action"], change["fields"])]
