"""The diagram of a connector's pipes, and a run's part of its Request's page."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from django.http import HttpRequest
from django.template.loader import render_to_string
from django.utils.html import format_html

from connectors.models import Connector, Revision
from connectors.running import PINNED
from connectors.running.plans import labels
from connectors.runs import run_document
from edl.admin import badge, link, moment, table
from edl.admin.requests import RequestAdmin
from edl.models import Request

Pipes = Sequence[Mapping[str, Any]]
_TONES = {"ERROR": "bad", "WARNING": "warning"}


def diagram(stored: Pipes, counted: Pipes = ()) -> str:
    """A row of boxes for each line. `counted` are a run's pipes, which are matched by label."""
    lines: dict[str, dict[str, Any]] = {"": {"boxes": []}}
    for box, pipe in zip(_boxes(stored, counted), stored, strict=True):
        lines.setdefault(pipe.get("branch", ""), {"boxes": []})["boxes"].append(box)
        for branch in sorted(pipe.get("options", {}).get("branches", ()) if pipe["name"] == "Split" else ()):
            lines[branch] = {
                "split": box["label"],
                "condition": pipe["options"]["branches"][branch],
                "boxes": [],
            }
    return render_to_string("connectors/diagram.html", {"lines": list(lines.items())})


def _boxes(stored: Pipes, counted: Pipes) -> list[dict[str, Any]]:
    found, boxes = {(pipe["label"], pipe["name"]): pipe for pipe in counted}, []
    for label, pipe in zip(labels(stored), stored, strict=True):
        counts, options = found.get((label, pipe["name"]), {}), pipe.get("options", {})
        # None of these is a secret in a pipe that Loadbay brings, and a stored secret is never text.
        about = (options.get(name) for name in ("dataset", "table", "condition", "field", "name", "type"))
        boxes.append(
            {
                "label": label,
                "name": "" if label.startswith(pipe["name"]) else pipe["name"],
                "about": next((text for text in about if text and isinstance(text, str)), ""),
                "counts": counts,
                "inner": _boxes(pipe.get("pipes", ()), counts.get("pipes", ())),
            }
        )
    return boxes


def run_panel(request: HttpRequest, row: Request) -> str:
    if PINNED not in row.pinned or not request.user.has_perm("connectors.view_connector"):
        return ""
    run, connector = run_document(row), Connector.objects.filter(process=row.process_id).first()
    revision = Revision.objects.get(process=row.process_id, number=run["revision"])
    log = [
        (
            moment(datetime.fromisoformat(e["time"])),
            badge(e["level"].title(), _TONES.get(e["level"], "")),
            e["message"],
        )
        for e in run["log"]
    ]
    return format_html(
        '<section id="run"><h2 class="lb-heading">Pipes of {}, revision {}</h2>{}'
        '<h2 class="lb-heading">Log</h2><div class="lb-log">{}</div></section>',
        link(connector) if connector else row.process.key,
        revision.number,
        diagram(revision.descriptor["pipes"], run["pipes"]),
        table(["Time", "Level", "Message"], log),
    )


RequestAdmin.panels.insert(0, run_panel)
