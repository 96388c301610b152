"""The Source window."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Prefetch, QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.formats import date_format
from django.utils.timezone import localtime

from datasources.admin.imports import outcome_of, status_of, with_requests
from datasources.models import Import, PushBuffer, Source, Upload
from datasources.models.sources import EXPECTATION
from datasources.sources.importing import start_import
from datasources.sources.lateness import late_since, with_arrival
from datasources.sources.previews import preview_source
from datasources.sources.types import source_types
from datasources.sources.upload import store_upload
from edl.access import SUBMIT
from edl.admin import (
    DropWidget,
    Menu,
    OptionSet,
    OptionsMixin,
    OwnedAdmin,
    Section,
    StyledForm,
    badge,
    button,
    facts,
    page,
    table,
)
from edl.admin.processes import READING
from edl.admin.widgets import show_when
from edl.data.edits import shown_text

LATEST_IMPORTS = 5
_PREVIEW_FIELDS, _PREVIEW_CHARACTERS = 100, 200


class UploadForm(StyledForm):
    file = forms.FileField(widget=DropWidget)
    import_now = forms.BooleanField(
        required=False, initial=True, help_text="Switch this off to look at a preview first."
    )


@admin.register(Source)
class SourceAdmin(OptionsMixin, OwnedAdmin):
    menu = Menu(Section.INBOUND, "input", 10)
    change_form_template = "datasources/source.html"
    list_display = ("key", "name", "kind", "process", "last_import", "last_status", "organization")
    option_sets = (OptionSet("options", "type", source_types), READING)
    fieldsets = (
        (None, {"fields": ("organization", "key", "name", "process")}),
        ("Where the data comes from", {"fields": ("type", "storage", "options")}),
        ("When the feed is late", {"fields": EXPECTATION}),
        ("Format", {"fields": ("format",)}),
        (
            "Character set and other reading options",
            {"fields": ("format_options",), "classes": ("collapse",)},
        ),
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        latest = with_requests(Import.objects.order_by("-pk"))[:1]
        sources = with_arrival(super().get_queryset(request).select_related("process"))
        return sources.prefetch_related(Prefetch("imports", latest, to_attr="latest"))

    def choices_for(self, db_field: Any, request: HttpRequest) -> QuerySet:
        rows = super().choices_for(db_field, request)
        return rows.filter(has_input=True) if db_field.name == "process" else rows

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        base: Any = super().get_form(request, obj, change, **kwargs)

        class Form(base):
            def __init__(self, *args: Any, **kwargs: Any) -> None:
                super().__init__(*args, **kwargs)
                if "storage" in self.fields:
                    show_when(self.fields["storage"], "storage", "type", "remote")

            def clean(self) -> Any:
                # The field is hidden for other types, so nobody could empty it.
                if (type := self.cleaned_data.get("type")) and not source_types[type].needs_storage:
                    self.cleaned_data["storage"] = None
                return super().clean()

        return Form

    @admin.display(description="Type", ordering="type")
    def kind(self, source: Source) -> str:
        return dict(source_types.choices()).get(source.type, source.type)

    @admin.display(description="Last import")
    def last_import(self, source: Any) -> str:
        return _moment(source.latest[0].started_at) if source.latest else "-"

    @admin.display(description="Status")
    def last_status(self, source: Any) -> str:
        if late_since(source):
            return badge("Late", "warning")
        return status_of(source.latest[0]) if source.latest else "-"

    def render_change_form(self, request: HttpRequest, context: Any, *args: Any, **kwargs: Any) -> Any:
        if source := kwargs.get("obj"):
            context |= _imports(source) | _held(source, request)
        return super().render_change_form(request, context, *args, **kwargs)

    @button("Import", permission=SUBMIT)
    def import_now(self, request: HttpRequest, source: Source) -> str:
        run = start_import(source, force=True, submitted_by=request.user.get_username())
        return run.note or "The import has started."

    @page("Upload a file", permission=SUBMIT, when=lambda source: source.type == "upload")
    def upload(self, request: HttpRequest, source: Source) -> Any:
        form = UploadForm(request.POST, request.FILES) if request.method == "POST" else UploadForm()
        if not form.is_valid():
            title = f"Upload a file to {source}"
            return self.render(
                request, "edl/form.html", source, title=title, form=form, submit_label="Upload"
            )
        upload = store_upload(source, form.cleaned_data["file"])
        self.log_change(request, source, f"Uploaded {upload.name}")
        if form.cleaned_data["import_now"]:
            start_import(source, submitted_by=request.user.get_username())
            return f'"{upload.name}" is being imported.'
        return f'"{upload.name}" is stored. Preview or import it.'

    @page("Preview", permission=SUBMIT)
    def preview(self, request: HttpRequest, source: Source) -> Any:
        found = preview_source(source)
        batch, fields = found.items, found.items.fields[:_PREVIEW_FIELDS]
        headers = [found.reading.noun, *fields]
        columns = [
            batch.positions,
            *([text and shown_text(text)[:_PREVIEW_CHARACTERS] for text in batch.text(f)] for f in fields),
        ]
        if batch.problems.is_not_null().any():
            headers.insert(1, "Problem")
            columns.insert(1, batch.problems)
        used = {name.replace("_", " ").capitalize(): value for name, value in found.reading.used.items()}
        return self.render(
            request,
            "datasources/source_preview.html",
            source,
            title=f"Preview of {source}",
            reading=facts({"Input": found.name, **{name: _shown(value) for name, value in used.items()}}),
            items=table(headers, zip(*columns, strict=True)) if len(batch) else "",
            hidden_fields=len(batch.fields) - len(fields),
            toolbar=[entry for entry in self.toolbar(request, source) if entry[0].post],
        )


def _imports(source: Source) -> dict[str, Any]:
    runs = list(with_requests(source.imports.order_by("-pk"))[:LATEST_IMPORTS])
    rows = [(_moment(run.started_at), status_of(run), outcome_of(run), run.submitted_by) for run in runs]
    return {
        "imports": table(["Date", "Status", "Outcome", "By"], rows) if rows else "",
        "all_imports": f"{reverse('admin:datasources_import_changelist')}?source__id__exact={source.pk}",
    }


def _held(source: Source, request: HttpRequest) -> dict[str, Any]:
    if source.type == "push":
        return {
            "buffer": PushBuffer.objects.filter(source=source).first() or PushBuffer(),
            "push_url": request.build_absolute_uri(reverse("api:push", args=[source.key])),
        }
    return {"upload": Upload.objects.filter(source=source).first()} if source.type == "upload" else {}


def _moment(moment: Any) -> str:
    return date_format(localtime(moment), "DATETIME_FORMAT")


def _shown(value: Any) -> Any:
    return "tab" if value == "\t" else value
