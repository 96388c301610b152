"""The windows for each organization's settings, and for the keys that they go by."""

from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponseRedirect

from edl.admin import ConfinedAdmin, Menu, Section, badge, facts
from edl.admin.widgets import style
from edl.errors import NotFound
from edl.options import NamesField
from scheduler.listeners.brokers.types import listener_types
from scheduler.listeners.readiness import mode_faults
from scheduler.models import AccountSettings, Setup
from scheduler.settings.accounts import store

_KEYS = ("base_path_key", "account_mapping_key", "general_key", "log_level_key", "config_prefix")


@admin.register(AccountSettings)
class AccountSettingsAdmin(ConfinedAdmin):
    menu = Menu(Section.SETUP, "tune", 61)
    list_display = ("organization", "account", "external", "log_level")
    list_select_related = ("organization__client",)
    search_fields = ("organization__key", "organization__client__key", "external_account")
    fields = ("organization", "external_account", "general", "custom", "log_level", "keys")

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return ["keys", *(["organization"] if obj else [])]

    def save_model(self, request: HttpRequest, obj: AccountSettings, form: Any, change: bool) -> None:
        store(obj)

    def account(self, row: AccountSettings) -> str:
        return row.organization.client.key

    @admin.display(description="External account")
    def external(self, row: AccountSettings) -> str:
        return ", ".join(f"{name}: {part}" for name, part in row.external_account.items()) or "-"

    @admin.display(description="Keys in the API")
    def keys(self, row: AccountSettings) -> str:
        setup = Setup.current()
        return facts(
            {
                "Account mapping": setup.key("account_mapping_key"),
                "General settings": setup.key("general_key"),
                "Own settings": f"{setup.key('base_path_key')}.NAME",
                "Log level": setup.key("log_level_key"),
            }
        )


class SetupForm(forms.ModelForm):
    available_listeners = NamesField(
        required=False, help_text="The types of listener that start, such as sqs, kafka. If empty, all do."
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        style(self.fields["available_listeners"])

    def clean_available_listeners(self) -> list[str] | None:
        try:
            return [
                listener_types[name].search_key for name in self.cleaned_data["available_listeners"]
            ] or None
        except NotFound as error:
            raise forms.ValidationError(str(error)) from None


@admin.register(Setup)
class SetupAdmin(ConfinedAdmin):
    """Its one row serves every client, so it is for superusers."""

    menu = Menu(Section.SETUP, "key_visualizer", 62)
    form = SetupForm
    readonly_fields = ("modes",)
    fieldsets = (
        (None, {"fields": ("connector_name", *_KEYS)}),
        (
            "Listeners",
            {"fields": ("available_listeners", "message_listener_mode", "batch_listener_mode", "modes")},
        ),
    )

    def has_view_permission(self, request: Any, obj: Any = None) -> bool:
        return request.user.is_superuser

    has_change_permission = has_view_permission

    def has_add_permission(self, request: Any, obj: Any = None) -> bool:
        return False

    has_delete_permission = has_add_permission

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        if not self.has_view_permission(request):
            return super().changelist_view(request, extra_context)
        return HttpResponseRedirect(self.url("change", 1))

    def get_object(self, request: HttpRequest, object_id: str, from_field: Any = None) -> Setup:
        return Setup.objects.first() or Setup(pk=1)

    def modes(self, setup: Setup) -> str:
        return " ".join(mode_faults(setup)) or badge("They agree with the broker", "good")
