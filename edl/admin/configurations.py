"""The EDL Configuration window with its outputs, and the list of Output Types."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.template.response import TemplateResponse

from edl.access import clients_of
from edl.admin.actions import page
from edl.admin.base import ConfinedAdmin, ConfinedInline
from edl.admin.display import badge, table
from edl.admin.navigation import Menu, Section, show_page, site_page
from edl.admin.option_sets import OptionSet, OptionsMixin
from edl.admin.processes import PROCESSOR, may_set_options
from edl.admin.widgets import StyledForm
from edl.errors import Refused
from edl.models import Configuration, ConfigurationOutput
from edl.outputs.types import REQUIRABLE, output_types
from edl.processor import processors


class OutputInline(OptionsMixin, ConfinedInline):
    model = ConfigurationOutput
    fields = ("sequence", "type", "options")
    option_sets = (OptionSet("options", "type", output_types),)


class ConfigurationForm(forms.ModelForm):
    def clean(self) -> Any:
        client, process = self.cleaned_data.get("client"), self.cleaned_data.get("process")
        if client and process and process.client_id not in (None, client.pk):
            self.add_error("process", "This Process was generated for another client.")
        return super().clean()


class ClientOptionsForm(StyledForm):
    """Shows the options as they apply to the client, and keeps those that differ from the Process's."""

    def __init__(self, data: Any, configuration: Configuration, trusted: bool) -> None:
        self.configuration, self.trusted, self.key = configuration, trusted, configuration.process.processor
        self.applied = configuration.process.options | configuration.options
        super().__init__(data, initial=PROCESSOR.initial(self.key, self.applied))
        self.fields.update(PROCESSOR.inputs(self.key, switched=False))

    def clean(self) -> None:
        wanted = PROCESSOR.collect(self, self.key, self.applied, self.trusted)
        if self.errors:
            return
        shared = self.configuration.process.options
        own = {name: wanted.get(name) for name in {*wanted, *shared} if wanted.get(name) != shared.get(name)}
        try:
            processors[self.key].check_configuration(shared | own, self.configuration.client)
        except Refused as error:
            raise forms.ValidationError(str(error)) from None
        self.configuration.options = own


@admin.register(Configuration)
class ConfigurationAdmin(ConfinedAdmin):
    menu = Menu(Section.SETUP, "tune", 20)
    list_display = ("process", "client", "output_types")
    list_filter = ("client",)
    search_fields = ("process__key", "process__name")
    ordering = ("process__key", "pk")
    inlines = (OutputInline,)
    form = ConfigurationForm
    help_texts = {
        "own_options": "The processor's settings that differ for this client.",
        "outputs_run": "Outputs run only if the Process has Has Output on.",
    }

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return super().get_queryset(request).select_related("process", "client").prefetch_related("outputs")

    def get_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return self.get_readonly_fields(request, obj) or ("client", "process")

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return ("client", "process", "own_options", "outputs_run") if obj else ()

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_view_permission(request, obj) and _has_a_whole_client(request.user)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_change_permission(request, obj) and _has_a_whole_client(request.user)

    def has_add_permission(self, request: Any) -> bool:
        """A Configuration is the client's leave to use a Process, so the client cannot give it."""
        return request.user.is_superuser

    def has_delete_permission(self, request: Any, obj: Any = None) -> bool:
        return request.user.is_superuser and not (obj and obj.process.client_id)

    def permits(self, request: HttpRequest, permission: str, row: Any = None) -> bool:
        if permission == "options":
            return self.has_change_permission(request, row) and may_set_options(request.user, row.process)
        return super().permits(request, permission, row)

    @admin.display(description="Outputs")
    def output_types(self, row: Configuration) -> str:
        labels = dict(output_types.choices())
        return ", ".join(labels.get(output.type, output.type) for output in row.outputs.all()) or "-"

    @admin.display(description="Options")
    def own_options(self, row: Configuration) -> str:
        return PROCESSOR.summary(row.process.processor, row.options)

    @admin.display(description="Outputs")
    def outputs_run(self, row: Configuration) -> str:
        return badge("Run", "good") if row.process.has_output else badge("Do not run", "warning")

    @page("Change options", permission="options", when=lambda row: PROCESSOR.inputs(row.process.processor))
    def options(self, request: Any, row: Configuration) -> Any:
        form = ClientOptionsForm(request.POST or None, row, request.user.is_superuser)
        if not form.is_valid():
            return self.render(request, "edl/form.html", row, title="Options for this client", form=form)
        row.save(update_fields=["options"])
        self.log_change(request, row, "Changed options.")
        return "The options were saved."


def _has_a_whole_client(user: Any) -> bool:
    return user.is_superuser or clients_of(user).exists()


@site_page(
    "output-types/",
    "output_types",
    permission="edl.view_configurationoutput",
    menu=Menu(Section.SETUP, "output", 30, "EDL Output Types"),
)
def list_output_types(request: HttpRequest) -> TemplateResponse:
    def flag(value: bool) -> str:
        return badge("Yes", "good") if value else badge("No")

    rows = [
        [key, label, *map(flag, [*output_types[key].requires().values(), output_types[key].stores_content])]
        for key, label in output_types.choices()
    ]
    body = table(["Search key", "Name", *(f"Requires {name}" for name in REQUIRABLE), "Stores content"], rows)
    introduction = "Output Types come with installed code. An output in an EDL Configuration chooses one."
    context = {"title": "EDL Output Types", "introduction": introduction, "body": body}
    return show_page(request, "edl/page.html", **context)
