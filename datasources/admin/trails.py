"""A record's page with its trail, editing it by hand, and finding a key anywhere."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.loader import render_to_string
from django.utils.html import format_html

from datasources.admin.records import query, record_link, record_url
from datasources.models import Dataset, Field
from datasources.safety.editing import edit_or_refuse, typed_in
from datasources.trail.finding import find_key
from datasources.trail.trails import LABELS, UNCERTAIN, trail_of, whence
from edl.access import STEER, organizations_of
from edl.admin import (
    ConfinedAdmin,
    Menu,
    Panel,
    Section,
    StyledForm,
    badge,
    link,
    moment,
    page,
    show_page,
    site_page,
    table,
)
from edl.admin.display import shortened, value
from edl.admin.lists import as_number
from edl.admin.reports import changed_fields
from edl.errors import LoadbayError, NotFound
from edl.models import Line, OutputContent, Request
from edl.states import Stage

CHANGES_PER_PAGE = 25
_TONES = {"create": "good", "update": "busy", "delete": "bad", "remove": "bad", "outside": "warning"}


class EditForm(StyledForm):
    value = forms.CharField(
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 2}),
        help_text="Leave it empty to clear the field. Write numbers as 1234.5 and dates as 2026-12-31.",
    )
    locked = forms.BooleanField(required=False, help_text="Feeds leave this field of this record alone.")


class TrailPages(ConfinedAdmin):
    @page()
    def record(self, request: HttpRequest, dataset: Dataset) -> HttpResponse:
        panel = Panel(request, "history", CHANGES_PER_PAGE)
        trail = trail_of(dataset, request.GET.get("key", ""), skip=panel.start, limit=CHANGES_PER_PAGE + 1)
        key, changes = trail["key"], trail["changes"]
        history = panel.render("History", ["When", "What", "By", "Values"], list(map(_change_cells, changes)))
        gone = "This record has been deleted." if changes else "This record has never been loaded."
        return self.render(
            request,
            "datasources/record.html",
            dataset,
            title=f"Record {shortened(key, 100)}",
            body=self._values(request, dataset, trail) if trail["record"] else gone,
            panels=[_errors(trail), history, _deliveries(trail, "Deliveries")],
        )

    def _values(self, request: HttpRequest, dataset: Dataset, trail: dict[str, Any]) -> str:
        may_edit, address = self.permits(request, STEER, dataset), self.url("edit_record", dataset.pk)
        rows = [
            [
                field.name,
                field.type,
                value(trail["record"].get(field.name)),
                badge("Locked", "warning") if field.name in trail["locked"] else "",
                link(address + query(key=trail["key"], field=field.pk), "Edit")
                if may_edit and field.name not in dataset.key_fields
                else "",
            ]
            for field in dataset.fields.all()
        ]
        return table(["Field", "Type", "Value", "", ""], rows)

    @page(permission=STEER)
    def edit_record(self, request: HttpRequest, dataset: Dataset) -> HttpResponse:
        trail = trail_of(dataset, request.GET.get("key", ""), limit=1)
        field = dataset.fields.filter(pk=as_number(request.GET.get("field", ""))).first()
        if field is None or trail["record"] is None:
            raise NotFound("That field or record is no longer there.")
        initial = {"value": trail["record"][field.name], "locked": field.name in trail["locked"]}
        form = EditForm(request.POST if request.method == "POST" else None, initial=initial)
        if form.is_valid():
            try:
                edit = _save(form, field, trail["key"], request.user.get_username())
            except LoadbayError as error:
                form.add_error("value", str(error))
            else:
                done = (
                    "Saved as {}." if edit.stage == Stage.DONE else "{} will save it, after a running load."
                )
                messages.success(request, format_html(done, link(edit)))
                return HttpResponseRedirect(record_url(dataset, trail["key"]))
        title = f"{field.name} ({field.type}) of record {shortened(trail['key'], 100)}"
        return self.render(request, "edl/form.html", dataset, title=title, form=form)


def _save(form: EditForm, field: Field, key: str, by: str) -> Request:
    # A browser sends every line break as CR LF.
    text, shown = (
        (each or "").replace("\r\n", "\n") for each in (form.cleaned_data["value"], form.initial["value"])
    )
    changes = typed_in(field.dataset, {} if text == shown else {field.name: text})
    lock = {"lock" if form.cleaned_data["locked"] else "unlock": [field.name]}
    return edit_or_refuse(field.dataset, key, changes, by=by, **lock)


@site_page(
    "find/",
    "find",
    permission="datasources.view_dataset",
    menu=Menu(Section.OVERVIEW, "search", 20, "Find a key"),
)
def find(request: Any) -> HttpResponse:
    text = request.GET.get("q", "").strip()
    context: dict[str, Any] = {"title": "Find a key", "text": text}
    if text:
        found = find_key(list(organizations_of(request.user).values_list("pk", flat=True)), text)
        records = [
            [
                each["dataset"],
                record_link(Dataset(pk=each["dataset_id"]), each["key"]),
                badge("Deleted", "bad") if each["deleted"] else "",
            ]
            for each in found["records"]
        ]
        panels = [_panel("Records", ["Dataset", "Key", ""], records), _errors(found)]
        context["panels"] = list(filter(None, [*panels, _deliveries(found, "Last deliveries")]))
    return show_page(request, "datasources/find.html", **context)


def _panel(title: str, headers: list[str], rows: list[list[Any]]) -> str:
    context = {"title": title, "name": title.split()[-1].lower(), "body": table(headers, rows)}
    return render_to_string("edl/panel.html", context) if rows else ""


def _change_cells(change: dict[str, Any]) -> list[Any]:
    by = link(Request(pk=change["request"])) if change["origin"] else ""
    fields = ", ".join(change["locks"]) or changed_fields(
        change["action"], change["fields"], most=len(change["fields"])
    )
    return [
        moment(change["at"]),
        badge(LABELS[change["action"]], _TONES.get(change["action"], "plain")),
        format_html("{}<p>{}</p>", by, whence(change)),
        fields if change["certain"] else format_html('{}<p class="lb-note">{}</p>', fields, UNCERTAIN),
    ]


def _errors(found: dict[str, Any]) -> str:
    rows = [
        [link(Request(pk=each["request"])), each["input_name"], link(Line(pk=each["line"]), each["message"])]
        for each in found["errors"]
    ]
    return _panel("Open errors", ["Request", "Input", "Error message"], rows)


def _deliveries(found: dict[str, Any], title: str) -> str:
    rows = [
        [
            moment(sent["at"]),
            sent["stream"],
            link(OutputContent(pk=sent["output"]) if sent["output"] else Request(pk=sent["request"]), what),
            badge(sent["answer"], {"Delivered": "good", "Refused": "bad"}.get(sent["answer"], "warning")),
            value(sent["reply"], 300),
        ]
        for sent in found["deliveries"]
        for what in ["Deletion" if sent["deleted"] else "Record"]
    ]
    return _panel(title, ["When", "Stream", "Sent", "Answer", "Reply"], rows)
