"""The Clients and Organizations windows."""

from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from edl.access import clients_of
from edl.admin.base import ConfinedAdmin
from edl.admin.navigation import Menu, Section
from edl.models import Client, Organization


@admin.register(Client)
class ClientAdmin(ConfinedAdmin):
    menu = Menu(Section.ACCESS, "domain", 10)
    fields = list_display = search_fields = ("key", "name")

    def has_add_permission(self, request: Any) -> bool:
        return request.user.is_superuser

    def has_change_permission(self, request: HttpRequest, obj: Client | None = None) -> bool:
        whole = obj is None or clients_of(request.user).contains(obj)
        return whole and super().has_change_permission(request, obj)

    def has_delete_permission(self, request: Any, obj: Client | None = None) -> bool:
        return request.user.is_superuser

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        """Partners' URLs and YAML files name a tenant by its key."""
        return ("key",) if obj else ()


@admin.register(Organization)
class OrganizationAdmin(ConfinedAdmin):
    menu = Menu(Section.ACCESS, "storefront", 20)
    fields = ("client", "key", "name")
    list_display = ("key", "name", "client")
    list_filter = ("client",)
    search_fields = ("key", "name")

    def has_add_permission(self, request: HttpRequest) -> bool:
        return super().has_add_permission(request) and clients_of(request.user).exists()

    def has_delete_permission(self, request: HttpRequest, obj: Organization | None = None) -> bool:
        whole = obj is None or clients_of(request.user).contains(obj.client)
        return whole and super().has_delete_permission(request, obj)

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return ("client", "key") if obj else ()
