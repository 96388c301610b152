"""The EDL Process window."""

from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from unfold.widgets import UnfoldAdminSelect2MultipleWidget, UnfoldAdminSelectWidget

from edl.admin.base import ConfinedAdmin
from edl.admin.navigation import Menu, Section
from edl.admin.option_sets import OptionSet, OptionsMixin
from edl.data.formats import options_form
from edl.data.types import data_types
from edl.errors import Refused
from edl.inputs.locations import storage_locations
from edl.models import Client, Configuration, Organization, Process
from edl.processor import processors

PROCESSOR = OptionSet("options", "processor", processors)
READING = OptionSet("format_options", "format", data_types, options_form, blank="Tell from each input")


def may_set_options(user: Any, process: Process) -> bool:
    """An option such as a table's name could open another tenant's data."""
    return user.is_superuser or any(p.confined for p in processors if p.search_key == process.processor)


class ProcessForm(forms.ModelForm):
    def clean_key(self) -> str:
        key = self.cleaned_data["key"]
        if Process.objects.filter(client=None, key=key).exclude(pk=self.instance.pk).exists():
            raise forms.ValidationError("Another Process has this search key.")
        return key


class NewProcessForm(ProcessForm):
    clients = forms.ModelMultipleChoiceField(
        Client.objects.all(),
        initial=lambda: list(Client.objects.filter(key="default")),
        required=False,
        widget=UnfoldAdminSelect2MultipleWidget,
        help_text="Each gets an EDL Configuration for the Process. Unless set, the default client.",
    )


@admin.register(Process)
class ProcessAdmin(OptionsMixin, ConfinedAdmin):
    menu = Menu(Section.SETUP, "settings", 10)
    list_display = ("key", "name", "processor", "owner", "synchronous", "has_output")
    list_filter = ("organization", "synchronous", "has_output")
    list_select_related = ("organization",)
    search_fields = ("key", "name")
    option_sets = (PROCESSOR, READING)
    form = ProcessForm
    fieldsets = (
        (None, {"fields": ("key", "name", "processor", "options")}),
        ("Input", {"fields": ("has_input", "storage_location", "format")}),
        ("Reading options", {"fields": ("format_options",), "classes": ("collapse",)}),
        ("Running", {"fields": ("synchronous", "record_size", "commit_items", "has_output")}),
    )
    add_fieldsets = (*fieldsets, ("Who may use it", {"fields": ("clients",)}))

    @admin.display(description="Organization")
    def owner(self, process: Process) -> str:
        return str(process.organization or "System-wide")

    def has_add_permission(self, request: Any) -> bool:
        return request.user.is_superuser

    def has_change_permission(self, request: Any, obj: Process | None = None) -> bool:
        if obj and obj.client_id is None:
            return request.user.is_superuser
        return super().has_change_permission(request, obj)

    def has_delete_permission(self, request: Any, obj: Process | None = None) -> bool:
        """A generated Process goes with what it serves."""
        return request.user.is_superuser and not (obj and obj.client_id)

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        generated = ("key", "processor") if obj and obj.client_id else ()
        closed = ("options",) if obj and not may_set_options(request.user, obj) else ()
        return [*super().get_readonly_fields(request, obj), *generated, *closed]

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        return super().get_form(request, obj, change, form=self.form if obj else NewProcessForm, **kwargs)

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "storage_location":
            return forms.ChoiceField(
                choices=[c for c in storage_locations.choices() if storage_locations[c[0]].selectable],
                initial=db_field.default,
                help_text=db_field.help_text,
                widget=UnfoldAdminSelectWidget,
            )
        return super().formfield_for_dbfield(db_field, request, **kwargs)

    def save_model(self, request: HttpRequest, obj: Process, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        if not change:
            for client in form.cleaned_data["clients"] or [Organization.objects.named().client]:
                Configuration.objects.create(client=client, process=obj)
        if not change or any(name.startswith(("options-", "processor")) for name in form.changed_data):
            for own in obj.configurations.select_related("client"):
                if own.options and "processor" in form.changed_data:
                    raise Refused(f"{own} has options of the present processor. Make a new Process.")
                processors[obj.processor].check_configuration(obj.options | own.options, own.client)
