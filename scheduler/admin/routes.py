"""The Routes window."""

from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from unfold.widgets import UnfoldAdminSelectWidget

from edl.admin import ConfinedAdmin, Menu, Section
from edl.errors import Refused
from scheduler.models import Route
from scheduler.routes.handlers import handlers


@admin.register(Route)
class RouteAdmin(ConfinedAdmin):
    menu = Menu(Section.SETUP, "alt_route", 60)
    list_display = ("key", "handler", "serves")
    list_select_related = ("client",)
    search_fields = ("key", "handler")
    fields = ("key", "handler", "props", "client")

    def serves(self, route: Route) -> str:
        return str(route.client or "Every client")

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "handler":
            return forms.ChoiceField(
                choices=handlers.choices, help_text=db_field.help_text, widget=UnfoldAdminSelectWidget
            )
        return super().formfield_for_dbfield(db_field, request, **kwargs)

    def save_model(self, request: Any, obj: Route, form: Any, change: bool) -> None:
        if obj.client is None and not request.user.is_superuser:
            raise Refused("Choose a client. Only a superuser makes a route for every client.")
        super().save_model(request, obj, form, change)
