"""The parts of a Request's page that list its Lines and outputs, and say how its input was read."""

from typing import Any

from django.db.models.functions import Left
from django.forms.utils import pretty_name
from django.http import HttpRequest
from django.urls import reverse

from edl.admin.display import badge, facts, link, moment
from edl.admin.lists import count_up_to
from edl.admin.panels import Panel
from edl.data.formats import options_form
from edl.data.names import quoted
from edl.data.types import data_types
from edl.models import Request
from edl.states import Status

PER_PAGE = 25
_MESSAGE = Left("error", 500)
_SIGNS = {",": "comma", ";": "semicolon", "\t": "tab", ".": "point", "|": "bar", " ": "space"}
_ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}


def lines_panel(request: HttpRequest, row: Request) -> str:
    if not request.user.has_perm("edl.view_line"):
        return ""
    panel = Panel(request, "lines", PER_PAGE)
    start, stop = panel.start, panel.stop
    # With every column of the index named, neither query reads more than its page.
    lines = row.lines.filter(single__in=[False, True]).order_by("single", "status", "pk")
    shown = lines.annotate(message=_MESSAGE).only("request", "status", "position", "size")
    found = list(shown.filter(status=Status.ERROR)[start:stop])
    if len(found) < stop - start:
        errors = start + len(found) if found else count_up_to(lines.filter(status=Status.ERROR), start)
        others = shown.filter(status__in=[status for status in Status if status != Status.ERROR])
        found += others[max(start - errors, 0) : stop - errors]
    cells = [
        [link(line), badge(line.get_status_display()), line.position, f"{line.size:,}", line.message]
        for line in found
    ]
    headers = ["Line", "Status", f"First {row.reading.get('noun', 'item').lower()}", "Items", "Error message"]
    return panel.render("Request Lines", headers, cells, all=_list_of("line", row))


def outputs_panel(request: HttpRequest, row: Request) -> str:
    if not request.user.has_perm("edl.view_outputcontent"):
        return ""
    panel = Panel(request, "outputs", PER_PAGE)
    outputs = row.outputs.select_related("output").annotate(message=_MESSAGE).order_by("pk")
    cells = [
        [link(sent), badge(sent.get_status_display()), sent.output, moment(sent.executed_at), sent.message]
        for sent in outputs.defer("content", "reply", "error")[panel.start : panel.stop]
    ]
    headers = ["Content", "Status", "Output", "Execution date", "Error message"]
    return panel.render("Output Content", headers, cells, all=_list_of("outputcontent", row))


def _list_of(model: str, row: Request) -> str:
    return f"{reverse(f'admin:edl_{model}_changelist')}?request={row.pk}"


def reading_facts(used: dict[str, Any]) -> dict[str, str]:
    """Reading options, with the `format`, in words."""
    options, shown = options_form().base_fields, {}
    if format := used.get("format"):
        shown["Type of data"] = dict(data_types.choices()).get(format, format)
    for name, value in used.items():
        if name != "format" and value not in (None, "", [], {}):
            label = getattr(options.get(name), "label", None) or pretty_name(name)
            shown[str(label)] = _spelt(value)
    return shown


def how_it_was_read(row: Request) -> str:
    shown = reading_facts({"format": row.format} | row.format_options | row.reading.get("used", {}))
    columns: dict[str, list[str]] = {}
    for field, convention in row.reading.get("conventions", {}).items():
        for name in ("decimal_mark", "date_order"):
            if convention.get(name):
                columns.setdefault(f"{pretty_name(name)}: {_spelt(convention[name])}", []).append(field)
    if fields := row.reading.get("fields"):
        columns["Fields"] = fields
    return facts(shown | {label: quoted(names, 30) for label, names in columns.items()})


def _spelt(value: Any) -> str:
    return (_SIGNS | _ORDERS).get(str(value), str(value)[:500])
